#include "tests/support/judge.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <ixjit/internal/calls.hpp>

#include "tests/support/target.hpp"

namespace support {
namespace {

Bytes canaries(Int bytes) {
  Bytes image(bytes);
  Random random(bytes);
  for (Int k = 0; k < bytes; k += 8) {
    const std::uint64_t bits = random.bits();
    std::memcpy(&image[k], &bits, sizeof bits);
  }
  return image;
}

/// An arrangement, filled and put on the device.
struct Stage {
  std::vector<Bytes> images;
  std::vector<Block> blocks;

  Stage(const ixjit::Runtime& runtime, const Trial& trial, const Arrangement& arrangement) {
    for (const Int bytes : arrangement.block_bytes) images.push_back(canaries(bytes));
    for (std::size_t k = 0; k < trial.operands.size(); ++k) {
      const Placement& input = arrangement.inputs[k];
      input.store(trial.operands[k].value, images[input.block]);
    }
    for (const Bytes& image : images) blocks.emplace_back(runtime, image);
  }

  std::vector<ixjit::Tensor> tensors(const std::vector<Placement>& placements) const {
    std::vector<ixjit::Tensor> made;
    for (const Placement& at : placements) {
      made.emplace_back(blocks[at.block].data() + at.offset, at.type(), blocks[at.block].device());
    }
    return made;
  }
};

/// A Plan allocates no results, so it is given row-major ones that end at a guard page.
void add_outputs(const Trial& trial, Arrangement& arrangement) {
  for (const Array& result : trial.expected) {
    Placement output = row_major(result);
    output.block = arrangement.block_bytes.size();
    arrangement.block_bytes.push_back(whole_pages(std::ssize(result.bytes)));
    output.offset = arrangement.block_bytes.back() - std::ssize(result.bytes);
    arrangement.outputs.push_back(output);
  }
}

void run_plan(const ixjit::Runtime& runtime, const ixjit::Plan& plan,
              const std::vector<ixjit::Tensor>& inputs, const std::vector<ixjit::Tensor>& out) {
  const auto pointers_of = [](const std::vector<ixjit::Tensor>& tensors) {
    std::vector<void*> pointers;
    for (const ixjit::Tensor& tensor : tensors) pointers.push_back(tensor.data());
    return pointers;
  };
  const std::vector<void*> sources = pointers_of(inputs);
  const std::size_t needed = plan.workspace_bytes();
  const Int bytes = whole_pages(Int(needed));
  const Block workspace(runtime, canaries(bytes));
  plan.run(
      std::vector<const void*>(sources.begin(), sources.end()), pointers_of(out),
      {.workspace = {reinterpret_cast<std::byte*>(workspace.data()) + bytes - needed, needed}});
  runtime.synchronize();
}

std::vector<ixjit::Tensor> run(const ixjit::Runtime& runtime, const ixjit::Function& function,
                               const std::vector<ixjit::Tensor>& inputs,
                               const std::vector<ixjit::Tensor>& out, Route route) {
  if (route == Route::plan) {
    run_plan(runtime, plan_like(function, inputs, out), inputs, out);
    return out;
  }
  ixjit::Context context;
  if (route == Route::backwards) {
    context.parallel_for = [](Int count, const std::function<void(Int)>& task) {
      for (Int k = count - 1; k >= 0; --k) task(k);
    };
  }
  std::vector<ixjit::Tensor> results = function(inputs, out, context);
  runtime.synchronize();
  return results;
}

Verdict judge_error(const ixjit::Error& error, const Trial& trial) {
  const std::string message = error.what();
  if (!trial.refusal) return "it was refused: " + message;
  if (error.kind() != trial.refusal->kind) return "the error is of the wrong kind: " + message;
  for (const std::string& mention : trial.refusal->cpu_mentions) {
    if (testing_cpu() && message.find(mention) == std::string::npos) {
      return fmt::format("the error does not mention '{}': {}", mention, message);
    }
  }
  return {};
}

Verdict fetch_fresh(const ixjit::Runtime& runtime, const std::vector<ixjit::Tensor>& tensors,
                    std::vector<Array>& results) {
  for (const ixjit::Tensor& tensor : tensors) {
    if (!(tensor.type() == ixjit::TensorType{tensor.dtype(), tensor.shape()})) {
      return "a fresh result is not row-major";
    }
    if (reinterpret_cast<std::uintptr_t>(tensor.data()) % 64 != 0) {
      return "a fresh result is not aligned to 64 bytes";
    }
    Array& result =
        results.emplace_back(tensor.dtype(), Shape(tensor.shape().begin(), tensor.shape().end()));
    if (result.size() > 0) {
      runtime.copy_bytes(result.bytes.data(), tensor.data(), result.bytes.size());
    }
  }
  return {};
}

/// Reads the outputs. Nothing else may differ from the stage's images, nor may a kept output.
Verdict fetch_outputs(Stage& stage, const Arrangement& arrangement, bool first_is_kept,
                      std::vector<Array>& results) {
  std::vector<Bytes> after;
  for (const Block& block : stage.blocks) after.push_back(block.image());
  for (const Placement& output : arrangement.outputs) {
    results.push_back(output.load(after[output.block]));
    if (!first_is_kept || results.size() > 1) {
      output.store(results.back(), stage.images[output.block]);
    }
  }
  for (std::size_t block = 0; block < after.size(); ++block) {
    if (after[block] == stage.images[block]) continue;
    const auto changed = std::ranges::mismatch(after[block], stage.images[block]).in1;
    return fmt::format("byte {} of block {} should not have changed",
                       changed - after[block].begin(), block);
  }
  return {};
}

Verdict judge_types(const std::vector<ixjit::TensorType>& inferred, const Trial& trial,
                    bool may_be_unknown) {
  if (inferred.size() != trial.expected.size()) return "infer gives another number of results";
  for (std::size_t k = 0; k < inferred.size(); ++k) {
    const Array& expected = trial.expected[k];
    const auto agree = [&](Int extent, Int actual) {
      return extent == actual || (may_be_unknown && extent == ixjit::unknown);
    };
    if (inferred[k].dtype != expected.dtype ||
        !std::ranges::equal(inferred[k].shape, expected.shape, agree)) {
      return fmt::format("infer gives {} for {}{}", to_string(inferred[k]), name_of(expected.dtype),
                         spell(expected.shape));
    }
  }
  return {};
}

}  // namespace

Verdict judge(const ixjit::Runtime& runtime, const Trial& trial, Arrangement arrangement,
              Route route, std::vector<Array>* results) {
  try {
    return judge(runtime, runtime.jit(trial.text()), trial, std::move(arrangement), route, results);
  } catch (const ixjit::Error& error) {
    return judge_error(error, trial);
  }
}

Verdict judge(const ixjit::Runtime& runtime, const ixjit::Function& function, const Trial& trial,
              Arrangement arrangement, Route route, std::vector<Array>* results) {
  if (route == Route::plan && arrangement.outputs.empty()) add_outputs(trial, arrangement);
  Stage stage(runtime, trial, arrangement);
  std::vector<ixjit::Tensor> returned;
  try {
    returned = run(runtime, function, stage.tensors(arrangement.inputs),
                   stage.tensors(arrangement.outputs), route);
    if (trial.refusal) return "it was not refused";
  } catch (const ixjit::Error& error) {
    if (Verdict verdict = judge_error(error, trial)) return verdict;
  }

  std::vector<Array> actual;
  const bool kept = trial.refusal && trial.destination && trial.destination == arrangement.in_place;
  Verdict verdict = fetch_outputs(stage, arrangement, kept, actual);
  if (!verdict && arrangement.outputs.empty()) verdict = fetch_fresh(runtime, returned, actual);
  if (results != nullptr) *results = actual;
  if (verdict || trial.refusal) return verdict;

  if (actual.size() != trial.expected.size()) {
    return fmt::format("it gives {} results", actual.size());
  }
  for (std::size_t k = 0; k < actual.size(); ++k) {
    if (const Verdict wrong = difference(actual[k], trial.expected[k], trial.match)) {
      return fmt::format("result {}: {}", k, *wrong);
    }
  }
  return {};
}

Verdict judge_harmless(const ixjit::Runtime& runtime, const Trial& trial,
                       const Arrangement& arrangement) {
  constexpr Int most_elements = 1 << 22;
  Stage stage(runtime, trial, arrangement);
  try {
    std::vector<ixjit::TensorType> types;
    for (const Placement& input : arrangement.inputs) types.push_back(input.type());
    for (const ixjit::TensorType& result : runtime.jit(trial.text()).infer(types)) {
      double elements = 1;
      for (const Int extent : result.shape) elements *= double(std::abs(extent));
      if (elements > most_elements) return {};
    }
    run(runtime, runtime.jit(trial.text()), stage.tensors(arrangement.inputs), {}, Route::call);
  } catch (const ixjit::Error& error) {
    if (error.kind() == ixjit::ErrorKind::runtime) return error.what();
  }
  std::vector<Array> none;
  return fetch_outputs(stage, arrangement, false, none);
}

Verdict judge_inference(const ixjit::Runtime& runtime, const Trial& trial, Random& random) {
  std::vector<ixjit::TensorType> types;
  const auto attempt = [&](bool may_be_unknown) -> Verdict {
    try {
      return judge_types(runtime.jit(trial.text()).infer(types), trial, may_be_unknown);
    } catch (const ixjit::Error& error) {
      return fmt::format("infer refuses: {}", error.what());
    }
  };
  for (const Operand& operand : trial.operands) {
    types.push_back({operand.value.dtype, operand.value.shape});
  }
  if (Verdict verdict = attempt(trial.reads_data)) return verdict;

  std::string given;
  for (std::size_t k = 0; k < types.size(); ++k) {
    for (Int& extent : types[k].shape) {
      if (trial.operands[k].extents_may_be_unknown && random.one_in(3)) extent = ixjit::unknown;
    }
    given += " " + to_string(types[k]);
  }
  if (const Verdict verdict = attempt(true)) return fmt::format("given{}, {}", given, *verdict);
  return {};
}

}  // namespace support
