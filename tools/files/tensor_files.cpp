#include "tools/files/tensor_files.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <functional>

#include "tools/files/npy.hpp"
#include "tools/files/npz.hpp"
#include "tools/files/safetensors.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

bool is_there(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

Format format_in(const FileSource& source) {
  const std::string_view start = source.start();
  if (start.empty()) refuse("{}: it is empty, not a .npy file", source.name());
  if (start.size() == 9 && start[8] == '{' && start[7] == '\0') return Format::safetensors;
  if (npy_magic.starts_with(start.substr(0, npy_magic.size()))) return Format::npy;
  if (start.starts_with("PK")) return Format::npz;

  std::string_view what = "not a .npy file, a .npz file or a .safetensors file";
  if (start.starts_with('\x80')) what = "a pickle, as of paddle.save, which only Python can read";
  if (start.starts_with("\x1f\x8b")) what = "compressed by gzip; pipe it through zcat";
  if (start.starts_with("version h")) what = "a pointer of Git LFS; run git lfs pull";
  refuse("{}: it is {}", source.name(), what);
}

/// Gives `use` the source at the tensor's first byte.
void open_tensor(const TensorName& name, const std::function<void(Source&, const Stored&)>& use) {
  FileSource file(name.path == "-" ? "/dev/stdin" : name.path);
  switch (format_in(file)) {
    case Format::npy:
      if (name.key) refuse("{}: it is a .npy file, which has no keys", name.path);
      return use(file, open_npy(file));
    case Format::safetensors:
      return use(file, open_safetensors(file, name.key));
    case Format::npz:
      if (!file.remaining()) refuse("{}: a .npz file cannot be read from a pipe", file.name());
      return open_npz(file.name(), name.key,
                      [&](Source& member) { use(member, open_npy(member)); });
  }
}

}  // namespace

std::string ending_of(const std::string& path) {
  std::string ending = path.substr(std::min(path.rfind('.'), path.size()));
  std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
  return ending;
}

TensorName::TensorName(const std::string& text) : path(text) {
  if (is_there(text)) return;
  for (std::size_t at = text.find(':'); at != std::string::npos; at = text.find(':', at + 1)) {
    path = text.substr(0, at);
    std::error_code ignored;
    if (format() == Format::npy && path != "-" && !std::filesystem::is_regular_file(path, ignored))
      continue;
    key = text.substr(at + 1);
    return;
  }
  path = text;
}

bool TensorName::is_likely() const {
  return format() != Format::npy || ending_of(path) == ".npy" || is_there(path);
}

Format TensorName::format() const {
  const std::string ending = ending_of(path);
  return ending == ".npz"           ? Format::npz
         : ending == ".safetensors" ? Format::safetensors
                                    : Format::npy;
}

TensorType read_type(const TensorName& name) {
  TensorType type;
  open_tensor(name, [&](const Source& source, const Stored& stored) {
    require_room(source, stored.type);
    type = stored.type;
  });
  return type;
}

Tensor read_tensor(const TensorName& name, const Runtime& runtime) {
  Tensor tensor;
  open_tensor(name, [&](Source& source, const Stored& stored) {
    tensor = read_tensor(source, stored, runtime);
  });
  return tensor;
}

OutputFile file_with(const TensorName& name, std::span<const Member> members, bool compresses) {
  const std::string& path = name.path;
  if (name.format() == Format::npy) {
    OutputFile file{path};
    const Tensor& tensor = members.front().tensor;
    file.parts = {file.keep(npy_preamble(tensor.type(), path)), bytes_in(tensor)};
    return file;
  }
  try {
    std::error_code ignored;
    std::optional<FileSource> old;
    if (std::filesystem::is_regular_file(path, ignored) &&
        !std::filesystem::is_empty(path, ignored)) {
      if (format_in(old.emplace(path)) != name.format()) {
        refuse("{}: it is not of the format that its name promises", path);
      }
    }
    return name.format() == Format::npz ? npz_file(path, members, old.has_value(), compresses)
                                        : safetensors_file(path, members, old ? &*old : nullptr);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}. Nothing was written", error.what()));
  }
}

}  // namespace ixjit::tools
