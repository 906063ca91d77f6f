#include <algorithm>
#include <array>
#include <cctype>
#include <fmt/core.h>
#include <map>

#include "tools/bindings.hpp"
#include "tools/commands.hpp"
#include "tools/npy.hpp"
#include "tools/output_files.hpp"
#include "tools/workload/operands.hpp"

namespace ixjit::tools {
namespace {

/// A name that promises another format must not get the bytes of a .npy file.
void check_format(const std::string& output) {
  constexpr std::array other_formats{
      ".npz",  ".safetensors", ".pt",    ".pth",   ".ckpt",    ".pdparams", ".pkl",  ".pickle",
      ".gguf", ".onnx",        ".pb",    ".h5",    ".hdf5",    ".nc",       ".mat",  ".zarr",
      ".fits", ".nii",         ".raw",   ".arrow", ".feather", ".parquet",  ".csv",  ".tsv",
      ".txt",  ".json",        ".jsonl", ".xlsx",  ".png",     ".jpg",      ".jpeg", ".gif",
      ".bmp",  ".tif",         ".tiff",  ".webp",  ".ppm",     ".pgm",      ".exr",  ".wav",
      ".zip",  ".tar",         ".gz",    ".bz2",   ".xz",      ".zst"};
  std::string ending = output.substr(std::min(output.rfind('.'), output.size()));
  for (char& letter : ending)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (std::ranges::find(other_formats, ending) == other_formats.end()) return;
  throw UsageError(fmt::format(
      "-o {}: ixjit writes .npy files, not {}; give it a name that ends in .npy", output, ending));
}

void check_distinct(const std::vector<std::string>& outputs) {
  for (std::size_t second = 0; second < outputs.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      if (!is_same_output(outputs[first], outputs[second])) continue;
      throw UsageError(
          fmt::format("-o {} and -o {} are the same file", outputs[first], outputs[second]));
    }
  }
}

/// A file that is named twice is read once, as it may be a pipe.
std::vector<Tensor> read_inputs(const std::vector<Binding>& operands, const Runtime& runtime) {
  std::map<std::string, Tensor> by_path;
  std::vector<Tensor> inputs;
  for (const Binding& operand : operands) {
    const auto [entry, is_new] = by_path.try_emplace(operand.value);
    if (is_new) {
      entry->second = read_npy(operand.value == "-" ? "/dev/stdin" : operand.value, runtime);
    }
    inputs.push_back(entry->second);
  }
  return inputs;
}

Tensor on_host(const Tensor& result, const Runtime& runtime) {
  if (runtime.device() == Device::cpu()) return result;
  const auto staged = std::make_shared<std::vector<std::byte>>(bytes_of(result.type()));
  runtime.copy_bytes(staged->data(), result.data(), staged->size());
  return {staged->data(), result.type(), Device::cpu(), staged};
}

}  // namespace

void run_command(const RunRequest& request) {
  const std::vector<std::string>& outputs = request.outputs;
  for (const std::string& output : outputs) check_format(output);
  check_distinct(outputs);
  const Runtime runtime(request.invocation.runtime);
  const Function function = runtime.jit(request.invocation.expression);
  const std::vector<Binding> operands =
      bind_operands(function, request.invocation.operands, "x=images.npy");

  std::vector<Tensor> results = function(read_inputs(operands, runtime));
  runtime.synchronize();
  if (results.size() != outputs.size()) {
    throw UsageError(fmt::format("the expression gives {} result{}, so it needs {} -o, not {}",
                                 results.size(), results.size() == 1 ? "" : "s", results.size(),
                                 outputs.size()));
  }

  std::vector<std::string> preambles(results.size());
  std::vector<OutputFile> files;
  for (std::size_t at = 0; at < results.size(); ++at) {
    preambles[at] = npy_preamble(results[at].type(), outputs[at]);
    results[at] = on_host(results[at], runtime);
    const std::string_view data(static_cast<const char*>(results[at].data()),
                                bytes_of(results[at].type()));
    files.push_back({outputs[at], {preambles[at], data}});
  }
  write_outputs(files);
}

}  // namespace ixjit::tools
