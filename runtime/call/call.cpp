// The warm path: write the signature, look it up, allocate and jump.

#include "runtime/call/call.hpp"

#include <array>
#include <cstring>
#include <functional>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/out_of_memory.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/writes.hpp"
#include "runtime/overlap/layouts.hpp"

namespace ixjit {

std::vector<Tensor> Function::operator()(List<Tensor> inputs, List<Tensor> out,
                                         const Context& context) const {
  return Call(*state_, inputs, out, {}, context).run();
}

Results internal::call_nested(const Function& function, List<Tensor> inputs, List<Tensor> out,
                              const Context& context, List<std::int64_t> numbers) {
  Call call(Function::State::of(function), inputs, out, numbers, context);
  return call.results_with(call.run());
}

std::vector<Tensor> Call::run() try {
  sign();
  bool is_found = function_.table.find(signature_, match_);
  while (is_found && std::holds_alternative<Probe>(match_.entry().content)) {
    ask();
    is_found = function_.table.find(signature_, match_);
  }
  if (!is_found || match_.count_call()) plan(/*hot=*/is_found);
  if (function_.journal) record();

  const Stage& stage = match_.entry().stage;
  const Leaf& leaf = std::get<Leaf>(match_.entry().content);
  std::vector<Tensor> results(out_.begin(), out_.end());
  std::span<const std::size_t> in_place;
  if (leaf.writes) {
    leaf.writes->check(function_, inputs_);
    in_place = leaf.writes->in_place();
  }
  if (out_.empty()) allocate_results(stage.results() - in_place.size(), results);
  for (const std::size_t input : in_place) result_data_.push_back(inputs_[input].data());
  stage.run(back_end_, match_.numbers(), input_data_.data(), result_data_.data(), *context_);
  if (on_gpu_) hold_operands();
  return results;
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

Results Call::results_with(std::vector<Tensor> tensors) const {
  const Leaf& leaf = std::get<Leaf>(match_.entry().content);
  Results results{std::move(tensors), leaf.nesting, leaf.note};
  if (leaf.note) results.tape_inputs = match_.numbers().tape_inputs;
  return results;
}

/// Starts the walk, or starts it over.
void Call::sign() {
  if (!answers_.empty()) {
    answers_.clear();
    input_data_.clear();
    result_data_.clear();
    places_.clear();
    overlaps_.clear();
    path_bytes_ = 0;
  }
  signature_.start(inputs_.size(), out_.size(), numbers_.size());
  const auto note = [&](const Tensor& operand) {
    if (operand.data() == nullptr || operand.device().kind != Device::Kind::cpu) {
      refuse_if_unusable(operand);
    }
    signature_.add_operand(operand.dtype(), operand.shape(), operand.type().strides);
    return operand.data();
  };
  for (const Tensor& input : inputs_) input_data_.push_back(note(input));
  for (const Tensor& out : out_) {
    if (!out.writable()) refuse(out, "is read-only");
    result_data_.push_back(note(out));
  }
  for (const std::int64_t number : numbers_) signature_.add_number(number);
  if (on_gpu_) sign_places();
  if (!out_.empty()) sign_overlaps();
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
  }
  for (const Tensor& out : out_) {
    if (locate(out) != Place::device) refuse(out, "is in host memory, but the call runs on a GPU");
    signature_.add(alignment_of(out));
  }
  first_value_ = signature_.words().size();
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    const std::size_t words = value_words(index);
    if (words == 0) continue;
    const Tensor& input = inputs_[index];
    std::array<std::int64_t, 2> bits{};
    std::memcpy(bits.data(), input.data(), static_cast<std::size_t>(size_of(input.dtype())));
    if (input.dtype() == DType::boolean) bits[0] = bits[0] != 0 ? 1 : 0;
    for (std::size_t word = 0; word < words; ++word) signature_.add_number(bits[word]);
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
  absl::InlinedVector<Placed, usual_operands> all;
  for (const std::span<const Tensor> operands : {inputs_, out_}) {
    for (const Tensor& operand : operands) {
      const std::optional<Placed> placed = place(operand.type(), operand.data());
      if (!placed || operands.size() > max_operands) {
        function_.validate_inputs(types_of(inputs_));
        validate_outs(types_of(out_));
      }
      all.push_back(placed.value());
    }
  }
  for (std::size_t out = 0; out < out_.size(); ++out) refuse_self_overlap(out, out_[out].type());
  const std::span<const Placed> placed = all;
  find_overlaps(placed.first(inputs_.size()), placed.last(out_.size()), [this](const Overlap& met) {
    overlaps_.push_back(met);
    signature_.add_overlap(met.result, met.input, met.same);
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

void Call::allocate_results(std::size_t count, std::vector<Tensor>& results) {
  const Stage& stage = match_.entry().stage;
  results.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    TensorType type = stage.result_type(index, match_.numbers());
    const std::size_t bytes = stage.result_bytes(index, match_.numbers());
    if (!context_->allocate) {
      std::shared_ptr<void> memory =
          back_end_.allocate(std::max<std::size_t>(bytes, 1), context_->stream);
      void* data = memory.get();
      results.emplace_back(data, std::move(type), function_.runtime->options.device,
                           std::move(memory));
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
