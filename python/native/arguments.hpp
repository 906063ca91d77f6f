#pragma once

// A call's arguments, taken apart into the tensors, the numbers and all the rest.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/scalar.hpp>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include "library.hpp"
#include "package.hpp"

namespace ixjit::python {

/// Stack memory for the lists of one call, so that a usual one allocates nothing.
class Scratch : public std::pmr::monotonic_buffer_resource {
 public:
  Scratch() : monotonic_buffer_resource(&bytes_, sizeof bytes_) {}

 private:
  alignas(std::max_align_t) std::array<std::byte, 4096> bytes_;
};

/// A tensor among the arguments.
struct Leaf {
  nb::object object;
  const Library* library;

  /// Tells autograd that it changes.
  void note_write() const {
    if (library->note_writes.is_valid()) library->note_writes(nb::make_tuple(object));
  }
};

/// A constant that words cannot spell.
struct Constant {
  nb::object object;
  bool by_identity;  ///< else it is compared with `==`
};

/// All that a trace can see of the arguments, other than their tensors' types and their numbers'
/// values: the nesting, each tensor's library, each number's class, and each constant.
struct CallKey {
  std::pmr::vector<std::uint64_t> words;
  std::pmr::vector<Constant> constants;
};

/// Where a value is among nested arguments.
struct Nested {
  int depth = 0;
  bool is_in_long_list = false;  ///< whose numbers are constants

  Nested inside(PyObject* container) const;
};

class Arguments {
 public:
  /// In vectorcall's form: `values` ends with one for each of `names`, which may be null.
  /// With `takes_out`, that keyword is set aside. `instance` is a method's, or null.
  Arguments(std::span<PyObject* const> values, PyObject* names, bool takes_out, PyObject* instance,
            Scratch& scratch);

  /// Adds to the key what Python code can tell of the tensors: their classes, and which are one.
  void add_identities();

  /// Adds to the key that autograd records the call, and which of its tensors need a gradient.
  void mark_recorded();
  bool is_recorded() const { return is_recorded_; }

  const CallKey& key() const { return key_; }
  std::span<const Leaf> inputs() const { return inputs_; }

  /// The integers and floats, each as `word_in` gives it.
  std::span<const std::int64_t> numbers() const { return numbers_; }

  /// What was passed as `out=`, or null; and the tensors in it.
  nb::handle out() const { return out_; }
  std::span<const Leaf> outputs() const { return outputs_; }

  /// Python's `args` and `kwargs`, without `out`.
  std::pair<nb::tuple, nb::dict> pack() const;

  /// Whether the arguments still are what they were: another thread may have changed a list.
  bool unchanged() const;

 private:
  void add(PyObject* object, Nested nested);
  void add_items(PyObject* sequence, Nested nested);
  void add_subclass(PyObject* container);
  void add_other(PyObject* object, Nested nested);
  void add_constant(PyObject* object, bool by_identity);
  void add_bits(const Scalar& number);
  void add_fields(PyObject* object, int& budget);
  void add_output(nb::handle tensor);

  std::span<PyObject* const> values_;
  PyObject* names_;
  PyObject* instance_;
  PyObject* const* out_at_ = nullptr;
  nb::handle out_;
  CallKey key_;
  std::size_t given_words_ = 0;  ///< those that the constructor wrote
  bool is_recorded_ = false;
  std::pmr::vector<Leaf> inputs_;
  std::pmr::vector<Leaf> outputs_;
  std::pmr::vector<std::int64_t> numbers_;
};

/// For each leaf, the first that is the same object.
std::pmr::vector<std::size_t> first_places(std::span<const Leaf> leaves,
                                           std::pmr::memory_resource* memory);

using Replace = std::function<nb::object(nb::handle)>;

/// A copy of `(args, kwargs)` with each tensor replaced, in the order of `Arguments::inputs`, and
/// likewise each of its `numbers` if there is a way to.
nb::object map_arguments(nb::handle nested, const Replace& tensor, const Replace& number = {});

bool is_named_tuple(PyObject* object);

/// Whether its class derives from dict, list or tuple.
bool is_subclassed(PyObject* object);

/// One level deeper into nested arguments; a value error past the limit, as for a list in itself.
int deeper(int depth);

}  // namespace ixjit::python
