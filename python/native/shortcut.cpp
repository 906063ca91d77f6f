#include "shortcut.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "arguments.hpp"
#include "gil.hpp"
#include "torch_threads.hpp"

namespace ixjit::python {
namespace {

constexpr std::size_t most_shortcut_arguments = 12;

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
                                               std::span<const std::int64_t> numbers) {
  if (values.size() > most_shortcut_arguments || (watch && repeats_an_array(values)))
    return nullptr;
  Scratch scratch;
  std::pmr::vector<BareTensor> inputs(&scratch);
  for (PyObject* value : values) {
    if (is_plain_constant(value)) continue;
    if (Py_TYPE(value) != ndarray_type) return nullptr;
    if (!describe_array(value, inputs.emplace_back(), scratch)) return nullptr;
  }
  std::optional<Rerun> rerun = rerun_of(function, std::span<const BareTensor>(inputs), numbers);
  if (!rerun) return nullptr;

  auto shortcut = std::make_shared<Shortcut>();
  shortcut->result_bytes_ =
      static_cast<std::size_t>(element_count(rerun->result.shape) * size_of(rerun->result.dtype));
  if (shortcut->result_bytes_ > largest_small_bytes) return nullptr;
  for (PyObject* value : values) {
    if (is_plain_constant(value)) {
      shortcut->arguments_.emplace_back(nb::borrow(value));
    } else {
      shortcut->arguments_.emplace_back(std::in_place_type<ArrayLayout>, value);
    }
  }
  shortcut->names_ = nb::borrow(names);
  shortcut->rerun_ = std::move(*rerun);
  shortcut->watch_ = std::move(watch);
  return shortcut;
}

nb::object Shortcut::run(std::span<PyObject* const> values, PyObject* names) const {
  if (names != names_.ptr() || values.size() != arguments_.size()) return {};
  if (watch_ && (!watch_->holds() || repeats_an_array(values))) return {};
  std::array<const void*, most_shortcut_arguments> inputs{};
  for (std::size_t at = 0, input = 0; at < values.size(); ++at) {
    if (const auto* layout = std::get_if<ArrayLayout>(&arguments_[at])) {
      inputs[input] = layout->data_of(values[at]);
      if (inputs[input++] == nullptr) return {};
    } else if (std::get<nb::object>(arguments_[at]).ptr() != values[at]) {
      return {};
    }
  }
  void* data = nullptr;
  nb::object made = make_small_array(rerun_.result.dtype, rerun_.result.shape, result_bytes_, data);
  Gil gil;
  rerun_.run(inputs.data(), data,
             {.parallel_for = borrowed_threads(numpy_library()),
              .before_long_work = [&gil] { gil.drop(); }});
  return made;
}

}  // namespace ixjit::python
