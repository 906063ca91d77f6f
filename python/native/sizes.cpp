// The few steps of which `_tracing/numbers.py` makes Python's arithmetic.

#include "sizes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <ixjit/internal/expressions.hpp>
#include <ixjit/internal/floats.hpp>
#include <map>
#include <nanobind/stl/string_view.h>
#include <string_view>
#include <tuple>

#include "classes.hpp"
#include "number.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

using Word = std::int64_t;

Word word_of(double value) { return std::bit_cast<Word>(value); }
Word word_of(Word value) { return value; }

/// `Compute` at each call, on two words that it reads as `Operand`s.
template <class Operand, auto Compute>
Size at_each_call(Size a, Size b) {
  const Size::Pure pure = [](Word x, Word y) {
    return word_of(Compute(std::bit_cast<Operand>(x), std::bit_cast<Operand>(y)));
  };
  return applied(pure, a, b);
}

template <auto Compute>
Size on_floats(Size a, Size b) {
  return at_each_call<double, Compute>(a, b);
}

/// As CPython computes it.
double float_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (b < 0) != (rest < 0) ? rest + b : rest;
}

double float_floor_quotient(double a, double b) {
  const double rest = std::fmod(a, b);
  const double quotient = (a - rest) / b - (rest != 0 && (b < 0) != (rest < 0) ? 1 : 0);
  if (quotient == 0) return std::copysign(0.0, a / b);
  const double whole = std::floor(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}

Word whole(double value) { return std::fabs(value) < 0x1p63 ? static_cast<Word>(value) : 0; }

/// The nearest float with that many digits, and normal exponents from `1 - Largest` to `Largest`.
template <int Digits, int Largest>
double narrowed(double value, double /*unused*/) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int unit = std::max(std::ilogb(value), 1 - Largest) - (Digits - 1);
  const double nearest = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  return std::fabs(nearest) < std::ldexp(2.0, Largest) ? nearest : std::copysign(HUGE_VAL, value);
}

struct Primitive {
  Size (*apply)(Size a, Size b);
  bool keeps_kind = true;  ///< else an integer gives a float, and a float an integer
};

const Primitive& primitive_named(std::string_view name, bool of_floats) {
  static const std::map<std::string_view, Primitive> for_integers{
      {"+", {[](Size a, Size b) { return a + b; }}},
      {"-", {[](Size a, Size b) { return a - b; }}},
      {"*", {[](Size a, Size b) { return a * b; }}},
      {"//", {[](Size a, Size b) { return floor_div(a, b); }}},
      {"max", {greatest}},
      {"&", {at_each_call<Word, std::bit_and<>{}>}},
      {"|", {at_each_call<Word, std::bit_or<>{}>}},
      {"^", {at_each_call<Word, std::bit_xor<>{}>}},
      {"float", {[](Size a, Size) { return float_of_integer(a); }, false}},
  };
  static const std::map<std::string_view, Primitive> for_floats{
      {"//", {on_floats<float_floor_quotient>}},
      {"%", {on_floats<float_remainder>}},
      {"neg", {on_floats<[](double a, double) { return -a; }>}},
      {"abs", {on_floats<[](double a, double) { return std::fabs(a); }>}},
      {"f16", {on_floats<narrowed<11, 15>>}},
      {"bf16", {on_floats<narrowed<8, 127>>}},
      {"f32", {on_floats<narrowed<24, 127>>}},
      {"floor", {on_floats<[](double a, double) { return whole(std::floor(a)); }>, false}},
      {"ceil", {on_floats<[](double a, double) { return whole(std::ceil(a)); }>, false}},
      {"trunc", {on_floats<[](double a, double) { return whole(a); }>, false}},
      {"round", {on_floats<[](double a, double) { return whole(std::nearbyint(a)); }>, false}},
  };
  return (of_floats ? for_floats : for_integers).at(name);
}

/// A Size, or an `int` or a `float` as a fixed one.
TracedSize in_this_trace(nb::handle operand) {
  const std::shared_ptr<Transcript> transcript =
      ActiveCall::tracing().transcript().shared_from_this();
  if (PyFloat_Check(operand.ptr())) return {word_of(nb::cast<double>(operand)), true, transcript};
  if (PyLong_Check(operand.ptr())) return {nb::cast<Word>(operand), false, transcript};
  auto traced = nb::cast<TracedSize>(operand);
  if (traced.transcript.lock() != transcript) refuse_stray_value();
  return traced;
}

TracedSize compute(std::string_view name, nb::handle a, nb::handle b) {
  TracedSize made = in_this_trace(a);
  const Size other = in_this_trace(b).size;
  if (const auto result = made.is_float ? float_operation(name, made.size, other) : std::nullopt) {
    made.size = *result;
    made.is_float = name.find_first_of("<=") == std::string_view::npos;
    return made;
  }
  const Primitive& primitive = primitive_named(name, made.is_float);
  made.size = primitive.apply(made.size, other);
  made.is_float = made.is_float == primitive.keeps_kind;
  return made;
}

bool holds(std::string_view sign, nb::handle a, nb::handle b) {
  const TracedSize left = in_this_trace(a);
  if (left.is_float) return compute(sign, a, b).size >= 1;
  const Size right = in_this_trace(b).size;
  return sign == "<" ? left.size < right : sign == "<=" ? left.size <= right : left.size == right;
}

Scalar scalar_of(nb::handle size) {
  const TracedSize traced = in_this_trace(size);
  return traced.is_float ? float_scalar(traced.size) : integer_scalar(traced.size);
}

}  // namespace

std::optional<Scalar> changing_scalar(nb::handle object) {
  static const nb::handle changing = package_attribute("_tracing.numbers", "Changing").release();
  if (!PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(changing.ptr()))) return {};
  const nb::object size = object.attr("_size");
  if (nb::cast<TracedSize>(size).transcript.expired()) return to_scalar(object.attr("_value"));
  return scalar_of(size);
}

void bind_sizes(nb::module_& module) {
  nb::class_<TracedSize>(module, "Size")
      .def_prop_ro("is_live", [](const TracedSize& self) { return !self.transcript.expired(); })
      .def_ro("is_float", &TracedSize::is_float)
      .def("varies", [](nb::handle self) { return in_this_trace(self).size.varies(); })
      .def("hint", [](nb::handle self) { return from_scalar(hint_of(scalar_of(self))); })
      .def("pin", [](nb::handle self) { std::ignore = pinned(scalar_of(self)); });
  module.def("compute", compute);
  module.def("holds", holds);
}

}  // namespace ixjit::python
