#pragma once

// Tensors in .npy, .npz and .safetensors files. Every error names the file and the cause.

#include <cstdint>
#include <ixjit/runtime.hpp>
#include <optional>
#include <span>
#include <string>

#include "tools/files/archive.hpp"
#include "tools/files/output_files.hpp"

namespace ixjit::tools {

enum class Format : std::uint8_t { npy, npz, safetensors };

/// `FILE` or `FILE:KEY`.
struct TensorName {
  /// The name of a file that exists has no key, whatever it holds.
  explicit TensorName(const std::string& text);

  /// Whether the text is meant as one: its file exists, or has one of the three endings.
  bool is_likely() const;

  /// By its ending. What is read is judged by its contents instead.
  Format format() const;

  std::string path;  ///< `-` is standard input or output
  std::optional<std::string> key;
};

/// In lower case, with its dot; empty if it has none.
std::string ending_of(const std::string& path);

/// It reads only headers.
TensorType read_type(const TensorName& name);

/// On the runtime's device, in this machine's byte order.
Tensor read_tensor(const TensorName& name, const Runtime& runtime);

/// What `name` is to hold: its one member if it is a .npy file, and else all of them, with the
/// other tensors that it has now. A file that is there and cannot be kept whole is refused.
OutputFile file_with(const TensorName& name, std::span<const Member> members, bool compresses);

}  // namespace ixjit::tools
