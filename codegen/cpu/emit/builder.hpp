#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/cpu_target.hpp"
#include "codegen/cpu/emit/value.hpp"

namespace ixjit::cpu {

/// A value that changes from step to step. It ends up in a register.
class Variable {
 public:
  explicit Variable(Value initial);

  Value get() const;
  void set(Value value) const;

 private:
  Value slot_;
};

/// Writes one Procedure.
class Builder {
 public:
  using Body = std::function<void()>;

  Builder(const CpuTarget& target, std::string_view name);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Procedure finish();

  const CpuTarget& target() const { return target_; }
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

  /// Runs `body` on `arguments`, and on no other values. All calls of one name have the same body,
  /// and share its compiled code.
  void call(std::string_view name, std::span<const Value> arguments,
            const std::function<void(std::span<const Value>)>& body);

  // For `Value` and `Variable`.
  Value add(Action action);
  /// What a scalar integer is, if it is a constant.
  std::optional<std::int64_t> known(Value value) const;

 private:
  void branch(Value condition, const Body& then, const Body& otherwise, bool is_rare);

  const CpuTarget& target_;
  Procedure procedure_;
  std::vector<ValueId> entry_;
  bool is_at_entry_ = false;
};

}  // namespace ixjit::cpu
