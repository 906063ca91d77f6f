#include "tools/files/npy.hpp"

#include <array>

#include "tools/files/npy_header.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

void read_header_bytes(Source& file, void* destination, std::size_t bytes) {
  if (file.read(destination, bytes) < bytes) {
    refuse("{}: it is truncated within its header", file.name());
  }
}

}  // namespace

Stored open_npy(Source& file) {
  // Only a structured array needs more than a few hundred bytes, and it gets its own message.
  constexpr std::uint32_t longest_header = 16 << 20;

  std::string start(npy_magic.size(), '\0');
  read_header_bytes(file, start.data(), start.size());
  if (start != npy_magic) refuse("{}: it is not a .npy file; numpy.save writes one", file.name());
  std::array<std::uint8_t, 2> format{};
  read_header_bytes(file, format.data(), format.size());
  if (format[0] < 1 || format[0] > 3 || format[1] != 0) {
    refuse("{}: it has format version {}.{}; ixjit reads 1.0, 2.0 and 3.0", file.name(), format[0],
           format[1]);
  }
  std::uint32_t length = 0;
  read_header_bytes(file, &length, format[0] == 1 ? 2 : 4);
  if (length > longest_header) {
    refuse("{}: its header is damaged: it claims a length of {} bytes", file.name(), length);
  }
  std::string text(length, '\0');
  read_header_bytes(file, text.data(), length);
  return naming(file.name(), [&] { return parse_npy_header(text); });
}

std::string npy_preamble(const TensorType& type, const std::string& path) {
  constexpr std::size_t data_alignment = 64;
  constexpr std::size_t before_header = npy_magic.size() + 4;

  std::string header = naming(path, [&] { return spell_npy_header(type); });
  header.append(data_alignment - 1 - (before_header + header.size()) % data_alignment, ' ');
  header += '\n';
  // Version 1.0, whose two bytes of length are plenty for any rank.
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header;
}

}  // namespace ixjit::tools
