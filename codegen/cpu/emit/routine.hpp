#pragma once

// A routine is one generated function. A kernel is an object file of them.

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cpu/emit/builder.hpp"
#include "codegen/ir/spec.hpp"

namespace ixjit::cpu {

/// The steps of one loop that a task takes.
struct Steps {
  std::int64_t begin;
  std::int64_t end;
};

/// The bad index with the least position so far.
struct BadIndex {
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();

  std::int64_t position = none;
  std::uint64_t value = 0;
};

/// A few lines on the running thread's stack, through which one call of a task hands an i32 a step
/// of the Job's last loop to the next call. Its address is shifted so that steps index it directly.
inline constexpr std::int64_t task_buffer_bytes = std::int64_t{34} << 10;
inline constexpr std::int64_t task_buffer_stride = 4;

constexpr Pointer task_buffer(std::int64_t offset) {
  return {Space::workspace, std::numeric_limits<std::uint32_t>::max() - 1, offset};
}

/// For each Space, the addresses that a Pointer's index chooses among. The workspace's second is
/// the task's buffer.
using Bases = std::array<const void* const*, 4>;

/// `box` has an entry for each loop that the routine's Job divides.
using Entry = void (*)(const std::int64_t* arguments, const Bases* bases, const Steps* box,
                       BadIndex* bad);

/// Lays arguments out for an Entry. Pointers run backward from an origin, and numbers forward.
struct PackedArguments {
  explicit PackedArguments(const Arguments& arguments);

  /// Finds a pointer as a routine does, for an Entry that is compiled ahead of time.
  static void* pointer(const std::int64_t* origin, const Bases& bases, int slot);

  std::size_t pointer_words;
  std::vector<Size> words;
};

/// Builds an Entry, and reads what it is passed.
class RoutineBuilder : public Builder {
 public:
  using Builder::Builder;

  Value value_of(const Number& number);
  Value pointer_to(const Address& address);
  Value box_begin(std::size_t loop);
  Value box_end(std::size_t loop);

  /// Skips `body` if one of the extents is passed, and is zero.
  void unless_empty(std::span<const Number> extents, const Body& body);

  /// Notes an i64 or u64 index, if `is_bad`, unless an earlier one is noted. All are scalars.
  void report(Value is_bad, Value position, Value index);

 private:
  Value word(unsigned parameter_index, std::int64_t position);

  std::unordered_map<int, Value> numbers_;
};

/// A schedule for one function: plain data, which `describe` lists and `emit` spells out.
class Routine {
 public:
  virtual ~Routine() = default;

  /// Lists every field that `emit` reads.
  virtual void describe(Spec& spec) = 0;
  virtual void emit(RoutineBuilder& b) const = 0;

  /// The techniques that it uses, such as "transpose" or "streaming".
  virtual std::vector<std::string_view> techniques() const = 0;
  virtual std::string to_string() const = 0;
};

}  // namespace ixjit::cpu
