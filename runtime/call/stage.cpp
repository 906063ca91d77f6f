#include "runtime/call/stage.hpp"

#include <algorithm>
#include <cstdint>
#include <ixjit/internal/calls.hpp>

#include "base/deep_stack.hpp"
#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {
namespace {

/// What a Frame promises.
constexpr std::size_t workspace_alignment = 256;

/// Cut to fit a line of a log.
std::string brief_name(std::string_view name) {
  constexpr std::size_t most_name_bytes = 200;
  std::string brief(name.empty() ? "a function" : name.substr(0, most_name_bytes));
  if (name.size() > most_name_bytes) {
    while (!brief.empty() && (brief.back() & 0x80) != 0) brief.pop_back();  // no half character
    brief += "...";
  }
  std::ranges::replace_if(brief, [](char letter) { return letter >= '\0' && letter < ' '; }, ' ');
  return brief;
}

/// The expression and types that ask for a kernel.
std::string origin_of(std::string_view name, const std::vector<SizedType>& inputs) {
  constexpr std::size_t most_types = 6;
  std::string origin = brief_name(name);
  for (std::size_t input = 0; input < std::min(inputs.size(), most_types); ++input) {
    origin += (input == 0 ? " on " : ", ") + to_string(inputs[input]);
  }
  if (inputs.size() > most_types) origin += fmt::format(" and {} more", inputs.size() - most_types);
  return origin;
}

}  // namespace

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

void Stage::run_with_workspace(BackEnd& back_end, const void* const* inputs, void* const* outputs,
                               const Context& context) const {
  Tensor scratch;
  std::byte* workspace = context.workspace.data();
  if (workspace == nullptr || context.workspace.size() < workspace_bytes) {
    scratch = allocate_scratch(back_end, workspace_bytes, context);
    workspace = static_cast<std::byte*>(scratch.data());
  }
  workspace += -reinterpret_cast<std::uintptr_t>(workspace) % workspace_alignment;
  executable->run({inputs, outputs, workspace}, context);
}

std::size_t Stage::held_bytes() const {
  return (executable ? executable->held_bytes() : 0) + index_checks * sizeof(IndexCheck) +
         results.size() * (sizeof(TensorType) + sizeof(std::size_t) + sizeof(Nesting));
}

Stage compile_stage(Runtime::State& runtime, const Traced& traced, const Program& program,
                    const StageOptions& options) {
  std::vector<const Transfer*> transfers;
  transfers.reserve(program.steps.size());
  for (const Step& step : program.steps) transfers.push_back(&step.transfer);

  BackEnd& back_end = *runtime.back_end;
  Baking everything;
  Request request{.transfers = transfers,
                  .constants = program.constants,
                  .workspace_bytes = program.workspace_bytes,
                  .alignments = options.alignments,
                  .baking = runtime.forced_baking ? runtime.forced_baking.get() : &everything,
                  .origin = origin_of(options.name, traced.inputs),
                  .name = brief_name(options.name),
                  .describe_bad_index =
                      [checks = program.checks](std::span<const std::int64_t> /*tape_inputs*/,
                                                std::int64_t position, std::uint64_t value) {
                        return describe_bad_index(checks, position, value);
                      },
                  .is_explained = options.is_explained};

  ShapeHistory::Compiled compiled = on_deep_stack([&]() -> ShapeHistory::Compiled {
    if (!options.lineage || runtime.forced_baking) return {back_end.compile(request)};
    return runtime.history.compile(back_end, request, *options.lineage);
  });
  Stage stage;
  stage.executable = std::move(compiled.executable);
  stage.is_shared = compiled.is_shared;
  stage.results = pinned(traced.result_types);
  for (const TensorType& type : stage.results) stage.result_bytes.push_back(dense_bytes(type));
  const std::size_t needed = stage.executable->workspace_bytes();
  stage.workspace_bytes = needed == 0 ? 0 : needed + workspace_alignment - 1;
  stage.index_checks = program.checks.size();
  return stage;
}

}  // namespace ixjit
