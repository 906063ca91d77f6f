// The warm path: write the signature, look it up, allocate and jump.

#include "runtime/call/call.hpp"

#include <array>
#include <cstring>
#include <functional>

#include "base/fail.hpp"
#include "base/out_of_memory.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/writes.hpp"

namespace ixjit {

std::vector<Tensor> Function::operator()(List<Tensor> inputs, List<Tensor> out,
                                         const Context& context) const {
  return Call(*state_, inputs, out, context).run().tensors;
}

Results internal::call_nested(const Function& function, List<Tensor> inputs, List<Tensor> out,
                              const Context& context) {
  return Call(Function::State::of(function), inputs, out, context).run();
}

Rerun internal::rerun_of(const Function& function, List<Tensor> inputs) {
  return Call(Function::State::of(function), inputs, {}, {}).rerun();
}

Rerun Call::rerun() {
  if (on_gpu_) return {};
  sign();
  std::shared_ptr<const Entry> entry = function_.table.find(signature_);
  if (!entry || !std::holds_alternative<Leaf>(entry->content)) return {};
  if (std::get<Leaf>(entry->content).writes) return {};
  return [runtime = function_.runtime, entry = std::move(entry)](
             const void* const* inputs, void* const* results, const Context& context) {
    std::get<Leaf>(entry->content).stage.run(*runtime->back_end, inputs, results, context);
  };
}

Results Call::run() try {
  sign();
  if (on_gpu_) sign_places();
  if (!out_.empty()) sign_overlaps();

  std::shared_ptr<const Entry> entry = function_.table.find(signature_);
  while (entry && std::holds_alternative<Probe>(entry->content)) {
    ask(std::move(entry));
    entry = function_.table.find(signature_);
  }
  if (!entry) {
    entry = plan(/*hot=*/false);
  } else if (std::get<Leaf>(entry->content).stage.is_shared && --entry->calls_until_hot == 0) {
    entry = plan(/*hot=*/true);
  }

  const Leaf& leaf = std::get<Leaf>(entry->content);
  Results results{{out_.begin(), out_.end()}, leaf.nesting, leaf.note};
  std::span<const std::size_t> in_place;
  if (leaf.writes) {
    leaf.writes->check(function_, inputs_);
    in_place = leaf.writes->in_place();
  }
  if (out_.empty()) {
    allocate_results(leaf.stage, leaf.stage.results.size() - in_place.size(), results.tensors);
  }
  for (const std::size_t input : in_place) result_data_.push_back(inputs_[input].data());
  leaf.stage.run(back_end_, input_data_.data(), result_data_.data(), *context_);
  if (on_gpu_) hold_operands();
  return results;
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

void Call::sign() {
  signature_.restart(0);
  signature_.add(inputs_.size() << 32 | out_.size());
  const auto note = [&](const Tensor& operand) {
    if (operand.data() == nullptr || operand.device().kind != Device::Kind::cpu) {
      refuse_if_unusable(operand);
    }
    signature_.add(operand.type());
    return operand.data();
  };
  for (const Tensor& input : inputs_) input_data_.push_back(note(input));
  for (const Tensor& out : out_) {
    if (!out.writable()) refuse(out, "is read-only");
    result_data_.push_back(note(out));
  }
}

void Call::sign_places() {
  using Place = BackEnd::Place;
  const auto locate = [&](const Tensor& operand) {
    return is_empty(operand.shape()) ? Place::device : back_end_.locate(operand);
  };
  alignment_ = back_end_.useful_alignment();
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    const Tensor& input = inputs_[index];
    places_.push_back(locate(input));
    signature_.add(static_cast<std::uint64_t>(place_of(index)));
    if (place_of(index) != Place::host) signature_.add(alignment_of(input));
    if (!is_value(index)) continue;
    std::array<std::uint64_t, 2> bits{};
    std::memcpy(bits.data(), input.data(), static_cast<std::size_t>(size_of(input.dtype())));
    for (const std::uint64_t word : bits) signature_.add(word);
  }
  for (const Tensor& out : out_) {
    if (locate(out) != Place::device) refuse(out, "is in host memory, but the call runs on a GPU");
    signature_.add(alignment_of(out));
  }
}

std::size_t Call::alignment_of(const Tensor& operand) const {
  return common_alignment({&operand, 1}, alignment_);
}

Alignments Call::alignments() const {
  Alignments all{static_cast<std::int64_t>(alignment_)};
  if (!on_gpu_) return all;
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    // Kernels see only an aligned copy of what is on the host.
    const bool is_copied = place_of(index) == BackEnd::Place::host;
    all.inputs.push_back(
        static_cast<std::int64_t>(is_copied ? alignment_ : alignment_of(inputs_[index])));
  }
  for (const Tensor& out : out_) {
    all.results.push_back(static_cast<std::int64_t>(alignment_of(out)));
  }
  return all;
}

