#include "exchange.hpp"

#include <bit>
#include <string>

#include "classes.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"
#include "runtimes.hpp"
#include "torch_threads.hpp"

namespace ixjit::python {

Exchange::Exchange(const Arguments& arguments, const Variant& variant, Scratch& scratch,
                   Types types)
    : arguments_(arguments),
      variant_(variant),
      answering_(input_count() > 0 ? leaf(variant.first).library : &numpy_library()),
      types_(types),
      tensors_(&scratch) {
  const std::size_t count = input_count() + arguments.outputs().size();
  tensors_.reserve(count);
  for (std::size_t at = 0; at < count; ++at) tensors_.push_back(read_leaf(at, false));

  const auto on_gpu = [&](std::size_t at) { return tensors_[at].device() != Device::cpu(); };
  if (input_count() > 0 && on_gpu(variant.first)) move_to_gpu(variant.first);
  for (std::size_t at = 0; at < count; ++at) {
    if (!on_gpu(at)) continue;
    if (device_ == Device::cpu()) move_to_gpu(at);
    if (tensors_[at].device() != device_) {
      refuse(at, ErrorKind::runtime,
             "it is on " + to_string(tensors_[at].device()) + ", but the call is on " +
                 to_string(device_));
    }
    // DLPack's rule: given our stream, the producer orders its own work before it.
    const Library* library = leaf(at).library;
    if (library != answering_ || library->exchange == nullptr) tensors_[at] = read_leaf(at, true);
  }
  if (device_ != Device::cpu()) give_owners();
}

// Only an allocator whose stream the call is on knows when the kernels are done with a tensor.
// Any other, such as that of pinned memory, would hand it out again as soon as it is dropped.
void Exchange::give_owners() {
  using Objects = std::vector<nb::object>;
  std::shared_ptr<Objects> owner;
  for (std::size_t at = 0; at < tensors_.size(); ++at) {
    Tensor& tensor = tensors_[at];
    const Library* library = leaf(at).library;
    if (tensor.device() == device_ && library == answering_ && library->allocates) continue;
    if (!owner) owner = {new Objects(kept_), delete_with_gil<Objects>};
    owner->push_back(leaf(at).object);
    const void* read_only = tensor.data();
    tensor = tensor.writable() ? Tensor(tensor.data(), tensor.type(), tensor.device(), owner)
                               : Tensor(read_only, tensor.type(), tensor.device(), owner);
  }
}

const Leaf& Exchange::leaf(std::size_t at) const {
  return at < input_count() ? arguments_.inputs()[at] : arguments_.outputs()[at - input_count()];
}

void Exchange::move_to_gpu(std::size_t at) {
  device_ = tensors_[at].device();
  answering_ = leaf(at).library;
  stream_ = current_stream(*answering_, device_);
}

Tensor Exchange::read_leaf(std::size_t at, bool ordered) {
  const Leaf& operand = leaf(at);
  if (at >= input_count() && !operand.library->writable) {
    refuse(at, ErrorKind::value, "its library's arrays are immutable; use the returned result");
  }
  const auto refuse_with_reason = [&](ErrorKind kind, const std::string& otherwise) {
    const bool adapted = operand.library->adapter.is_valid();
    const nb::object reason =
        adapted ? operand.library->ask("why_not", operand.object) : nb::none();
    if (reason.is_none()) refuse(at, kind, otherwise);
    refuse(at, ErrorKind::type, nb::str(reason).c_str());
  };
  try {
    return read(operand, ordered);
  } catch (const Error& error) {
    refuse_with_reason(error.kind(), error.what());
    throw;
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_Exception)) {
      refuse_with_reason(ErrorKind::type, nb::str(error.value()).c_str());
    }
    throw;
  }
}

