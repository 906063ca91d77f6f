#include "runtime/call/stage.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <ixjit/internal/calls.hpp>

#include "base/deep_stack.hpp"
#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "codegen/ir/traffic.hpp"
#include "runtime/call/index_messages.hpp"
#include "runtime/runtime_state.hpp"
#include "sizes/tape.hpp"

namespace ixjit {
namespace {

Size bytes_of(const SizedType& type) { return element_count(type.shape) * size_of(type.dtype); }

/// What a run moves, roughly. A result that is in place may be touched only where it is updated.
Size traffic_of(const Traced& traced) {
  const auto largest = [](std::span<const SizedType> types, std::size_t limit) {
    const SizedType* found = nullptr;
    std::size_t most = 0;
    for (const SizedType& type : types) {
      const std::size_t bytes = dense_bytes(type.hint());
      if (bytes >= limit || (found != nullptr && bytes <= most)) continue;
      found = &type;
      most = bytes;
    }
    return std::pair(found, most);
  };
  const auto [result, bytes] = largest(traced.result_types, SIZE_MAX);
  const SizedType* updates =
      traced.overlaps.empty() ? nullptr : largest(traced.inputs, bytes).first;
  return result == nullptr ? Size(0) : bytes_of(updates != nullptr ? *updates : *result);
}

std::int64_t bytes_moved_by(const Program& program) {
  std::int64_t bytes = 0;
  for (const Step& step : program.steps) {
    if (!step.only_checks) bytes += std::min(bytes_moved_by(step.transfer), INT64_MAX - bytes);
  }
  return bytes;
}

}  // namespace

std::string origin_of(std::string_view name, std::span<const SizedType> inputs) {
  constexpr std::size_t most_name_bytes = 200;
  constexpr std::size_t most_types = 6;
  std::string origin(name.empty() ? "a function" : name.substr(0, most_name_bytes));
  if (name.size() > most_name_bytes) {
    while (!origin.empty() && (origin.back() & 0x80) != 0) origin.pop_back();  // no half character
    origin += "...";
  }
  std::ranges::replace_if(origin, [](char letter) { return letter >= '\0' && letter < ' '; }, ' ');
  for (std::size_t input = 0; input < std::min(inputs.size(), most_types); ++input) {
    origin += (input == 0 ? " on " : ", ") + to_string(inputs[input]);
  }
  if (inputs.size() > most_types) origin += fmt::format(" and {} more", inputs.size() - most_types);
  return origin;
}

std::size_t dense_bytes(const TensorType& type) {
  return static_cast<std::size_t>(element_count(type.shape) * size_of(type.dtype));
}

Tensor allocate_scratch(BackEnd& back_end, std::size_t bytes, const Context& context) {
  if (!context.allocate_workspace) {
    std::shared_ptr<void> memory = back_end.allocate(bytes, context.stream);
    void* data = memory.get();
    return {data, {}, {}, std::move(memory)};
  }
  Tensor scratch = context.allocate_workspace(bytes);
  if (scratch.data() == nullptr) {
    fail(ErrorKind::memory, "the context's allocate_workspace gave no memory for {} bytes", bytes);
  }
  return scratch;
}

Stage Stage::of_guards() {
  Stage stage;
  stage.replay_as(std::array<Size, 2>{}, Tape::current());
  return stage;
}

Stage::Stage(Runtime::State& runtime, const Traced& traced, const Program& program,
             const StageOptions& options, Sizes sizes)
    : index_checks_(program.checks.size()) {
  std::vector<const Transfer*> transfers;
  transfers.reserve(program.steps.size());
  for (const Step& step : program.steps) transfers.push_back(&step.transfer);

  const Baking baking = options.passes_all ? Baking::nothing : runtime.baking;
  const auto messages = std::make_shared<IndexMessages>();
  const Request request{.transfers = transfers,
                        .constants = program.constants,
                        .workspace_bytes = program.workspace_bytes,
                        .alignments = options.alignments,
                        .baking = baking,
                        .origin = origin_of(options.name, traced.inputs),
                        .name = origin_of(options.name, {}),
                        .describe_bad_index = std::bind_front(&IndexMessages::describe, messages),
                        .is_explained = options.is_explained || runtime.stage_observer,
                        .for_any_threads = options.for_any_threads,
                        .ends_call = options.ends_call};
  const auto start = std::chrono::steady_clock::now();
  executable_ = on_deep_stack([&] { return runtime.back_end->compile(request); });
  if (runtime.stage_observer) {
    const auto compile_time = std::chrono::steady_clock::now() - start;
    runtime.stage_observer({bytes_moved_by(program), executable_->schedule_names(), compile_time,
                            [&](std::string_view which) { return explain(program, which); }});
  }

  std::vector<Size> outputs = executable_->numbers();
  own_words_ = outputs.size();
  outputs.push_back(executable_->workspace_bytes());
  outputs.push_back(traffic_of(traced));
  for (const SizedType& type : traced.result_types) {
    results_.push_back({type.dtype, type.shape.size(), outputs.size()});
    outputs.push_back(bytes_of(type));
    outputs.insert(outputs.end(), type.shape.begin(), type.shape.end());
  }

  const std::vector<Size> described = messages->take(program.checks);
  if (sizes == Sizes::pinned) {
    planned_.assign(outputs.begin(), outputs.end());
    return;
  }
  replay_as(outputs, Tape::current());
  messages->replay_as(described, Tape::current());
}

std::string Stage::explain(const Program& program, std::string_view which) const {
  if (which == "transfer") return to_string(program);
  if (!which.empty()) return on_deep_stack([&] { return executable_->explain(which); });
  return fmt::format("# transfer\n{}\n# schedule\n{}", explain(program, "transfer"),
                     explain(program, "schedule"));
}

void Stage::replay_as(std::span<const Size> outputs, Tape& tape) {
  planned_.reserve(outputs.size());
  for (const Size output : outputs) planned_.push_back(output.hint());
  if (tape.inputs() == 0) return;
  planned_inputs_ = tape.input_values();
  replay_ = Replay(tape, outputs);
}

void Stage::run_with_workspace(BackEnd& back_end, Frame frame, std::size_t bytes,
                               const Context& context) const {
  Tensor scratch;
  frame.workspace = context.workspace.data();
  if (frame.workspace == nullptr || context.workspace.size() < bytes) {
    scratch = allocate_scratch(back_end, bytes, context);
    frame.workspace = static_cast<std::byte*>(scratch.data());
  }
  frame.workspace += -reinterpret_cast<std::uintptr_t>(frame.workspace) % workspace_alignment;
  executable_->run(frame, context);
}

std::size_t Stage::held_bytes() const {
  return (executable_ ? executable_->held_bytes() : 0) + index_checks_ * sizeof(IndexCheck) +
         results_.size() * (sizeof(Result) + sizeof(Nesting)) + replay_.held_bytes() +
         (planned_.size() + planned_inputs_.size()) * sizeof(std::int64_t);
}

}  // namespace ixjit
