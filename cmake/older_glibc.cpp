// Linked into the wheel's library. This is the one function that Debian's LLVM takes from a glibc
// later than 2.34. It names LLVM's temporary files.

#include <cstdint>
#include <sys/random.h>

extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t bits = 0;
  return getrandom(&bits, sizeof bits, 0) == sizeof bits ? bits : 0;
}
