#include "tools/files/source.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "tools/workload/operands.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

void require_bytes(const Source& source, const TensorType& type, std::int64_t found) {
  if (found >= bytes_of(type)) return;
  refuse("{}: it is truncated: {} takes {} bytes, but only {} follow the header", source.name(),
         to_string(type), bytes_of(type), found);
}

void read_data(Source& source, const Stored& stored, std::span<std::byte> data) {
  require_bytes(source, stored.type, source.read(data.data(), data.size()));
  if (!stored.big_endian) return;
  const DType dtype = stored.type.dtype;
  const std::int64_t width = size_of(dtype) / (dtype == DType::c64 || dtype == DType::c128 ? 2 : 1);
  for (auto part = data.begin(); part != data.end(); part += width) {
    std::reverse(part, part + width);
  }
}

}  // namespace

FileSource::FileSource(const std::string& path) : file_(path) {
  constexpr std::size_t telling_bytes = 9;
  start_.resize(telling_bytes);
  start_.resize(file_.read(start_.data(), start_.size()));
}

std::size_t FileSource::read(void* destination, std::size_t bytes) {
  auto* letters = static_cast<char*>(destination);
  const std::size_t known = bytes == 0 ? 0 : start_.copy(letters, bytes, start_read_);
  start_read_ += known;
  return known + file_.read(letters + known, bytes - known);
}

std::optional<std::int64_t> FileSource::remaining() const {
  const std::optional<std::int64_t> unread = file_.remaining();
  if (!unread) return std::nullopt;
  return *unread + std::ssize(start_) - static_cast<std::int64_t>(start_read_);
}

void FileSource::skip(std::int64_t bytes) {
  if (start_read_ == start_.size() && file_.seek_ahead(bytes)) return;
  std::vector<std::byte> dropped(1 << 16);
  for (std::size_t count = 1; bytes > 0 && count > 0; bytes -= static_cast<std::int64_t>(count)) {
    count = read(dropped.data(), std::min(bytes, std::ssize(dropped)));
  }
}

void require_room(const Source& source, const TensorType& type) {
  if (const auto remaining = source.remaining()) require_bytes(source, type, *remaining);
}

Tensor read_tensor(Source& source, const Stored& stored, const Runtime& runtime) {
  const TensorType& type = stored.type;
  require_room(source, type);
  const auto bytes = static_cast<std::size_t>(bytes_of(type));
  const Tensor block =
      naming(source.name(), [&] { return runtime.allocate({type.dtype, type.shape}); });
  if (runtime.device() == Device::cpu()) {
    read_data(source, stored, {static_cast<std::byte*>(block.data()), bytes});
  } else {
    std::vector<std::byte> staged(bytes);
    read_data(source, stored, staged);
    runtime.copy_bytes(block.data(), staged.data(), bytes);
  }
  return {block.data(), type, block.device(), block.owner()};
}

std::string printable(std::string_view text) {
  constexpr std::size_t longest = 120;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 127; }, '?');
  return text.size() > longest ? shown + "..." : shown;
}

}  // namespace ixjit::tools
