#pragma once

// For the files of handlers alone.

#include <cstddef>
#include <cstring>

namespace ixjit::cpu {

template <class T>
T read_register(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class T>
void write_register(std::byte* place, const T& value) {
  std::memcpy(place, &value, sizeof value);
}

}  // namespace ixjit::cpu
