#include "arguments.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "number.hpp"
#include "numpy.hpp"

namespace ixjit::python {
namespace {

// As deep as the text form nests.
constexpr int deepest_nesting = 200;

// A longer list is data, such as indices, and not settings. Each number would cost a guard.
constexpr Py_ssize_t longest_passed_list = 256;

// Room for a usual call, within Scratch.
constexpr std::size_t usual_words = 48;
constexpr std::size_t usual_leaves = 8;

// Of one constant's fields, so many are in the key. Its `==` and the watch see to the rest.
constexpr int most_fields = 1024;

// Each value's words begin with the address of its class, of its library or of the singleton that
// it is. That fixes how many follow, so no two calls have the same words.
std::uint64_t address(const void* pointer) { return std::bit_cast<std::uintptr_t>(pointer); }

bool is_out(PyObject* name) {
  static PyObject* const out = PyUnicode_InternFromString("out");
  if (name == out) return true;
  return PyUnicode_CHECK_INTERNED(name) == 0 && PyUnicode_Compare(name, out) == 0;
}

nb::object rebuilt(nb::handle original, nb::handle values) {
  return call_hook(package_attribute("_containers", "rebuilt"), nb::make_tuple(original, values));
}

nb::object map_nested(nb::handle nested, const Replace& tensor, const Replace& number,
                      Nested place) {
  PyObject* object = nested.ptr();
  const auto map = [&](nb::handle item) {
    return map_nested(item, tensor, number, place.inside(object));
  };
  if (PyList_Check(object) || PyTuple_Check(object)) {
    nb::list items;
    for (Py_ssize_t at = 0; at < PySequence_Fast_GET_SIZE(object); ++at) {
      items.append(map(nb::borrow(PySequence_Fast_GET_ITEM(object, at))));
    }
    if (is_named_tuple(object)) return nested.attr("_make")(items);
    if (is_subclassed(object)) return rebuilt(nested, items);
    return PyList_Check(object) ? std::move(items) : checked(PyList_AsTuple(items.ptr()));
  }
  if (PySlice_Check(object)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(object);
    const std::array parts{map(slice->start), map(slice->stop), map(slice->step)};
    return checked(PySlice_New(parts[0].ptr(), parts[1].ptr(), parts[2].ptr()));
  }
  if (PyDict_Check(object)) {
    nb::dict mapped;
    for (const nb::handle item : checked(PyMapping_Items(object))) mapped[item[0]] = map(item[1]);
    return is_subclassed(object) ? rebuilt(nested, mapped.values()) : std::move(mapped);
  }
  if (library_of(nested) != nullptr) return tensor(nested);
  const bool is_passed =
      number && !place.is_in_long_list && word_in(to_scalar(nested).value_or(false));
  return is_passed ? number(nested) : nb::borrow(nested);
}

}  // namespace

Nested Nested::inside(PyObject* container) const {
  const bool is_long = depth >= 0 && (PyList_Check(container) || PyTuple_Check(container)) &&
                       PySequence_Fast_GET_SIZE(container) > longest_passed_list;
  const bool is_special = !PyTuple_Check(container) && is_subclassed(container);
  return {deeper(depth), is_in_long_list || is_long || is_special};
}

Arguments::Arguments(std::span<PyObject* const> values, PyObject* names, bool takes_out,
                     PyObject* instance, Scratch& scratch)
    : values_(values),
      names_(names),
      instance_(instance),
      key_{decltype(CallKey::words)(&scratch), decltype(CallKey::constants)(&scratch)},
      inputs_(&scratch),
      outputs_(&scratch),
      numbers_(&scratch) {
  key_.words.reserve(usual_words);
  inputs_.reserve(usual_leaves);
  numbers_.reserve(usual_leaves);
  const std::size_t named = names != nullptr ? PyTuple_GET_SIZE(names) : 0;
  const std::size_t positional = values.size() - named;
  key_.words.push_back(2 * positional + (instance != nullptr ? 1 : 0));
  if (instance != nullptr) add_constant(instance, true);
  for (PyObject* value : values.first(positional)) add(value, {});
  for (std::size_t at = 0; at < named; ++at) {
    PyObject* name = PyTuple_GET_ITEM(names, at);
    if (takes_out && is_out(name)) {
      out_at_ = &values[positional + at];
    } else {
      add_constant(name, false);
      add(values[positional + at], {});
    }
  }
  given_words_ = key_.words.size();

  if (out_at_ == nullptr || *out_at_ == Py_None) return;
  out_ = *out_at_;
  if (!PyList_Check(*out_at_) && !PyTuple_Check(*out_at_)) {
    add_output(out_);
    return;
  }
  // An unwanted result is None, and so may its place in `out` be.
  for (const nb::handle tensor : out_) {
    if (!tensor.is_none()) add_output(tensor);
  }
}

void Arguments::add_identities() {
  const auto firsts = first_places(inputs_, key_.words.get_allocator().resource());
  for (std::size_t at = 0; at < inputs_.size(); ++at) {
    key_.words.push_back(address(Py_TYPE(inputs_[at].object.ptr())));
    key_.words.push_back(firsts[at]);
    if (const nb::handle name = inputs_[at].library->telling_attribute; name.is_valid()) {
      key_.words.push_back(address(nb::getattr(inputs_[at].object, name).ptr()));
    }
  }
}

void Arguments::mark_recorded() {
  for (const auto& [tensor, library] : inputs_) {
    key_.words.push_back(library->needs_gradient(tensor) ? 1 : 0);
  }
  is_recorded_ = true;
}

void Arguments::add(PyObject* object, Nested nested) {
  PyTypeObject* type = Py_TYPE(object);
  if (type == ndarray_type) {
    inputs_.push_back({nb::borrow(object), &numpy_library()});
    key_.words.push_back(address(inputs_.back().library));
  } else if (object == Py_None || object == Py_Ellipsis || type == &PyBool_Type) {
    key_.words.push_back(address(object));
  } else if (PyList_Check(object) || PyTuple_Check(object)) {
    add_items(object, nested.inside(object));
  } else if (type == &PySlice_Type) {
    const auto* slice = reinterpret_cast<PySliceObject*>(object);
    key_.words.push_back(address(type));
    for (PyObject* part : {slice->start, slice->stop, slice->step})
      add(part, nested.inside(object));
  } else if (PyUnicode_Check(object)) {
    add_constant(object, false);
  } else if (PyDict_Check(object)) {
    if (is_subclassed(object)) add_subclass(object);
    const nb::object items = checked(PyMapping_Items(object));
    key_.words.insert(key_.words.end(), {address(&PyDict_Type), nb::len(items)});
    for (const nb::handle item : items) {
      add_constant(PyTuple_GET_ITEM(item.ptr(), 0), false);
      add(PyTuple_GET_ITEM(item.ptr(), 1), nested.inside(object));
    }
  } else {
    add_other(object, nested);
  }
}

void Arguments::add_items(PyObject* sequence, Nested nested) {
  if (is_subclassed(sequence)) add_subclass(sequence);
  key_.words.push_back(address(PyList_Check(sequence) ? &PyList_Type : &PyTuple_Type));
  key_.words.push_back(PySequence_Fast_GET_SIZE(sequence));
  // An item's `__hash__` may change the list, so its size is read anew and each item is held.
  for (Py_ssize_t at = 0; at < PySequence_Fast_GET_SIZE(sequence); ++at) {
    add(nb::borrow(PySequence_Fast_GET_ITEM(sequence, at)).ptr(), nested);
  }
}

void Arguments::add_subclass(PyObject* container) {
  add_constant(nb::handle(container).type().ptr(), true);
  if (Py_TYPE(container)->tp_dictoffset == 0) return;
  const nb::object attributes = checked(PyObject_GenericGetDict(container, nullptr));
  for (const auto [name, value] : nb::borrow<nb::dict>(attributes)) {
    key_.words.push_back(static_cast<std::uint64_t>(nb::hash(name)));
  }
  int budget = most_fields;
  add_fields(checked(PyDict_Values(attributes.ptr())).ptr(), budget);
}

void Arguments::add_other(PyObject* object, Nested nested) {
  const bool plain_number = PyLong_CheckExact(object) || PyFloat_CheckExact(object);
  if (const Library* library = plain_number ? nullptr : library_of(object)) {
    inputs_.push_back({nb::borrow(object), library});
    key_.words.push_back(address(library));
    return;
  }
  const std::optional<Scalar> number = to_scalar(object);
  if (!number || std::holds_alternative<Scalar::Huge>(number->value)) {
    add_constant(object, Py_TYPE(object)->tp_hash == PyBaseObject_Type.tp_hash);
    return;
  }
  if (!plain_number) add_constant(nb::handle(object).type().ptr(), true);
  const std::optional<std::int64_t> word = nested.is_in_long_list ? std::nullopt : word_in(*number);
  key_.words.push_back(address(Py_TYPE(object)) + (word ? 0 : 2));
  word ? numbers_.push_back(*word) : add_bits(*number);
}

void Arguments::add_bits(const Scalar& number) {
  for (const std::uint64_t word : bits_of(number)) key_.words.push_back(word);
}

void Arguments::add_constant(PyObject* object, bool by_identity) {
  const Py_hash_t hash = by_identity ? 0 : PyObject_Hash(object);
  if (hash == -1) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    throw Error(ErrorKind::type, "an argument of type " + class_name(object) +
                                     " is neither a tensor nor hashable, so it cannot be a "
                                     "constant of the call; pass what it holds, or freeze it");
  }
  key_.words.push_back(address(Py_TYPE(object)) + 1);
  key_.words.push_back(by_identity ? address(object) : static_cast<std::uint64_t>(hash));
  key_.constants.push_back({nb::borrow(object), by_identity});
  if (int budget = most_fields; !by_identity) add_fields(object, budget);
}

