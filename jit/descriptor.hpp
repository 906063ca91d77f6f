#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ixjit {

/// An open file or folder, or the failure to open one.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

  /// Fewer if the file ends, or reading fails.
  std::string read(std::size_t bytes) const;
  /// Whether all were written.
  bool write(std::string_view bytes) const;

 private:
  int number_;
};

/// What `errno` says.
std::string last_error();

/// Why the code in a file or folder may be someone else's. Empty if it cannot be.
std::string why_untrusted(const Descriptor& file);

}  // namespace ixjit
