// The cold path: a call whose signature is new traces its Function, and extends the PlanTable.

#include <unordered_map>
#include <utility>

#include "base/dtype.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/call.hpp"
#include "runtime/call/function_trace.hpp"
#include "runtime/call/writes.hpp"
#include "templates/core/node.hpp"

namespace ixjit {
namespace {

/// The longest setting that means anything has a length for each operand.
constexpr std::int64_t most_setting_elements = 2 * max_operands;

/// What a run moves, roughly. A result that is in place may be touched only where it is updated.
std::size_t traffic_of(const Traced& traced) {
  std::size_t bytes = 0;
  for (const TensorType& type : pinned(traced.result_types)) {
    bytes = std::max(bytes, dense_bytes(type));
  }
  if (traced.overlaps.empty()) return bytes;
  std::size_t updates = 0;
  for (const TensorType& type : pinned(traced.inputs)) {
    if (dense_bytes(type) < bytes) updates = std::max(updates, dense_bytes(type));
  }
  return updates == 0 ? bytes : updates;
}

}  // namespace

/// Answers the tracer's questions first with what the call has already found on its way through the
/// table, and then by new Probes.
class CallTrace final : public FunctionTrace {
 public:
  explicit CallTrace(Call& call)
      : FunctionTrace(call.function_),
        call_(call),
        lineage_(lineage_of(call.function_.family, 0, types_of(call.inputs_))),
        options_{call.function_.options.name, call.alignments()} {
    for (std::size_t input = 0; input < call.inputs_.size(); ++input) {
      if (call.is_value(input)) {
        add_value(call.inputs_[input]);
      } else {
        add_input(call.inputs_[input].type());
      }
    }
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
    if (!settings_.contains(setting.node())) settings_[setting.node()] = values_of(setting);
    const Dims& values = settings_[setting.node()];
    return std::vector<Size>(values.begin(), values.end());
  }

  std::shared_ptr<Entry> make_leaf(bool hot) {
    std::vector<Overlap> overlaps;
    if (call_.layouts_) {
      overlaps = std::get<Layouts>(call_.layouts_->content)
                     .overlaps(call_.input_data_.data(), call_.result_data_.data());
    }
    set_in_place(!overlaps.empty());
    Outcome outcome = run_quietly();
    Traced whole = traced_into(std::move(outcome.results), types_of(call_.out_));
    whole.overlaps = std::move(overlaps);
    const std::shared_ptr<const Writes> writes = add_writes(whole);
    refuse_host_data(host_inputs(whole));
    auto entry = std::make_shared<Entry>();
    entry->content = Leaf{compile(whole, hot), std::move(outcome.nesting), writes, effects().note,
                          effects().note_bytes};
    entry->calls_until_hot = calls_worth_a_compile(traffic_of(whole));
    return entry;
  }

 private:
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

  std::optional<Tally> count(const Expr& counted, std::int64_t flags) override {
    const Probe probe{.type = {counted.dtype(), counted.shape()}, .is_tally = true};
    const std::int64_t found = answer(probe, probing(counted))[0];
    ensure(found >= 0 && found <= flags, "a mask's count is out of range");
    return Tally{add_input(probe.type), found};
  }

  Dims values_of(const Expr& setting) {
    Probe probe{.type = {setting.dtype(), setting.shape()}, .input = input_of(setting)};
    if (probe.input && call_.on_gpu_ && call_.place_of(*probe.input) == BackEnd::Place::device &&
        call_.inputs_[*probe.input].type() != probe.type) {
      probe.input.reset();  // a kernel packs it for the copy to the host
    }
    const Traced nothing;
    const Traced& stage = probe.input ? nothing : probing(setting);
    const bool follows_from_signature =
        probe.input ? call_.is_value(*probe.input) : inputs_read(stage).empty();
    if (!follows_from_signature) return answer(std::move(probe), stage);
    if (!probe.input) probe.stage = compile(stage, /*hot=*/false);
    return call_.evaluate(probe).values;
  }

  /// `stage` computes what `probe` reads, unless that is an input.
  Dims answer(Probe probe, const Traced& stage) {
    if (asked_ < call_.answers_.size()) {
      const Call::Answer& earlier = call_.answers_[asked_++];
      const Probe& then = std::get<Probe>(earlier.probe->content);
      if (then.type != probe.type || then.is_tally != probe.is_tally || then.input != probe.input ||
          then.stage.results != pinned(stage.result_types)) {
        fail(ErrorKind::value,
             "the function read other data than when it was last traced for these operands; what "
             "it captures must not change");
      }
      if (!probe.input) carry();
      return earlier.values;
    }
    if (!probe.input) {
      probe.uploads = host_inputs(stage);
      if (probe.is_tally) refuse_host_data(probe.uploads);
      probe.stage = compile(stage, /*hot=*/false);
      carry();
    }
    auto entry = std::make_shared<Entry>();
    entry->content = std::move(probe);
    call_.function_.table.add(call_.signature_, entry, call_.path_bytes_);
    Dims values = call_.ask(std::move(entry)).values;
    ++asked_;
    return values;
  }

  Stage compile(const Traced& stage, bool hot) {
    const Program program = lower(stage);
    if (call_.context_->before_long_work) call_.context_->before_long_work();
    const Digest lineage = lineage_of(lineage_, asked_, pinned(stage.result_types));
    options_.lineage = hot ? std::nullopt : std::optional(lineage);
    return compile_stage(*function().runtime, stage, program, options_);
  }

  std::vector<std::size_t> host_inputs(const Traced& stage) const {
    std::vector<std::size_t> inputs = inputs_read(stage);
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
  Digest lineage_;
  StageOptions options_;
  Context quiet_;
  std::size_t asked_ = 0;
  std::unordered_map<std::shared_ptr<const Node>, Dims> settings_;
};

std::shared_ptr<const Entry> Call::plan(bool hot) {
  function_.validate_inputs(types_of(inputs_));
  std::shared_ptr<Entry> leaf = CallTrace(*this).make_leaf(hot);
  if (function_.table.add(signature_, leaf, path_bytes_)) ++function_.runtime->plans;
  return leaf;
}

}  // namespace ixjit