// To `==`, 0.0 is -0.0 and 1 is True, and a field may be left out. So what an object holds is in
// the key too, as Python's collector finds it.
void Arguments::add_fields(PyObject* object, int& budget) {
  if (PyFloat_Check(object) || PyComplex_Check(object)) return add_bits(*to_scalar(object));
  if (PyObject_IS_GC(object) == 0) return;
  std::vector<nb::object> fields;
  const auto collect = [](PyObject* field, void* list) {
    static_cast<std::vector<nb::object>*>(list)->push_back(nb::borrow(field));
    return 0;
  };
  if (Py_TYPE(object)->tp_dictoffset != 0) checked(PyObject_GenericGetDict(object, nullptr));
  Py_TYPE(object)->tp_traverse(object, collect, &fields);
  for (const nb::object& held : fields) {
    PyObject* field = held.ptr();
    if (--budget < 0) return;
    key_.words.push_back(address(Py_TYPE(field)));
    if (const std::optional<Scalar> number = to_scalar(field)) {
      add_bits(*number);
    } else if (PyUnicode_Check(field) || PyBytes_Check(field)) {
      key_.words.push_back(static_cast<std::uint64_t>(PyObject_Hash(field)));
    } else if (Py_TYPE(field)->tp_hash == PyBaseObject_Type.tp_hash ||
               library_of(field) != nullptr) {
      key_.words.push_back(address(field));
    } else {
      add_fields(field, budget);
    }
  }
}

