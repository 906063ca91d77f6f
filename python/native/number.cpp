#include "number.hpp"

#include <bit>
#include <cstring>
#include <ixjit/internal/expressions.hpp>
#include <limits>

#include "numpy.hpp"

namespace ixjit::python {
namespace {

Scalar integer_to_scalar(PyObject* integer) {
  int overflow = 0;
  const long long small = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow == 0) return small;

  const unsigned long long large = PyLong_AsUnsignedLongLong(integer);
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();

  const double nearest = PyLong_AsDouble(integer);
  if (PyErr_Occurred() == nullptr) return Scalar::Huge{nearest};
  PyErr_Clear();
  return Scalar::Huge{overflow * std::numeric_limits<double>::max()};
}

struct ToPython {
  PyObject* operator()(bool value) const { return PyBool_FromLong(value ? 1 : 0); }
  PyObject* operator()(std::int64_t value) const { return PyLong_FromLongLong(value); }
  PyObject* operator()(std::uint64_t value) const { return PyLong_FromUnsignedLongLong(value); }
  PyObject* operator()(Scalar::Huge value) const { return PyLong_FromDouble(value.nearest); }
  PyObject* operator()(double value) const { return PyFloat_FromDouble(value); }
  PyObject* operator()(Scalar::Complex value) const {
    return PyComplex_FromDoubles(value.real, value.imaginary);
  }
  PyObject* operator()(Scalar::Varying value) const {
    return std::visit(*this, pinned(value).value);
  }
};

}  // namespace

std::optional<Scalar> to_scalar(nb::handle object) {
  PyObject* number = object.ptr();
  if (PyBool_Check(number)) return Scalar(number == Py_True);
  if (PyLong_Check(number)) return integer_to_scalar(number);
  if (PyFloat_Check(number)) return Scalar(PyFloat_AS_DOUBLE(number));
  if (PyComplex_Check(number)) {
    return Scalar::Complex{PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)};
  }
  if (!is_numpy_scalar(object)) return std::nullopt;
  const nb::object plain = number_in_numpy_scalar(object);
  return plain.is_valid() ? to_scalar(plain) : std::nullopt;
}

nb::object from_scalar(const Scalar& scalar) {
  return checked(std::visit(ToPython{}, scalar.value));
}

std::array<std::uint64_t, 3> bits_of(const Scalar& number) {
  std::array<std::uint64_t, 3> bits{number.value.index()};
  std::visit([&](auto value) { std::memcpy(&bits[1], &value, sizeof value); }, number.value);
  return bits;
}

std::optional<std::int64_t> word_in(const Scalar& number) {
  if (const auto* integer = std::get_if<std::int64_t>(&number.value)) return *integer;
  if (const auto* real = std::get_if<double>(&number.value)) {
    return std::bit_cast<std::int64_t>(*real);
  }
  return std::nullopt;
}

}  // namespace ixjit::python
