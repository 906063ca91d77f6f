#include "tests/runtime/call/cpu/allocations.hpp"

#include <cstdlib>
#include <new>

// The other forms are not used on the way to a kernel.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (++allocations::count > allocations::last_granted) return nullptr;
  return std::malloc(bytes == 0 ? 1 : bytes);
}
void* operator new(std::size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
