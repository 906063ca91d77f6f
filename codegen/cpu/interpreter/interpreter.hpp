#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "codegen/cpu/emit/procedure.hpp"
#include "codegen/cpu/interpreter/handlers.hpp"

namespace ixjit::cpu {

/// A Procedure that runs with no compiler. Any number of threads may run it at once.
class InterpretedProcedure {
 public:
  explicit InterpretedProcedure(const Procedure& procedure);
  InterpretedProcedure(InterpretedProcedure&&) = default;
  InterpretedProcedure& operator=(InterpretedProcedure&&) = default;

  /// It allocates nothing.
  void run(const std::array<const void*, Procedure::parameters>& parameters) const;

  std::size_t held_bytes() const;

 private:
  class Assembler;

  std::vector<Opcode> opcodes_;
  std::vector<std::byte> constants_;  ///< how each frame starts
  std::size_t frame_bytes_ = 0;
  std::vector<std::vector<std::uint32_t>> picks_;  ///< which Opcodes point to
  std::vector<std::vector<std::uint8_t>> tables_;  ///< which constants point to
};

}  // namespace ixjit::cpu
