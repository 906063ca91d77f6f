#include "tools/workload/input_file.hpp"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

#include "tools/workload/refuse.hpp"

namespace ixjit::tools {

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) refuse("{}: cannot read it: {}", path_, std::strerror(errno));
}

InputFile::~InputFile() { ::close(descriptor_); }

std::size_t InputFile::read(void* destination, std::size_t bytes) {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t count = ::read(descriptor_, static_cast<char*>(destination) + done, bytes - done);
    if (count == 0) break;
    if (count > 0) {
      done += count;
    } else if (errno != EINTR) {
      refuse("{}: cannot read it: {}", path_, std::strerror(errno));
    }
  }
  return done;
}

bool InputFile::seek_ahead(std::int64_t bytes) {
  return remaining() && ::lseek(descriptor_, bytes, SEEK_CUR) >= 0;
}

std::optional<std::int64_t> InputFile::remaining() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size - ::lseek(descriptor_, 0, SEEK_CUR);
}

}  // namespace ixjit::tools
