#pragma once

// For the files of handlers alone.

#include <cstddef>
#include <cstring>

#include "codegen/cpu/interpreter/handlers.hpp"

namespace ixjit::cpu {

inline const Opcode* go_on(const Opcode* done, std::byte* frame) {
  return done[1].handler(done + 1, frame);
}

template <class T>
T read_register(const std::byte* place) {
  T value;
  std::memcpy(static_cast<void*>(&value), place, sizeof value);
  return value;
}

template <class T>
void write_register(std::byte* place, const T& value) {
  std::memcpy(place, static_cast<const void*>(&value), sizeof value);
}

}  // namespace ixjit::cpu
