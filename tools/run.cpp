#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <map>

#include "tools/bindings.hpp"
#include "tools/commands.hpp"
#include "tools/files/tensor_files.hpp"
#include "tools/tensor_text.hpp"
#include "tools/workload/survey.hpp"

namespace ixjit::tools {
namespace {

/// The results that go to one file.
struct Destination {
  TensorName name;
  std::vector<Member> members = {};
};

/// A name that promises another format must not get the bytes of a .npy file.
void check_format(const TensorName& output, bool compresses) {
  constexpr std::array other_formats{
      ".pt",      ".pth",     ".ckpt", ".pdparams", ".pkl",  ".pickle", ".gguf",  ".onnx", ".pb",
      ".h5",      ".hdf5",    ".nc",   ".mat",      ".zarr", ".fits",   ".nii",   ".raw",  ".arrow",
      ".feather", ".parquet", ".csv",  ".tsv",      ".txt",  ".json",   ".jsonl", ".xlsx", ".png",
      ".jpg",     ".jpeg",    ".gif",  ".bmp",      ".tif",  ".tiff",   ".webp",  ".ppm",  ".pgm",
      ".exr",     ".wav",     ".zip",  ".tar",      ".gz",   ".bz2",    ".xz",    ".zst"};
  const std::string whole_ending = ending_of(output.path);
  const std::string ending = whole_ending.substr(0, whole_ending.find(':'));
  const auto refuse_it = [&](const std::string& why) {
    throw UsageError(fmt::format("-o {}: {}", output.path, why));
  };
  if (std::ranges::count(other_formats, ending) != 0) {
    refuse_it("ixjit writes .npy files, .npz files and .safetensors files, not " + ending);
  }
  if (output.format() == Format::npy && (output.key || whole_ending.starts_with(".npy:"))) {
    refuse_it("only a .npz or a .safetensors file has keys");
  }
  if (output.key == "") refuse_it("the key after its colon is empty");
  if (compresses && output.format() != Format::npz) refuse_it("--compress is for .npz files");
}

/// A result with no key is called as `numpy.savez` would call it.
std::vector<Destination> destinations_of(std::vector<TensorName> outputs,
                                         const std::vector<Tensor>& tensors) {
  const std::size_t results = tensors.size();
  if (outputs.size() == 1 && outputs[0].format() != Format::npy && !outputs[0].key) {
    outputs.resize(results, TensorName(outputs[0]));
  }
  if (results != outputs.size()) {
    throw UsageError(fmt::format("the expression gives {} result{}, so it needs {} -o, not {}",
                                 results, results == 1 ? "" : "s", results, outputs.size()));
  }
  std::vector<Destination> destinations;
  for (std::size_t at = 0; at < results; ++at) {
    const TensorName& output = outputs[at];
    const std::string key = output.key.value_or(fmt::format("arr_{}", at));
    const auto same = std::ranges::find_if(destinations, [&](const Destination& earlier) {
      return is_same_output(earlier.name.path, output.path);
    });
    if (same == destinations.end()) {
      destinations.push_back({output, {{key, tensors[at]}}});
    } else if (output.format() == Format::npy || output.format() != same->name.format()) {
      throw UsageError(
          fmt::format("-o {} and -o {} are the same file", same->name.path, output.path));
    } else if (std::ranges::count(same->members, key, &Member::key) != 0) {
      throw UsageError(fmt::format("-o {}: two results have the key {}", output.path, key));
    } else {
      same->members.push_back({key, tensors[at]});
    }
  }
  return destinations;
}

/// A tensor that is named twice is read once, as it may come from a pipe.
std::vector<Tensor> read_inputs(const std::vector<Binding>& operands, const Runtime& runtime) {
  std::map<std::string, Tensor> by_name;
  std::vector<Tensor> inputs;
  for (const Binding& operand : operands) {
    const auto [entry, is_new] = by_name.try_emplace(operand.value);
    if (is_new) entry->second = read_tensor(TensorName(operand.value), runtime);
    inputs.push_back(entry->second);
  }
  return inputs;
}

void print_results(const std::vector<Tensor>& results, const Runtime& runtime) {
  const Runtime apart = runtime_apart(runtime.options());  // its kernels are not the user's
  for (const Tensor& result : results) {
    fmt::print("{}{}", &result == results.data() ? "" : "\n", tensor_text(result, apart));
  }
}

}  // namespace

void run_command(const RunRequest& request) {
  const std::vector<TensorName> outputs(request.outputs.begin(), request.outputs.end());
  for (const TensorName& output : outputs) check_format(output, request.compresses);
  const Runtime runtime(request.invocation.runtime);
  const Function function = runtime.jit(request.invocation.expression);
  const std::vector<Binding> operands =
      bind_operands(function, request.invocation.operands, "x=images.npy");

  std::vector<Tensor> results = function(read_inputs(operands, runtime));
  runtime.synchronize();
  if (outputs.empty()) return print_results(results, runtime);

  for (Tensor& result : results) result = on_host(result, runtime);
  std::vector<OutputFile> files;
  for (const auto& [name, members] : destinations_of(outputs, results)) {
    files.push_back(file_with(name, members, request.compresses));
  }
  write_outputs(files);
}

}  // namespace ixjit::tools
