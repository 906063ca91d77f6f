// Reading the data that shapes depend on: settings held in tensors, and the counts of masks.

#include <cstring>

#include "base/dtype.hpp"
#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/call.hpp"

namespace ixjit {
namespace {

constexpr std::string_view why_it_waits = "a shape depends on data on the device";

/// Scratch memory may come at any address.
constexpr std::size_t scratch_alignment = 64;

std::int64_t load_integer(const std::byte* address, DType dtype) {
  std::int64_t bits = 0;
  std::memcpy(&bits, address, static_cast<std::size_t>(size_of(dtype)));
  return integer_of_bits(bits, static_cast<std::int64_t>(dtype));
}

/// The elements of an integer tensor on the host, row-major.
Dims load_integers(const void* data, const TensorType& type) {
  const Dims strides = strides_of(type);
  Dims values = Dims::filled(static_cast<std::size_t>(element_count(type.shape)), 0);
  for (std::size_t position = 0; position < values.size(); ++position) {
    auto rest = static_cast<std::int64_t>(position);
    std::int64_t offset = 0;
    for (std::size_t axis = strides.size(); axis-- > 0 && rest > 0; rest /= type.shape[axis]) {
      offset += rest % type.shape[axis] * strides[axis];
    }
    values[position] = load_integer(
        static_cast<const std::byte*>(data) + offset * size_of(type.dtype), type.dtype);
  }
  return values;
}

/// Aligned room for `bytes` bytes, as a tensor of that type.
Tensor allocate_room(BackEnd& back_end, std::size_t bytes, const TensorType& type,
                     const Context& context) {
  const Tensor scratch = allocate_scratch(back_end, bytes + scratch_alignment, context);
  auto* data = static_cast<std::byte*>(scratch.data());
  data += -reinterpret_cast<std::uintptr_t>(data) % scratch_alignment;
  return {data, type, {}, scratch.owner()};
}

}  // namespace

std::int64_t integer_of_bits(std::int64_t bits, std::int64_t dtype) {
  const auto type = static_cast<DType>(dtype);
  if (type == DType::boolean) return bits != 0 ? 1 : 0;
  if (!is_signed(type)) return bits;
  const std::int64_t spare = 64 - 8 * size_of(type);
  return bits << spare >> spare;
}

/// Of the Probe that the walk has come to.
void Call::ask() {
  const Entry& entry = match_.entry();
  Answer answer = evaluate(std::get<Probe>(entry.content), entry.stage, match_.numbers());
  answer.probe = match_.shared_entry();
  answer.tape_inputs = match_.numbers().tape_inputs;
  follow(std::move(answer));
}

void Call::follow(Answer answer) {
  signature_.follow(answer.probe->number);
  for (const std::int64_t input : answer.tape_inputs) signature_.add_number(input);
  for (const std::int64_t value : answer.values) signature_.add_number(value);
  path_bytes_ += answer.probe->bytes;
  for (const Tensor& input : answer.inputs) input_data_.push_back(input.data());
  answers_.push_back(std::move(answer));
}

Call::Answer Call::evaluate(const Probe& probe, const Stage& stage, StageNumbers numbers) {
  if (probe.input) {
    const bool on_device = on_gpu_ && place_of(*probe.input) == BackEnd::Place::device;
    return {.values = fetch(inputs_[*probe.input], on_device)};
  }
  std::vector<Tensor> computed = compute(probe, stage, numbers);
  Tensor asked = computed.back();
  if (probe.is_tally) {
    asked = {static_cast<std::int64_t*>(asked.data()) + asked.shape()[0] - 1, {DType::i64}};
  } else {
    computed.pop_back();
  }
  return {.values = fetch(asked, on_gpu_), .inputs = std::move(computed)};
}

std::vector<Tensor> Call::compute(const Probe& probe, const Stage& stage, StageNumbers numbers) {
  std::vector<Tensor> copies;
  for (const std::size_t input : probe.uploads) {
    const ByteSpan span = byte_span(inputs_[input].type());
    const auto bytes = static_cast<std::size_t>(span.end - span.begin);
    const auto lead = static_cast<std::size_t>(span.begin) % scratch_alignment;
    const Tensor& copy = copies.emplace_back(allocate_room(back_end_, lead + bytes, {}, *context_));
    std::byte* lowest = static_cast<std::byte*>(copy.data()) + lead;
    back_end_.copy_bytes(lowest, static_cast<const std::byte*>(inputs_[input].data()) + span.begin,
                         bytes, context_->stream,
                         "a setting is computed from a tensor on the host");
    input_data_[input] = lowest - span.begin;
  }
  std::vector<Tensor> results;
  absl::InlinedVector<void*, usual_operands> data;
  for (std::size_t at = 0; at < stage.results(); ++at) {
    results.push_back(allocate_room(back_end_, stage.result_bytes(at, numbers),
                                    stage.result_type(at, numbers), *context_));
    data.push_back(results.back().data());
  }
  stage.run(back_end_, numbers, input_data_.data(), data.data(), *context_);
  for (const std::size_t input : probe.uploads) input_data_[input] = inputs_[input].data();
  return results;
}

/// A tensor on a GPU is row-major. If a bad index has left it unwritten, the copy raises that.
Dims Call::fetch(const Tensor& tensor, bool on_device) {
  if (!on_device) return load_integers(tensor.data(), tensor.type());
  if (context_->before_long_work) context_->before_long_work();
  std::vector<std::byte> copy(dense_bytes(tensor.type()));
  back_end_.copy_bytes(copy.data(), tensor.data(), copy.size(), context_->stream, why_it_waits);
  return load_integers(copy.data(), tensor.type());
}

}  // namespace ixjit