void Arguments::add_output(nb::handle tensor) {
  const Library* library = library_of(tensor);
  if (library == nullptr) {
    throw Error(ErrorKind::value,
                "out= takes a tensor or a list of them, not " + class_name(tensor));
  }
  outputs_.push_back({nb::borrow(tensor), library});
}

std::pair<nb::tuple, nb::dict> Arguments::pack() const {
  const std::size_t named = names_ != nullptr ? PyTuple_GET_SIZE(names_) : 0;
  const std::size_t positional = values_.size() - named;
  nb::list args;
  nb::dict kwargs;
  for (PyObject* value : values_.first(positional)) args.append(nb::handle(value));
  for (std::size_t at = 0; at < named; ++at) {
    PyObject* const* value = &values_[positional + at];
    if (value != out_at_) kwargs[nb::handle(PyTuple_GET_ITEM(names_, at))] = nb::handle(*value);
  }
  return {nb::tuple(args), std::move(kwargs)};
}

bool Arguments::unchanged() const {
  Scratch scratch;
  const Arguments again(values_, names_, out_at_ != nullptr, instance_, scratch);
  return std::ranges::equal(again.key_.words, std::span(key_.words).first(given_words_)) &&
         again.numbers_ == numbers_;
}

std::pmr::vector<std::size_t> first_places(std::span<const Leaf> leaves,
                                           std::pmr::memory_resource* memory) {
  std::pmr::vector<std::size_t> firsts(leaves.size(), memory);
  std::pmr::unordered_map<PyObject*, std::size_t> seen(memory);
  for (std::size_t at = 0; at < leaves.size(); ++at) {
    if (leaves.size() > usual_leaves) {
      firsts[at] = seen.try_emplace(leaves[at].object.ptr(), at).first->second;
    } else {
      while (!leaves[firsts[at]].object.is(leaves[at].object)) ++firsts[at];
    }
  }
  return firsts;
}

nb::object map_arguments(nb::handle nested, const Replace& tensor, const Replace& number) {
  // The wrapping in `(args, kwargs)` is not the user's nesting.
  return map_nested(nested, tensor, number, {.depth = -2});
}

bool is_named_tuple(PyObject* object) {
  return PyTuple_Check(object) && !PyTuple_CheckExact(object) && nb::hasattr(object, "_make");
}

bool is_subclassed(PyObject* object) {
  const bool is_container = PyList_Check(object) || PyTuple_Check(object) || PyDict_Check(object);
  return is_container && !PyList_CheckExact(object) && !PyTuple_CheckExact(object) &&
         !PyDict_CheckExact(object);
}

int deeper(int depth) {
  if (depth < deepest_nesting) return depth + 1;
  throw Error(ErrorKind::value,
              "lists and tuples are nested more than " + std::to_string(deepest_nesting) + " deep");
}

}  // namespace ixjit::python
