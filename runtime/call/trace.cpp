// The cold path: a call that no plan serves traces its Function, and extends the PlanTable.

#include <algorithm>
#include <deque>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "base/dtype.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/tensor_type.hpp"
#include "jit/kernel_log.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/function_trace.hpp"
#include "runtime/call/open_signature.hpp"
#include "runtime/call/writes.hpp"
#include "templates/core/node.hpp"

namespace ixjit {
namespace {

/// The longest setting that means anything has a length for each operand.
constexpr std::int64_t most_setting_elements = 2 * max_operands;

std::vector<TensorType> signed_types_of(std::span<const Tensor> tensors) {
  std::vector<TensorType> types;
  for (const Tensor& tensor : tensors) types.push_back(as_signed(tensor.type()));
  return types;
}

}  // namespace

/// Answers the tracer's questions first with what the call has already found on its way through the
/// table, and then by new Probes.
class CallTrace final : public FunctionTrace {
 public:
  CallTrace(Call& call, bool hot)
      : FunctionTrace(call.function_),
        call_(call),
        hot_(hot),
        earlier_(std::move_iterator(call.answers_.begin()),
                 std::move_iterator(call.answers_.end())),
        open_(call.function_, call.signature_, tape(), hot) {
    if (!earlier_.empty()) call.sign();
    options_ = {
        .name = call.function_.options.name, .alignments = call.alignments(), .ends_call = false};
    OpenSignature::Parts parts{signed_types_of(call.inputs_),
                               signed_types_of(call.out_),
                               call.numbers_.size(),
                               call.first_value_,
                               {}};
    for (std::size_t input = 0; input < call.inputs_.size(); ++input) {
      parts.value_inputs.insert(parts.value_inputs.end(), call.value_words(input), input);
    }
    OpenSignature::Operands operands = open_.open_call(parts, settled());
    auto word = operands.values.begin();
    for (std::size_t input = 0; input < call.inputs_.size(); ++input) {
      const std::size_t words = call.value_words(input);
      if (words == 0) {
        add_input(operands.inputs[input]);
        continue;
      }
      add_value(call.inputs_[input].dtype(), word[0], words == 2 ? word[1] : Size(0));
      value_bits_[input] = word[0];
      word += static_cast<std::ptrdiff_t>(words);
    }
    outs_ = std::move(operands.outs);
    set_numbers(std::move(operands.numbers));
  }

  std::optional<std::vector<Size>> read(const Expr& setting) override {
    const TensorType type{setting.dtype(), setting.shape()};
    if (!is_integer(type.dtype) && type.dtype != DType::boolean) {
      fail(ErrorKind::type, "a setting is {}, but must hold integers", to_string(type));
    }
    if (element_count(type.shape) > most_setting_elements) {
      fail(ErrorKind::value, "a setting is {}, but may hold {} integers at most", to_string(type),
           most_setting_elements);
    }
    if (is_empty(type.shape)) return std::vector<Size>{};
    if (!settings_.contains(setting.node())) settings_[setting.node()] = values_of(setting, type);
    return settings_[setting.node()];
  }

  /// Whether its signature was new.
  bool add_leaf() {
    std::vector<Overlap> overlaps(call_.overlaps_.begin(), call_.overlaps_.end());
    std::ranges::sort(overlaps, precedes);
    set_in_place(!overlaps.empty());
    Outcome outcome = run_quietly();
    Traced whole = traced_into(std::move(outcome.results), outs_);
    for (const Overlap& overlap : overlaps) {
      if (overlap.same)
        share_layout(whole.result_types[overlap.result], whole.inputs[overlap.input]);
    }
    whole.overlaps = std::move(overlaps);
    const std::shared_ptr<const Writes> writes = add_writes(whole);
    refuse_host_data(host_inputs(whole));
    options_.ends_call = true;
    Stage stage = compile(whole);
    return add_entry(Leaf{std::move(outcome.nesting), writes, effects().note, effects().note_bytes,
                          open_.may_be_baked()},
                     std::move(stage));
  }

