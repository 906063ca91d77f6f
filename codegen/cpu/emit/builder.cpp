#include "codegen/cpu/emit/builder.hpp"

#include <utility>

namespace ixjit::cpu {
namespace {

using Kind = Action::Kind;

/// One that gives no value.
Action effect(Kind kind, Value a = {}, Value b = {}, Value c = {}) {
  return {kind, b.dtype, b.lanes, {a.id, b.id, c.id}};
}

}  // namespace

Variable::Variable(Value initial)
    : slot_(initial.builder->add(
          {Kind::variable, initial.dtype, initial.lanes, {initial.id, no_value, no_value}})) {}

Value Variable::get() const {
  return slot_.builder->add({Kind::get, slot_.dtype, slot_.lanes, {slot_.id, no_value, no_value}});
}

void Variable::set(Value value) const { slot_.builder->add(effect(Kind::set, slot_, value)); }

Builder::Builder(const CpuTarget& target, std::string_view name)
    : target_(target), procedure_{std::string(name), target.vector_bytes} {
  for (std::size_t index = 0; index < Procedure::parameters; ++index) {
    at_entry(
        [&] { return add({.kind = Kind::parameter, .number = static_cast<std::int64_t>(index)}); });
  }
}

Procedure Builder::finish() {
  procedure_.order.insert(procedure_.order.begin(), entry_.begin(), entry_.end());
  return std::move(procedure_);
}

Value Builder::add(Action action) {
  const Value value{this, static_cast<ValueId>(procedure_.actions.size()), action.dtype,
                    action.lanes};
  const bool serves_everywhere =
      action.kind == Kind::constant || action.kind == Kind::table || action.kind == Kind::buffer;
  (is_at_entry_ || serves_everywhere ? entry_ : procedure_.order).push_back(value.id);
  procedure_.actions.push_back(std::move(action));
  return value;
}

std::optional<std::int64_t> Builder::known(Value value) const {
  const Action& action = procedure_.actions[value.id];
  return action.kind == Kind::constant ? std::optional(action.number) : std::nullopt;
}

Value Builder::parameter(unsigned index) { return {this, static_cast<ValueId>(index)}; }

Value Builder::number(std::int64_t value, DType dtype) {
  if (dtype == DType::boolean) value &= 1;
  return add({.kind = Kind::constant, .dtype = dtype, .number = value});
}

Value Builder::numbers(std::span<const std::int64_t> lanes, DType dtype) {
  std::vector<Value> scalars;
  for (const std::int64_t lane : lanes) scalars.push_back(number(lane, dtype));
  return at_entry([&] { return join(scalars); });
}

Value Builder::table(std::span<const std::uint8_t> bytes) {
  return add({.kind = Kind::table, .list = {bytes.begin(), bytes.end()}});
}

Value Builder::buffer(std::int64_t bytes) { return add({.kind = Kind::buffer, .number = bytes}); }

Value Builder::load(Value pointer, DType dtype, int lanes) {
  if (dtype == DType::boolean) dtype = DType::u8;
  return add({Kind::load, dtype, lanes, {pointer.id, no_value, no_value}});
}

Value Builder::load_pointer(Value pointer) {
  return add({Kind::load_pointer, DType::i64, 1, {pointer.id, no_value, no_value}});
}

void Builder::store(Value pointer, Value value) {
  if (value.dtype == DType::boolean) value = convert(value, DType::u8);
  add(effect(Kind::store, pointer, value));
}

void Builder::stream(Value pointer, Value value) { add(effect(Kind::stream, pointer, value)); }

void Builder::prefetch(Value pointer) { add(effect(Kind::prefetch, pointer)); }

void Builder::copy_bytes(Value destination, Value source, Value bytes) {
  add(effect(Kind::copy_bytes, destination, source, bytes));
}

void Builder::loop(Value begin, Value end, ValueOrNumber step,
                   const std::function<void(Value)>& body) {
  when(begin < end, [&] { loop_at_least_once(begin, end, step, body); });
}

void Builder::loop_at_least_once(Value begin, Value end, ValueOrNumber step,
                                 const std::function<void(Value)>& body) {
  const Variable counter(begin);
  repeat([&] {
    const Value index = counter.get();
    body(index);
    const Value next = index + step;
    counter.set(next);
    return next < end;
  });
}

void Builder::repeat(const std::function<Value()>& body) {
  add(effect(Kind::repeat));
  add(effect(Kind::again, body()));
}

void Builder::branch(Value condition, const Body& then, const Body& otherwise, bool is_rare) {
  if (const std::optional<std::int64_t> holds = known(condition)) {
    if (const Body& taken = *holds != 0 ? then : otherwise) taken();
    return;
  }
  Action test = effect(Kind::when, condition);
  test.number = is_rare ? 1 : 0;
  add(test);
  if (then) then();
  if (otherwise) {
    add(effect(Kind::otherwise));
    otherwise();
  }
  add(effect(Kind::after));
}

void Builder::when(Value condition, const Body& then, const Body& otherwise) {
  branch(condition, then, otherwise, /*is_rare=*/false);
}

void Builder::rarely(Value condition, const Body& then) {
  branch(condition, then, {}, /*is_rare=*/true);
}

void Builder::call(std::string_view name, std::span<const Value> arguments,
                   const std::function<void(std::span<const Value>)>& body) {
  add({.kind = Kind::call, .number = std::ssize(procedure_.helpers)});
  procedure_.helpers.emplace_back(name);
  std::vector<Value> given;
  for (const Value& value : arguments) {
    given.push_back(
        add({Kind::argument, value.dtype, value.lanes, {value.id, no_value, no_value}}));
  }
  body(given);
  add(effect(Kind::back));
}

Value Builder::at_entry(const std::function<Value()>& body) {
  const bool was_at_entry = std::exchange(is_at_entry_, true);
  const Value value = body();
  is_at_entry_ = was_at_entry;
  return value;
}

}  // namespace ixjit::cpu
