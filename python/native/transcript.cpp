#include "transcript.hpp"

#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <tuple>
#include <utility>

#include "number.hpp"
#include "sizes.hpp"

namespace ixjit::python {
namespace {

bool has_items(const Argument& argument) {
  return argument.is_sequence() || argument.kind() == Argument::Kind::slice;
}

/// In this call.
bool are_alike(const Argument& a, const Argument& b) {
  using Kind = Argument::Kind;
  if (a.kind() != b.kind()) return false;
  if (a.kind() == Kind::number) return bits_of(hint_of(a.number())) == bits_of(hint_of(b.number()));
  if (a.kind() == Kind::string) return a.string() == b.string();
  if (a.kind() == Kind::tensor) return a.tensor().node() == b.tensor().node();
  return !has_items(a) || std::ranges::equal(a.items(), b.items(), are_alike);
}

void pin_all_in(const Argument& argument) {
  if (argument.kind() == Argument::Kind::number) std::ignore = pinned(argument.number());
  if (argument.kind() == Argument::Kind::tensor) std::ignore = argument.tensor().shape();
  if (has_items(argument)) std::ranges::for_each(argument.items(), pin_all_in);
}

}  // namespace

Argument Transcript::step(std::string name, Argument given,
                          const std::function<Argument(const Argument&)>& make) {
  if (checked_) {
    const Step* then = *checked_ < steps_.size() ? &steps_[(*checked_)++] : nullptr;
    if (then != nullptr && then->name == name && are_alike(then->given, given)) {
      if (then->failure) std::rethrow_exception(then->failure);
      return then->result;
    }
    has_diverged_ = then != nullptr;
    checked_.reset();
    pin_shown();
  }
  Step made{std::move(name), std::move(given)};
  try {
    made.result = make(made.given);
  } catch (const Error&) {
    // Python may catch it and go on, and it may not be what other numbers would have given.
    pin_all_in(made.given);
    made.failure = std::current_exception();
    steps_.push_back(std::move(made));
    throw;
  }
  return steps_.emplace_back(std::move(made)).result;
}

nb::object Transcript::show(Size size, nb::handle plain) {
  if (!size.varies()) return nb::borrow(plain);
  shown_.push_back(size);
  if (checked_) return nb::borrow(plain);
  const bool is_float = std::holds_alternative<double>(to_scalar(plain).value_or(0).value);
  return package_attribute("_tracing.numbers", "changing")(
      TracedSize{size, is_float, weak_from_this()}, plain);
}

void Transcript::pin_shown() {
  for (const Size size : std::exchange(shown_, {})) std::ignore = static_cast<std::int64_t>(size);
}

bool Transcript::conclude(Argument outcome) {
  step("return", std::move(outcome), [](const Argument&) { return none; });
  checked_.reset();
  return !has_diverged_;
}

}  // namespace ixjit::python
