#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace ixjit::tools {

/// A file or pipe, read once from its start. Every error names it.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Gives the number of bytes read, which is less than `bytes` only at the end.
  std::size_t read(void* destination, std::size_t bytes);

  /// False for a pipe, which must be read.
  bool seek_ahead(std::int64_t bytes);

  /// The bytes not yet read. A pipe cannot tell.
  std::optional<std::int64_t> remaining() const;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int descriptor_;
};

}  // namespace ixjit::tools
