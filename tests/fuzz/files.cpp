// The targets that read files.

#include <algorithm>
#include <cstring>
#include <ixjit/internal/bundle.hpp>
#include <ixjit/internal/cache.hpp>
#include <variant>

#include "base/tensor_type.hpp"
#include "jit/bundle.hpp"
#include "jit/native/machine.hpp"
#include "jit/native/object.hpp"
#include "jit/wire.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/jit/sandbox.hpp"
#include "tools/files/npy.hpp"
#include "tools/files/tensor_files.hpp"
#include "tools/workload/operands.hpp"

namespace fuzz {
namespace {

using namespace ixjit;

/// Larger operands would find nothing more, and take long to fill.
constexpr std::int64_t most_filled_bytes = 1 << 14;

const sandbox::Folder& scratch_folder() {
  static const sandbox::Folder folder;
  return folder;
}

/// A file in that folder, for as long as this lives.
class ScratchFile {
 public:
  ScratchFile(const std::string& name, const std::string& bytes) : path_(scratch_folder() / name) {
    sandbox::write_file(path_, bytes);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

bool is_small(const tools::OperandSpec& operand) {
  if (has_names(operand.type)) return false;
  const ByteSpan span = byte_span(operand.type);
  return span.end - span.begin <= most_filled_bytes;
}

}  // namespace

void read_tensors(std::string_view input) {
  const ScratchFile file("input", std::string(input));
  tools::TensorName name(file.path());
  if (!input.starts_with(tools::npy_magic)) name.key = "a";
  const Tensor stored = tools::read_tensor(name, dry_runtime());
  expect(stored.type() == tools::read_type(name), "the header alone gives the type");
  const Tensor tensor(stored.data(), {stored.dtype(), stored.shape()});

  // Into a file of its own format, beside whatever else that holds.
  const char* ending = !name.key ? ".npy" : input.starts_with("PK") ? ".npz" : ".safetensors";
  const ScratchFile copy(std::string("copy") + ending, std::string(input));
  tools::TensorName again(copy.path());
  if (name.key) again.key = "b";
  std::string written;
  const tools::OutputFile output =
      tools::file_with(again, {{{"b", tensor}}}, input.size() % 2 == 0);
  for (const std::string_view part : output.parts) written += part;
  sandbox::write_file(copy.path(), written);
  Tensor read;
  expect(!is_refused([&] { read = tools::read_tensor(again, dry_runtime()); }) &&
             read.type() == tensor.type() && tools::bytes_in(read) == tools::bytes_in(tensor),
         "what was read can be written, and reads back");
}

void read_cache_entry(std::string_view input) {
  const Digest checksum = digest_of(input);
  std::string bytes("ixjit\0\r\n", 8);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum).append(input);
  Digest key;
  if (input.size() > sizeof(std::uint64_t)) {
    input.substr(sizeof(std::uint64_t)).copy(reinterpret_cast<char*>(&key), sizeof key);
  }
  expect(std::holds_alternative<EntryFault>(decode_entry(input, key)), "it needs its checksum");

  const ReadEntry entry = decode_entry(bytes, key);
  const auto* kernel = std::get_if<StoredKernel>(&entry);
  expect(kernel == nullptr || encode_entry(*kernel) == bytes, "a kernel has one encoding");

  // As `ixjit cache show` reads it. Its code is disassembled but not loaded: whoever can give an
  // entry its checksum can put any instructions in it.
  const ScratchFile file(to_string(key) + ".ixjit", bytes);
  const CacheEntry shown = Cache({.cache_dir = scratch_folder().path()}).find("");
  expect(kernel != nullptr || !shown.damage.empty() || shown.target.empty(),
         "an entry that does not decode is not shown as a kernel");
}

void read_bundle(std::string_view input) {
  expect(is_refused([&] { decode_bundle(input, "input"); }), "it needs its checksum");
  // Its code is linked but not run.
  is_refused([&] { cpu::map_object(std::string(input)); });

  std::string bytes(bundle_magic);
  append_words(bytes, digest_of(input));
  const ScratchFile file("input.ixb", bytes.append(input));
  source_of_bundle(file.path());
  BundleContents(file.path()).entries();
  for (const BundleTarget& target : decode_bundle(bytes, "input").targets) {
    cpu::decode_machine(target.machine);
  }
}

void read_workloads(std::string_view input) {
  for (const tools::Workload& workload : tools::parse_workloads(input, "input")) {
    is_refused([&] { tools::precompile_workload(dry_runtime(), workload); });
    if (std::ranges::all_of(workload.operands, is_small)) {
      tools::make_call(dry_runtime(), workload);
    }
  }
}

}  // namespace fuzz
