#include "shortcut.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "gil.hpp"
#include "torch_threads.hpp"

namespace ixjit::python {
namespace {

constexpr std::size_t most_shortcut_inputs = 8;

/// A larger result takes so long to write that the usual way in costs nothing beside it.
constexpr std::int64_t largest_shortcut_bytes = std::int64_t{64} << 10;

bool is_plain_constant(PyObject* object) {
  return object == Py_None || PyBool_Check(object) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PyUnicode_CheckExact(object);
}

/// Python code can tell one array that is given twice from two.
bool repeats_an_array(std::span<PyObject* const> values) {
  for (std::size_t at = 1; at < values.size(); ++at) {
    if (Py_TYPE(values[at]) == ndarray_type &&
        std::ranges::count(values.first(at), values[at]) > 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::shared_ptr<const Shortcut> Shortcut::make(const Function& function,
                                               std::shared_ptr<const Watch> watch,
                                               std::span<PyObject* const> values, PyObject* names,
                                               std::span<const Tensor> inputs, nb::handle result) {
  if (Py_TYPE(result.ptr()) != ndarray_type || inputs.size() > most_shortcut_inputs) return nullptr;
  if (watch && repeats_an_array(values)) return nullptr;
  const Tensor made = from_array(result);
  if (element_count(made.shape()) * size_of(made.dtype()) > largest_shortcut_bytes) return nullptr;

  auto shortcut = std::make_shared<Shortcut>(result);
  auto input = inputs.begin();
  for (PyObject* value : values) {
    if (is_plain_constant(value)) {
      shortcut->arguments_.emplace_back(nb::borrow(value));
      continue;
    }
    // The call ran code that may have reshaped an array in place.
    if (Py_TYPE(value) != ndarray_type || from_array(value).type() != input++->type()) {
      return nullptr;
    }
    shortcut->arguments_.emplace_back(std::in_place_type<ArrayLayout>, value);
  }
  shortcut->watch_ = std::move(watch);
  shortcut->names_ = nb::borrow(names);
  shortcut->rerun_ = rerun_of(function, inputs);
  return shortcut->rerun_ ? shortcut : nullptr;
}

nb::object Shortcut::run(std::span<PyObject* const> values, PyObject* names) const {
  if (names != names_.ptr() || values.size() != arguments_.size()) return {};
  if (watch_ && (!watch_->holds() || repeats_an_array(values))) return {};
  std::array<const void*, most_shortcut_inputs> inputs{};
  for (std::size_t at = 0, input = 0; at < values.size(); ++at) {
    if (const auto* layout = std::get_if<ArrayLayout>(&arguments_[at])) {
      inputs[input] = layout->data_of(values[at]);
      if (inputs[input++] == nullptr) return {};
    } else if (std::get<nb::object>(arguments_[at]).ptr() != values[at]) {
      return {};
    }
  }
  void* data = nullptr;
  nb::object made = result_.make_array(data);
  Gil gil;
  rerun_(inputs.data(), &data,
         {.parallel_for = borrowed_threads(numpy_library()),
          .before_long_work = [&gil] { gil.drop(); }});
  return made;
}

}  // namespace ixjit::python
