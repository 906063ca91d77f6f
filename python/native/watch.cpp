#include "watch.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "gil.hpp"

namespace ixjit::python {
namespace {

/// Each of these gives a borrowed reference, or null.
PyObject* item_of(PyObject* holder, PyObject* key) {
  if (PyDict_Check(holder)) {
    static const nb::handle length_class = nb::type<Length>();
    PyObject* found = PyDict_GetItem(holder, key);
    return found != nullptr && nb::handle(found).type().is(length_class) ? nullptr : found;
  }
  const Py_ssize_t size = PyList_GET_SIZE(holder);
  const Py_ssize_t at = PyNumber_AsSsize_t(key, nullptr);
  return at >= -size && at < size ? PyList_GET_ITEM(holder, at < 0 ? at + size : at) : nullptr;
}

PyObject* attribute_of(PyObject* holder, PyObject* name) {
  if (PyType_Check(holder)) return _PyType_Lookup(reinterpret_cast<PyTypeObject*>(holder), name);
  if (Py_TYPE(holder)->tp_dictoffset != 0) {
    const nb::object own = checked(PyObject_GenericGetDict(holder, nullptr));
    if (PyObject* found = PyDict_GetItem(own.ptr(), name)) return found;
  }
  return _PyType_Lookup(Py_TYPE(holder), name);
}

}  // namespace

bool is_same(PyObject* a, PyObject* b, int depth) {
  constexpr int deepest = 16;
  if (a == b) return true;
  if (a == nullptr || b == nullptr || Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_CheckExact(a)) {
    return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(a)) ==
           std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(b));
  }
  if (PyLong_CheckExact(a) || PyUnicode_CheckExact(a) || PyBytes_CheckExact(a) ||
      PyMethod_Check(a)) {
    return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
  }
  if (!PyTuple_CheckExact(a) || depth == deepest) return false;
  const auto items = [](PyObject* tuple) {
    return std::span(PySequence_Fast_ITEMS(tuple), static_cast<std::size_t>(Py_SIZE(tuple)));
  };
  return std::ranges::equal(items(a), items(b),
                            [&](PyObject* x, PyObject* y) { return is_same(x, y, depth + 1); });
}

nb::object peek(Way way, nb::handle holder, nb::handle key) {
  switch (way) {
    case Way::item:
      return nb::borrow(item_of(holder.ptr(), key.ptr()));
    case Way::attribute:
      return nb::borrow(attribute_of(holder.ptr(), key.ptr()));
    case Way::cell:
      return nb::borrow(PyCell_GET(holder.ptr()));
    case Way::call:
      break;
  }
  PyObject* value = sleeping_if_python_ends([&] {
    return key.is_none() ? PyObject_CallNoArgs(holder.ptr())
                         : PyObject_CallOneArg(key.ptr(), holder.ptr());
  });
  if (value == nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  if (value == nullptr) PyErr_Clear();
  return nb::steal(value);
}

void Watch::add(Way way, nb::handle holder, nb::handle key, nb::handle value) {
  // Each trace adds to those before it. A value that has changed since then ends the watch.
  if (!is_same(peek(way, holder, key).ptr(), value.ptr())) end();
  if (has_ended_ || !places_.emplace(way, holder.ptr(), key.ptr()).second) return;
  readings_.push_back({way, holder, key, value});
  constexpr std::size_t bytes_of_a_reading = 256;
  bytes_ += bytes_of_a_reading;
  if (value.is_valid() && (PyBytes_Check(value.ptr()) || PyTuple_Check(value.ptr()))) {
    bytes_ += static_cast<std::size_t>(Py_SIZE(value.ptr()) * Py_TYPE(value.ptr())->tp_itemsize);
  }
  keep(key);
  // A getter may make what it gives, and be made itself.
  key.is_none() && way == Way::call ? keep(holder) : follow_life_of(holder);
  if (value.is_valid()) PyMethod_Check(value.ptr()) ? keep(value) : follow_life_of(value);
}

void Watch::follow_life_of(nb::handle object) {
  if (!PyType_SUPPORTS_WEAKREFS(Py_TYPE(object.ptr()))) return keep(object);
  if (!on_death_.is_valid()) {
    on_death_ = nb::cpp_function([weak = weak_from_this()](nb::handle /*reference*/) {
      if (const std::shared_ptr<Watch> watch = weak.lock()) watch->end();
    });
  }
  keep(checked(PyWeakref_NewRef(object.ptr(), on_death_.ptr())));
}

void Watch::end() {
  has_ended_ = true;
  readings_.clear();
  places_.clear();
  std::exchange(kept_, {});
}

bool Watch::readings_hold() const {
  // A getter may run any code, which may add readings or end the watch.
  for (std::size_t at = 0; at < readings_.size(); ++at) {  // NOLINT(modernize-loop-convert)
    const auto [way, holder, key, value] = readings_[at];
    const nb::object held = nb::borrow(holder);
    const nb::object now = peek(way, held, nb::borrow(key));
    if (has_ended_ || !is_same(now.ptr(), value.ptr())) return false;
  }
  return !has_ended_;
}

std::vector<std::uintptr_t> Watch::holders() const {
  std::vector<std::uintptr_t> addresses;
  addresses.reserve(readings_.size());
  for (const Reading& reading : readings_) {
    addresses.push_back(reinterpret_cast<std::uintptr_t>(reading.holder.ptr()));
  }
  return addresses;
}

void Watch::forget(nb::handle holder) {
  std::erase_if(readings_, [&](const Reading& reading) { return reading.holder.is(holder); });
}

int Watch::traverse(visitproc visit, void* arg) const {
  for (const nb::object& object : kept_) Py_VISIT(object.ptr());
  return 0;
}

}  // namespace ixjit::python