// Until the stream is known a GPU tensor cannot be asked for, so the first, unordered reading of
// one may give its device alone.
Tensor Exchange::read(const Leaf& leaf, bool ordered) {
  const Library& library = *leaf.library;
  switch (library.route) {
    case Library::Route::array:
      return from_array(leaf.object);
    case Library::Route::buffer:
      return from_array(kept_.emplace_back(array_over_buffer(leaf.object)));
    case Library::Route::traced:
      throw Error(ErrorKind::type, "it is a traced value, and has outlived its jitted function");
    case Library::Route::type:
      if (types_ == Types::allowed) {
        return {static_cast<void*>(nullptr), nb::cast<TensorType>(leaf.object)};
      }
      throw Error(ErrorKind::type, "it is a type, which only plan and infer take");
    case Library::Route::dlpack:
      break;
  }
  if (library.exchange != nullptr && !ordered) {
    DLTensor described{};
    const bool is_read =
        library.torch_reader && library.torch_reader->describe(leaf.object, described);
    if (!is_read && library.exchange->describe(leaf.object.ptr(), &described) != 0)
      throw nb::python_error();
    return from_dlpack(described, true);
  }
  nb::object stream = nb::none();
  if (ordered) {
    constexpr std::uintptr_t legacy_default_stream = 1;
    stream = nb::int_(stream_ != nullptr ? std::bit_cast<std::uintptr_t>(stream_)
                                         : legacy_default_stream);
  } else {
    const nb::object place = library.ask("locate", leaf.object);
    const Device device = dlpack::device_of(nb::cast<int>(place[0]), nb::cast<int>(place[1]));
    if (device != Device::cpu()) return {static_cast<void*>(nullptr), {}, device};
  }
  return from_capsule(kept_.emplace_back(library.ask("export", leaf.object, stream)));
}

void Exchange::lend(Context& context, Gil& gil) {
  context.stream = stream_;
  if (device_ == Device::cpu()) context.parallel_for = borrowed_threads(*answering_);
  if (device_ == Device::cpu() || !answering_->allocates) return;
  context.allocate = [this, &gil](std::size_t result, const TensorType& type) {
    const Gil::Held held(gil);
    if (allocated_.size() <= result) allocated_.resize(result + 1);
    return allocate_on_gpu(type, allocated_[result]);
  };
  context.allocate_workspace = [this, &gil](std::size_t bytes) {
    const Gil::Held held(gil);
    const TensorType type{DType::u8, {static_cast<std::int64_t>(bytes)}};
    if (answering_->exchange != nullptr) {
      if (std::shared_ptr<void> memory = borrow_memory(bytes, device_, *answering_->exchange)) {
        return Tensor(borrowed_.emplace_back(std::move(memory)).get(), type, device_);
      }
    }
    // Where the table has failed, this raises the library's own error.
    nb::object made;
    Tensor workspace = allocate_on_gpu(type, made);
    kept_.push_back(std::move(made));
    return workspace;
  };
}

// Results cannot come from the exchange table: PyTorch would wrap them as foreign memory, which
// `record_stream` silently passes over.
Tensor Exchange::allocate_on_gpu(const TensorType& type, nb::object& made) {
  made = answering_->ask("empty", shape_to_python(type.shape), dtype_to_python(type.dtype),
                         device_.index);
  return read({made, answering_}, answering_->exchange == nullptr);
}

void Exchange::note_writes() const {
  for (const Leaf& output : arguments_.outputs()) output.note_write();
}

nb::list Exchange::wrap_all(const Results& results) const {
  nb::list wrapped;
  for (const Tensor& tensor : results.tensors) wrapped.append(wrap(tensor, wrapped.size()));
  return wrapped;
}

nb::object Exchange::answer(const Results& results) const {
  if (!arguments_.out().is_valid()) {
    std::size_t next = 0;
    const auto wrap_next = [&] {
      const std::size_t result = next++;
      return wrap(results.tensors[result], result);
    };
    return variant_.containers.unpack(*results.nesting, std::ref(wrap_next), arguments_.inputs());
  }
  // The library reads an empty `out` as none.
  if (arguments_.outputs().empty() && !results.tensors.empty()) {
    throw Error(ErrorKind::value, variant_.name + ": out= holds no tensor, but it gives " +
                                      std::to_string(results.tensors.size()));
  }
  return nb::borrow(arguments_.out());
}

nb::object Exchange::wrap(const Tensor& tensor, std::size_t result) const {
  if (answering_->route == Library::Route::array) return to_array(tensor);
  if (result < allocated_.size() && allocated_[result].is_valid()) return allocated_[result];
  if (answering_->exchange != nullptr) return to_library(tensor, *answering_->exchange);
  nb::object own = nb::cast(tensor);
  if (!answering_->adapter.is_valid()) return own;
  return answering_->ask("adopt", own, variant_.makes_positions);
}

void Exchange::refuse(std::size_t at, ErrorKind kind, const std::string& why) const {
  const std::string operand = at < input_count() ? variant_.operands[at] : "out";
  throw Error(kind, variant_.name + ": cannot take " + operand + ", a " +
                        class_name(leaf(at).object) + ": " + why);
}

}  // namespace ixjit::python
