#include "tools/npy.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "tools/npy_header.hpp"
#include "tools/workload/input_file.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// Gives `action()`, and puts the file's name before the message of its Error.
template <class Action>
auto naming_file(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", path, error.what()));
  }
}

void read_magic(InputFile& file) {
  std::string start(npy_magic.size(), '\0');
  start.resize(file.read(start.data(), start.size()));
  if (start.empty()) refuse("{}: it is empty, not a .npy file", file.path());
  if (start.starts_with("PK")) {
    refuse("{}: it is a zip or .npz archive, not a .npy file; unzip it first", file.path());
  }
  if (!npy_magic.starts_with(start)) {
    refuse("{}: it is not a .npy file; numpy.save writes one", file.path());
  }
}

void read_header_bytes(InputFile& file, void* destination, std::size_t bytes) {
  if (file.read(destination, bytes) < bytes) {
    refuse("{}: it is truncated within its header", file.path());
  }
}

NpyHeader read_header(InputFile& file) {
  // Only a structured array needs more than a few hundred bytes, and it gets its own message.
  constexpr std::uint32_t longest_header = 16 << 20;

  read_magic(file);
  std::array<std::uint8_t, 2> format{};
  read_header_bytes(file, format.data(), format.size());
  if (format[0] < 1 || format[0] > 3 || format[1] != 0) {
    refuse("{}: it has format version {}.{}; ixjit reads 1.0, 2.0 and 3.0", file.path(), format[0],
           format[1]);
  }
  std::uint32_t length = 0;
  read_header_bytes(file, &length, format[0] == 1 ? 2 : 4);
  if (length > longest_header) {
    refuse("{}: its header is damaged: it claims a length of {} bytes", file.path(), length);
  }
  std::string text(length, '\0');
  read_header_bytes(file, text.data(), length);
  return naming_file(file.path(), [&] { return parse_npy_header(text); });
}

/// What follows the data is no fault: NumPy appends arrays to one file, and loads the first.
void check_length(const InputFile& file, const TensorType& type,
                  std::optional<std::int64_t> found) {
  if (found && *found < bytes_of(type)) {
    refuse("{}: it is truncated: {} takes {} bytes, but only {} follow the header", file.path(),
           to_string(type), bytes_of(type), *found);
  }
}

void read_data(InputFile& file, const NpyHeader& header, std::span<std::byte> data) {
  check_length(file, header.type, file.read(data.data(), data.size()));
  if (!header.big_endian) return;
  const DType dtype = header.type.dtype;
  const std::int64_t width = size_of(dtype) / (dtype == DType::c64 || dtype == DType::c128 ? 2 : 1);
  for (auto part = data.begin(); part != data.end(); part += width) {
    std::reverse(part, part + width);
  }
}

}  // namespace

TensorType read_npy_type(const std::string& path) {
  InputFile file(path);
  const NpyHeader header = read_header(file);
  check_length(file, header.type, file.remaining());
  return header.type;
}

Tensor read_npy(const std::string& path, const Runtime& runtime) {
  InputFile file(path);
  const NpyHeader header = read_header(file);
  check_length(file, header.type, file.remaining());

  const auto bytes = static_cast<std::size_t>(bytes_of(header.type));
  const Tensor block =
      naming_file(path, [&] { return runtime.allocate({header.type.dtype, header.type.shape}); });
  if (runtime.device() == Device::cpu()) {
    read_data(file, header, {static_cast<std::byte*>(block.data()), bytes});
  } else {
    std::vector<std::byte> staged(bytes);
    read_data(file, header, staged);
    runtime.copy_bytes(block.data(), staged.data(), bytes);
  }
  return {block.data(), header.type, block.device(), block.owner()};
}

std::string npy_preamble(const TensorType& type, const std::string& path) {
  constexpr std::size_t data_alignment = 64;
  constexpr std::size_t before_header = npy_magic.size() + 4;

  std::string header = naming_file(path, [&] { return spell_npy_header(type); });
  header.append(data_alignment - 1 - (before_header + header.size()) % data_alignment, ' ');
  header += '\n';
  // Version 1.0, whose two bytes of length are plenty for any rank.
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header;
}

}  // namespace ixjit::tools
