#include "codegen/cpu/emit/routine.hpp"

#include <cstddef>

#include "base/fail.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t word_bytes = 8;
constexpr std::int64_t words_per_pointer = 3;

constexpr unsigned arguments_parameter = 0;
constexpr unsigned bases_parameter = 1;
constexpr unsigned box_parameter = 2;
constexpr unsigned bad_parameter = 3;

}  // namespace

PackedArguments::PackedArguments(const Arguments& arguments)
    : pointer_words(arguments.pointers.size() * words_per_pointer) {
  words.reserve(pointer_words + arguments.numbers.size());
  for (std::size_t slot = arguments.pointers.size(); slot-- > 0;) {
    const Pointer& pointer = arguments.pointers[slot];
    const bool is_operand = pointer.space == Space::input || pointer.space == Space::result;
    const std::int64_t block = pointer.same_tensor(task_buffer(0)) ? 1 : 0;
    words.insert(words.end(), {static_cast<std::int64_t>(pointer.space),
                               is_operand ? pointer.index : block, pointer.offset});
  }
  words.insert(words.end(), arguments.numbers.begin(), arguments.numbers.end());
}

void* PackedArguments::pointer(const std::int64_t* origin, const Bases& bases, int slot) {
  const std::int64_t* words = origin - (slot + 1) * words_per_pointer;
  const void* base = bases[static_cast<std::size_t>(words[0])][words[1]];
  return static_cast<std::byte*>(const_cast<void*>(base)) + words[2];
}

Value RoutineBuilder::word(unsigned parameter_index, std::int64_t position) {
  return at_entry(
      [&] { return load(parameter(parameter_index) + position * word_bytes, DType::i64); });
}

Value RoutineBuilder::value_of(const Number& given) {
  if (given.baked()) return number(given);
  Value& loaded = numbers_[given.slot];
  if (!loaded) loaded = word(arguments_parameter, given.slot);
  return loaded;
}

Value RoutineBuilder::pointer_to(const Address& address) {
  ensure(address.slot != no_slot, "an address that its spec does not list");
  const std::int64_t first = -(address.slot + 1) * words_per_pointer;
  const Value space = word(arguments_parameter, first);
  const Value index = word(arguments_parameter, first + 1);
  const Value offset = word(arguments_parameter, first + 2);
  return at_entry([&] {
    const Value addresses = load_pointer(parameter(bases_parameter) + space * word_bytes);
    return load_pointer(addresses + index * word_bytes) + offset;
  });
}

Value RoutineBuilder::box_begin(std::size_t loop) {
  return word(box_parameter, 2 * static_cast<std::int64_t>(loop));
}

Value RoutineBuilder::box_end(std::size_t loop) {
  return word(box_parameter, 2 * static_cast<std::int64_t>(loop) + 1);
}

void RoutineBuilder::unless_empty(std::span<const Number> extents, const Body& body) {
  Value has_steps;
  for (const Number& extent : extents) {
    if (extent.baked()) continue;
    const Value has_own = value_of(extent) > 0;
    has_steps = has_steps ? has_steps & has_own : has_own;
  }
  has_steps ? when(has_steps, body) : body();
}

void RoutineBuilder::report(Value is_bad, Value position, Value index) {
  const Value bad = parameter(bad_parameter);
  when(is_bad & (position < load(bad, DType::i64)), [&] {
    store(bad, position);
    store(bad + offsetof(BadIndex, value), index);
  });
}

}  // namespace ixjit::cpu