 private:
  /// The signature says that they are equal. This makes them look it.
  void share_layout(SizedType& result, const SizedType& input) {
    for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
      tape().guard_equal(result.shape[axis], input.shape[axis]);
    }
    result = input;
  }

  std::shared_ptr<const Writes> add_writes(Traced& whole) {
    if (effects().writes.empty()) return nullptr;
    Alignments& alignments = options_.alignments;
    alignments.results.resize(whole.results.size(), alignments.unlisted);
    auto writes = std::make_shared<const Writes>(*this, whole);
    for (const std::size_t input : writes->in_place()) {
      if (call_.place_of(input) != BackEnd::Place::device) {
        call_.refuse(call_.inputs_[input],
                     "is written, and in host memory, but the call runs on a GPU");
      }
      alignments.results.push_back(
          alignments.of_base({.index = static_cast<std::uint32_t>(input)}));
    }
    return writes;
  }

  /// Stages run in the middle of the tracer, which may need the lock that `before_long_work` drops.
  /// If it throws, the call is over.
  Outcome run_quietly() {
    quiet_ = *call_.context_;
    quiet_.before_long_work = nullptr;
    const Context* given = std::exchange(call_.context_, &quiet_);
    Outcome outcome = run();
    call_.context_ = given;
    return outcome;
  }

  std::optional<Tally> count(const Expr& counted, Size flags) override {
    const Probe probe{.is_tally = true, .node = counted.node()->serial};
    const Size found = answer(probe, probing(counted))[0];
    ensure(found >= 0 && found <= flags, "a mask's count is out of range");
    return Tally{add_input({counted.dtype(), shape_of(counted)}), found};
  }

  std::vector<Size> values_of(const Expr& setting, const TensorType& type) {
    Probe probe{.input = input_of(setting), .node = setting.node()->serial};
    if (probe.input && value_bits_.contains(*probe.input)) {
      return {applied(integer_of_bits, value_bits_[*probe.input], static_cast<int>(type.dtype))};
    }
    if (probe.input && call_.on_gpu_ && call_.place_of(*probe.input) == BackEnd::Place::device &&
        input_type(*probe.input) != SizedType(type)) {
      probe.input.reset();  // a kernel packs it for the copy to the host
    }
    const Traced nothing;
    const Traced& traced = probe.input ? nothing : probing(setting);
    if (probe.input || !inputs_read(traced).empty()) return answer(std::move(probe), traced);

    // It follows from the signature, so no later call need wait for it.
    const Stage stage(*function().runtime, traced, lower(traced), options_, Stage::Sizes::pinned);
    const Dims values = call_.evaluate(probe, stage, stage.planned()).values;
    return {values.begin(), values.end()};
  }

  /// `traced` computes what `probe` reads, unless that is an input.
  std::vector<Size> answer(Probe probe, const Traced& traced) {
    const bool is_tally = probe.is_tally;
    const bool is_computed = !probe.input;
    if (!earlier_.empty() && !was_answered(earlier_.front(), probe, traced)) forget_answers();
    if (earlier_.empty()) {
      if (is_computed) probe.uploads = host_inputs(traced);
      if (is_tally) refuse_host_data(probe.uploads);
      Stage stage = is_computed ? compile(traced) : Stage::of_guards();
      add_entry(std::move(probe), std::move(stage));
      call_.ask();
    } else {
      call_.follow(std::move(earlier_.front()));
      earlier_.pop_front();
    }
    if (is_computed) carry();
    return open_.open_answer(call_.answers_.back().values.size(), is_tally, settled());
  }

  static bool was_answered(const Call::Answer& answer, const Probe& probe, const Traced& traced) {
    const Probe& then = std::get<Probe>(answer.probe->content);
    const Stage& stage = answer.probe->stage;
    if (then.is_tally != probe.is_tally || then.input != probe.input ||
        (!answer.tape_inputs.empty() && then.node != probe.node) ||
        stage.results() != traced.result_types.size()) {
      return false;
    }
    for (std::size_t at = 0; at < answer.inputs.size(); ++at) {
      if (answer.inputs[at].type() != traced.result_types[at].hint()) return false;
    }
    return probe.is_tally || probe.input ||
           std::ssize(answer.values) == element_count(traced.result_types.back().shape.hint());
  }

