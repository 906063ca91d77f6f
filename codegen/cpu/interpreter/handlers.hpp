#pragma once

// What the interpreter can do in one step. Its registers are places in a frame of bytes, in which
// a `boolean` lane takes one.

#include <cstddef>
#include <cstdint>

#include "codegen/cpu/emit/procedure.hpp"

namespace ixjit::cpu {

struct Opcode;

/// It ends in a call of the next, which an optimising build makes a jump. Only one that jumps
/// returns: with where to, or with null at the end.
using Handler = const Opcode* (*)(const Opcode* opcode, std::byte* frame);

struct Opcode {
  Handler handler = nullptr;
  std::uint32_t to = 0;
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::int32_t count = 0;      ///< of lanes, bytes or picks; or how far a jump goes
  const void* data = nullptr;  ///< the places that picks come from
  std::int64_t scale = 1;
  std::int64_t offset = 0;
};

/// A vector's register has room for a multiple of this many lanes, and all may be written.
inline constexpr int lanes_at_once = 16;

/// Handlers may read so far past a register.
inline constexpr std::size_t most_overread_bytes = lanes_at_once * sizeof(std::uint64_t);

/// For an Action that computes `count` lanes from those of its operands. A `bit_mask` and an `any`
/// read so many.
Handler lanewise_handler(const Action& action);

// An address is `a + b * scale + offset`, and the value that is stored is `c`. `count` is the
// bytes.
Handler load_handler(std::int64_t bytes);
Handler store_handler(std::int64_t bytes);
Handler move_handler(std::int64_t bytes);
/// `b` if the scalar `a` is true, else `c`.
Handler choice_handler(std::int64_t bytes);
/// Lane `b` of the `count` in `a`.
Handler extract_handler(std::int64_t lane_bytes, DType index);
/// Each pick takes so many bytes: a power of two up to 64.
Handler pick_handler(std::int64_t bytes);
Handler splat_handler(std::int64_t lane_bytes);

/// It jumps if its condition is `when`. That is `a`, or the comparison `a < b` of two i64.
Handler branch_handler(bool when, bool compares);

const Opcode* jump(const Opcode* opcode, std::byte* frame);
const Opcode* stop(const Opcode* opcode, std::byte* frame);
const Opcode* prefetch_line(const Opcode* opcode, std::byte* frame);
const Opcode* copy_memory(const Opcode* opcode, std::byte* frame);
/// Of the place `a` in the frame.
const Opcode* take_address(const Opcode* opcode, std::byte* frame);

}  // namespace ixjit::cpu
