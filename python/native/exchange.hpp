#pragma once

// The tensors of one call, from their libraries to ours and back.

#include <ixjit/context.hpp>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <memory_resource>
#include <span>
#include <vector>

#include "arguments.hpp"
#include "gil.hpp"
#include "variants.hpp"

namespace ixjit::python {

class Exchange {
 public:
  /// Whether an `ixjit.TensorType` may stand for a tensor, which then has no memory.
  enum class Types : bool { refused, allowed };

  /// Reads every tensor, and so learns the device and the stream.
  Exchange(const Arguments& arguments, const Variant& variant, Scratch& scratch,
           Types types = Types::refused);

  std::span<const Tensor> inputs() const { return std::span(tensors_).first(input_count()); }
  std::span<const Tensor> outputs() const { return std::span(tensors_).subspan(input_count()); }
  Device device() const { return device_; }

  /// Lends the call the threads, the stream and the allocator of the library that answers.
  void lend(Context& context, Gil& gil);

  /// Tells autograd that `out` is about to change.
  void note_writes() const;

  /// The results as the caller gets them.
  nb::object answer(const Results& results) const;

  /// The same in one flat list.
  nb::list wrap_all(const Results& results) const;

 private:
  std::size_t input_count() const { return arguments_.inputs().size(); }
  const Leaf& leaf(std::size_t at) const;
  Tensor read_leaf(std::size_t at, bool ordered);
  Tensor read(const Leaf& leaf, bool ordered);
  void move_to_gpu(std::size_t at);
  void give_owners();
  Tensor allocate_on_gpu(const TensorType& type, nb::object& made);
  nb::object wrap(const Tensor& tensor, std::size_t result) const;
  [[noreturn]] void refuse(std::size_t at, ErrorKind kind, const std::string& why) const;

  const Arguments& arguments_;
  const Variant& variant_;
  const Library* answering_;
  Types types_;
  Device device_;
  void* stream_ = nullptr;
  std::vector<std::shared_ptr<void>> borrowed_;  ///< workspace
  std::pmr::vector<Tensor> tensors_;             ///< the inputs, then `out`
  std::vector<nb::object> kept_;                 ///< capsules, views and workspace
  std::vector<nb::object> allocated_;
};

}  // namespace ixjit::python