  /// On a tape, the trace that made a Probe may have known more than this one, and folded more.
  void forget_answers() {
    if (tape().inputs() == 0) {
      fail(ErrorKind::value,
           "the function read other data than when it was last traced for these operands; what "
           "it captures must not change");
    }
    earlier_.clear();
  }

  const Pattern* settled() const {
    return earlier_.empty() ? nullptr : &earlier_.front().probe->pattern;
  }

  Stage compile(const Traced& traced) {
    log_failed_guard(traced);
    const Program program = lower(traced);
    if (call_.context_->before_long_work) call_.context_->before_long_work();
    StageOptions options = options_;
    options.passes_all = open_.passes_all();
    Runtime::State& runtime = *function().runtime;
    const std::uint64_t before = KernelCache::tally().not_loaded;
    Stage stage(runtime, traced, program, options);
    took_new_kernels_ = KernelCache::tally().not_loaded != before;
    return stage;
  }

  bool add_entry(std::variant<Leaf, Probe> content, Stage stage) {
    const auto entry = std::make_shared<Entry>(
        Entry{std::move(content), std::move(stage),
              open_.close(std::exchange(took_new_kernels_, false)), tape().has_pins()});
    return call_.function_.table.add(call_.signature_, entry, call_.path_bytes_, call_.match_);
  }

  void log_failed_guard(const Traced& traced) const {
    if (!function().runtime->options.log.value_or(false)) return;
    std::string guard = open_.broken_guard();
    if (guard.empty() && !hot_) guard = call_.function_.table.failed_guard(call_.signature_);
    if (guard.empty() && !hot_) return;
    log_line(fmt::format("planning {} again: {}", origin_of(options_.name, traced.inputs),
                         hot_ ? "it has run long enough to be worth baking"
                              : fmt::format("it fails the guard '{}'", guard)));
  }

  std::vector<std::size_t> host_inputs(const Traced& traced) const {
    std::vector<std::size_t> inputs = inputs_read(traced);
    std::erase_if(inputs,
                  [&](std::size_t input) { return call_.place_of(input) != BackEnd::Place::host; });
    return inputs;
  }

  void refuse_host_data(const std::vector<std::size_t>& inputs) const {
    if (inputs.empty()) return;
    call_.refuse(call_.inputs_[inputs.front()],
                 "is in pageable host memory, which a GPU cannot read; move it to the device, or "
                 "pin it");
  }

  Call& call_;
  bool hot_;
  std::deque<Call::Answer> earlier_;  ///< those that the tracer has yet to ask for
  OpenSignature open_;
  StageOptions options_;
  std::vector<SizedType> outs_;
  Context quiet_;
  bool took_new_kernels_ = false;
  std::unordered_map<std::size_t, Size> value_bits_;  ///< by input
  std::unordered_map<std::shared_ptr<const Node>, std::vector<Size>> settings_;
};

void Call::plan(bool hot) {
  function_.validate_inputs(types_of(inputs_));
  const std::uint64_t before = KernelCache::tally().not_stored;
  const auto note_lack = [&] { lacked_kernels_ = KernelCache::tally().not_stored != before; };
  try {
    if (CallTrace(*this, hot).add_leaf()) ++function_.runtime->plans;
  } catch (const Error& error) {
    note_lack();
    if (function_.journal && lacked_kernels_ && error.kind() == ErrorKind::runtime) record();
    throw;
  }
  note_lack();
}

void Call::record() const {
  const std::vector<TensorType> inputs = types_of(inputs_);
  Journal::Use use{inputs, numbers_, {out_.size(), std::nullopt}, lacked_kernels_};
  for (const Overlap& overlap : overlaps_) {
    if (!overlap.same) use.obstacle = "out overlaps an input in part";
    use.in_place[overlap.result] = function_.name_of(overlap.input);
  }
  use.note_layouts(types_of(out_));
  for (const Answer& answer : answers_) {
    if (!std::get<Probe>(answer.probe->content).is_tally) use.obstacle = "a shape depends on data";
  }
  function_.journal->note_call(use);
}

}  // namespace ixjit
