#include "jit/descriptor.hpp"

#include <algorithm>
#include <cerrno>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace ixjit {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string Descriptor::read(std::size_t bytes) const {
  std::string data(bytes, '\0');
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t count = ::read(number_, &data[done], bytes - done);
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  data.resize(done);
  return data;
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return bytes.empty();
}

std::string last_error() { return std::generic_category().message(errno); }

std::string why_untrusted(const Descriptor& file) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return "cannot be opened: " + last_error();
  if (status.st_uid != geteuid() && status.st_uid != 0) return "belongs to another user";
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return "can be written by others (chmod go-w)";
  return {};
}

}  // namespace ixjit
