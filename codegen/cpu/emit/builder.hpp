#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/cpu_target.hpp"
#include "codegen/cpu/emit/value.hpp"

namespace llvm {
class Module;
}

namespace ixjit::cpu {

/// A value that changes from step to step. It ends up in a register.
class Variable {
 public:
  explicit Variable(Value initial);

  Value get() const;
  void set(Value value) const;

 private:
  Value slot_;
  Value like_;
};

/// A thin layer over IRBuilder, for one function that returns nothing.
class Builder {
 public:
  enum class Parameter : std::uint8_t { pointer, integer };
  using Body = std::function<void()>;

  Builder(llvm::Module& module, const CpuTarget& target, std::string_view name,
          std::span<const Parameter> parameters);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  /// Returns, puts the Variables in registers and drops what was never used.
  void finish();

  const CpuTarget& target() const;
  Value parameter(unsigned index);

  /// Of an integer dtype.
  Value number(std::int64_t value, DType dtype = DType::i64);
  Value numbers(std::span<const std::int64_t> lanes, DType dtype = DType::i64);
  /// A pointer to read-only data, aligned to a cache line.
  Value table(std::span<const std::uint8_t> bytes);
  /// A pointer to stack memory, aligned to a cache line.
  Value buffer(std::int64_t bytes);

  // Accesses may be at any address. A `boolean` is loaded as a `u8`, and stored as a byte.
  Value load(Value pointer, DType dtype, int lanes = 1);
  Value load_pointer(Value pointer);
  void store(Value pointer, Value value);
  /// Past the caches. The pointer must be a multiple of the value's size.
  void stream(Value pointer, Value value);
  /// Any address will do: it never faults.
  void prefetch(Value pointer);
  void copy_bytes(Value destination, Value source, Value bytes);

  /// `for (i = begin; i < end; i += step) body(i)`
  void loop(Value begin, Value end, ValueOrNumber step, const std::function<void(Value)>& body);
  /// The same, for a range that is known not to be empty.
  void loop_at_least_once(Value begin, Value end, ValueOrNumber step,
                          const std::function<void(Value)>& body);
  /// Runs `body` again while it gives true.
  void repeat(const std::function<Value()>& body);
  void when(Value condition, const Body& then, const Body& otherwise = {});
  /// Lays `then` out of the way.
  void rarely(Value condition, const Body& then);
  /// Emits `body` at the start of the function, where its values serve everywhere.
  Value at_entry(const std::function<Value()>& body);

  /// Calls a function that the module's routines share. `define` runs if it has none of that name.
  void call(std::string_view name, std::span<const Value> arguments,
            const std::function<void(Builder&)>& define);

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace ixjit::cpu
