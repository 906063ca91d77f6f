#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/runtime.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "tools/workload/input_file.hpp"

namespace ixjit::tools {

/// Bytes that are read once, in order: a file, a pipe, or a member of an archive.
class Source {
 public:
  virtual ~Source() = default;

  /// Gives the number of bytes read, which is less than `bytes` only at the end.
  virtual std::size_t read(void* destination, std::size_t bytes) = 0;

  /// The bytes not yet read. A pipe cannot tell.
  virtual std::optional<std::int64_t> remaining() const = 0;

  /// For messages.
  virtual const std::string& name() const = 0;
};

/// A file or pipe whose first bytes are known before it is read.
class FileSource final : public Source {
 public:
  explicit FileSource(const std::string& path);

  std::string_view start() const { return start_; }

  std::size_t read(void* destination, std::size_t bytes) override;
  std::optional<std::int64_t> remaining() const override;
  const std::string& name() const override { return file_.path(); }

  /// Past the end, it stops there.
  void skip(std::int64_t bytes);

 private:
  InputFile file_;
  std::string start_;
  std::size_t start_read_ = 0;
};

/// How a tensor lies in a Source, from the next byte on.
struct Stored {
  TensorType type;  ///< Fortran order is in its strides
  bool big_endian = false;
};

/// Refuses a Source that is known to hold less. What follows the tensor is no fault.
void require_room(const Source& source, const TensorType& type);

/// On the runtime's device, in this machine's byte order.
Tensor read_tensor(Source& source, const Stored& stored, const Runtime& runtime);

/// With a `?` for each control character, and cut short, so that a message may quote it.
std::string printable(std::string_view text);

}  // namespace ixjit::tools