void Call::sign_overlaps() {
  layouts_ = function_.table.find(signature_);
  if (!layouts_) {
    std::vector<TensorType> inputs = types_of(inputs_);
    std::vector<TensorType> outs = types_of(out_);
    function_.validate_inputs(inputs);
    validate_outs(outs);
    auto entry = std::make_shared<Entry>();
    entry->content = Layouts(std::move(inputs), std::move(outs));
    function_.table.add(signature_, entry, 0);
    layouts_ = std::move(entry);
  }
  signature_.restart(layouts_->number);
  std::get<Layouts>(layouts_->content)
      .find_overlaps(input_data_.data(), result_data_.data(), [this](const Overlap& overlap) {
        signature_.add(overlap.result << 32 | overlap.input << 1 | (overlap.same ? 1 : 0));
      });
}

void Call::refuse_if_unusable(const Tensor& operand) const {
  if (operand.data() == nullptr && !is_empty(operand.shape())) {
    refuse(operand, "has a null pointer");
  }
  if (!on_gpu_ && operand.device().kind != Device::Kind::cpu) {
    refuse(operand,
           fmt::format("is on {}, but the call runs on the CPU", to_string(operand.device())));
  }
}

void Call::refuse(const Tensor& operand, std::string_view why) const {
  for (std::size_t out = 0; out < out_.size(); ++out) {
    if (&out_[out] == &operand) fail(ErrorKind::value, "out {} {}", out, why);
  }
  const auto input = static_cast<std::size_t>(&operand - inputs_.data());
  fail(ErrorKind::value, "operand {} {}", function_.name_of(input), why);
}

/// The kernels have only been launched, and the caller may drop its operands at once.
void Call::hold_operands() const {
  std::vector<std::shared_ptr<void>> owners;
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    const std::shared_ptr<void>& owner = inputs_[index].owner();
    if (owner && place_of(index) != BackEnd::Place::host) owners.push_back(owner);
  }
  for (const Tensor& out : out_) {
    if (out.owner()) owners.push_back(out.owner());
  }
  back_end_.hold(std::move(owners), context_->stream);
}

void Call::allocate_results(const Stage& stage, std::size_t count, std::vector<Tensor>& results) {
  results.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    const TensorType& type = stage.results[index];
    const std::size_t bytes = stage.result_bytes[index];
    if (!context_->allocate) {
      std::shared_ptr<void> memory =
          back_end_.allocate(std::max<std::size_t>(bytes, 1), context_->stream);
      void* data = memory.get();
      results.emplace_back(data, type, function_.runtime->options.device, std::move(memory));
      result_data_.push_back(data);
      continue;
    }
    const Tensor& made = results.emplace_back(context_->allocate(index, type));
    if (made.data() == nullptr && bytes != 0) {
      fail(ErrorKind::memory, "the context's allocate gave no memory for {}", to_string(type));
    }
    const bool aligned = (reinterpret_cast<std::uintptr_t>(made.data()) & (alignment_ - 1)) == 0;
    if (made.type() != type || !made.writable() || (!aligned && bytes != 0)) {
      fail(ErrorKind::value,
           "the context's allocate gave {} at {} for result {}, which must be {}, writable and "
           "aligned to {}",
           to_string(made.type()), made.data(), index, to_string(type), alignment_);
    }
    result_data_.push_back(made.data());
  }
}

}  // namespace ixjit
