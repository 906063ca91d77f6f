#include "library.hpp"

#include <algorithm>
#include <bit>
#include <ixjit/internal/lru.hpp>
#include <ixjit/tensor.hpp>
#include <unordered_map>

#include "gil.hpp"
#include "numpy.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

// A remembered class is kept alive, so a program that makes classes without end must not fill this.
constexpr std::size_t most_remembered_bytes = std::size_t{1} << 20;

nb::handle kept_attribute(nb::handle adapter, const char* name) {
  nb::object value = nb::getattr(adapter, name);
  return value.is_none() ? nb::handle() : value.release();
}

const dl::ExchangeApi* find_exchange(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), dl::ExchangeApi::capsule_name) == 0) return nullptr;
  const auto* api = static_cast<const dl::ExchangeApi*>(
      PyCapsule_GetPointer(capsule.ptr(), dl::ExchangeApi::capsule_name));
  while (api != nullptr && api->version.major != dl::version.major) api = api->older;
  return api != nullptr && api->describe != nullptr ? api : nullptr;
}

const Library* library_behind(nb::handle adapter, nb::handle tensor) {
  static auto& known = *new std::unordered_map<PyObject*, Library>;
  if (const auto found = known.find(adapter.ptr()); found != known.end()) return &found->second;
  const auto flag = [&](const char* name) { return nb::cast<bool>(adapter.attr(name)); };
  Library library{.adapter = adapter.inc_ref(),
                  .exchange = find_exchange(kept_attribute(adapter, "exchange_api")),
                  .integers_first = flag("integers_first"),
                  .byte_masks = flag("byte_masks"),
                  .writable = flag("writable"),
                  .allocates = flag("allocates"),
                  .lends_threads = flag("lends_threads"),
                  .records_apart = flag("records_apart"),
                  .telling_attribute = kept_attribute(adapter, "telling_attribute"),
                  .gradient_attribute = kept_attribute(adapter, "gradient_attribute"),
                  .gradient_value = kept_attribute(adapter, "gradient_value"),
                  .grad_enabled = kept_attribute(adapter, "grad_enabled"),
                  .note_writes = kept_attribute(adapter, "note_writes")};
  for (const nb::handle sign : adapter.attr("transform_signs")) {
    library.transform_signs.emplace_back(nb::object(sign[0]).release(),
                                         nb::object(sign[1]).release());
  }
  for (const nb::handle test : adapter.attr("lazy_bits")) {
    library.lazy_bits.push_back(test.inc_ref());
  }
  if (library.lends_threads) library.torch_reader = TorchReader::find(tensor);
  return &known.emplace(adapter.ptr(), std::move(library)).first->second;
}

const Library* classify(nb::handle object) {
  static const Library buffers{.route = Library::Route::buffer};
  static const Library traced{.route = Library::Route::traced};
  static const Library types{.route = Library::Route::type};

  if (is_traced(object)) return &traced;
  if (nb::isinstance<TensorType>(object)) return &types;
  if (is_numpy_scalar(object)) return nullptr;
  const nb::object adapter =
      call_hook(package_attribute("_libraries", "adapter_for"), nb::make_tuple(object));
  if (PyObject_TypeCheck(object.ptr(), ndarray_type)) return &numpy_library();
  if (!adapter.is_none()) return library_behind(adapter, object);
  return PyObject_CheckBuffer(object.ptr()) != 0 ? &buffers : nullptr;
}

/// These are calls into the library, which gives up the GIL for the least of them.
nb::object answer_of(nb::handle test, PyObject* subject = nullptr) {
  return checked(sleeping_if_python_ends([&] {
    return PyObject_Vectorcall(test.ptr(), &subject, subject != nullptr ? 1 : 0, nullptr);
  }));
}

}  // namespace

bool Library::needs_gradient(nb::handle tensor) const {
  if (torch_reader) return torch_reader->needs_gradient(tensor);
  return gradient_attribute.is_valid() &&
         nb::getattr(tensor, gradient_attribute).is(gradient_value) &&
         answer_of(grad_enabled).is(Py_True);
}

bool Library::is_lazy(nb::handle tensor) const {
  if (torch_reader) return torch_reader->is_lazy(tensor);
  return std::ranges::any_of(
      lazy_bits, [&](nb::handle test) { return answer_of(test, tensor.ptr()).is(Py_True); });
}

bool Library::is_transforming() const {
  return std::ranges::any_of(
      transform_signs, [](const auto& sign) { return !answer_of(sign.first).is(sign.second); });
}

const Library& numpy_library() {
  static const Library numpy{.route = Library::Route::array};
  return numpy;
}

const Library* library_of(nb::handle object) {
  PyTypeObject* type = Py_TYPE(object.ptr());
  if (type == ndarray_type) return &numpy_library();

  struct Remembered {
    nb::object type;
    const Library* library;
  };
  static auto& by_class = *new Lru<Remembered>;
  const auto key = std::bit_cast<std::uintptr_t>(type);
  if (const Remembered* known = by_class.use(key)) return known->library;
  const Library* library = classify(object);
  by_class.add(key, {nb::borrow(object.type()), library}, sizeof(PyHeapTypeObject));
  by_class.trim(most_remembered_bytes);
  return library;
}

}  // namespace ixjit::python
