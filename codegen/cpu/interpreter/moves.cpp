// The handlers that move bytes, and those that jump.

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/interpreter/frame.hpp"
#include "codegen/cpu/interpreter/handlers.hpp"

namespace ixjit::cpu {
namespace {

/// Only the Opcode knows how many.
constexpr std::size_t any_bytes = 0;

std::byte* address_in(const Opcode* opcode, const std::byte* frame) {
  const auto start = read_register<std::int64_t>(frame + opcode->a);
  const auto steps = read_register<std::int64_t>(frame + opcode->b);
  return std::bit_cast<std::byte*>(
      wrapping_add(wrapping_add(start, opcode->offset), wrapping_multiply(steps, opcode->scale)));
}

template <std::size_t bytes>
const Opcode* copied(const Opcode* opcode, std::byte* frame, std::byte* to, const std::byte* from) {
  std::memcpy(to, from, bytes == any_bytes ? static_cast<std::size_t>(opcode->count) : bytes);
  return go_on(opcode, frame);
}

template <std::size_t bytes>
struct Moves {
  static const Opcode* load(const Opcode* opcode, std::byte* frame) {
    return copied<bytes>(opcode, frame, frame + opcode->to, address_in(opcode, frame));
  }

  static const Opcode* store(const Opcode* opcode, std::byte* frame) {
    return copied<bytes>(opcode, frame, address_in(opcode, frame), frame + opcode->c);
  }

  static const Opcode* move(const Opcode* opcode, std::byte* frame) {
    return copied<bytes>(opcode, frame, frame + opcode->to, frame + opcode->a);
  }

  static const Opcode* choose(const Opcode* opcode, std::byte* frame) {
    const std::array<std::uint32_t, 2> places{opcode->c, opcode->b};
    const std::size_t flag = read_register<std::uint8_t>(frame + opcode->a) & 1U;
    return copied<bytes>(opcode, frame, frame + opcode->to, frame + places[flag]);
  }

  template <class Index>
  static const Opcode* extract(const Opcode* opcode, std::byte* frame) {
    const auto lane = std::min<std::uint64_t>(read_register<Index>(frame + opcode->b),
                                              static_cast<std::uint64_t>(opcode->count - 1));
    return copied<bytes>(opcode, frame, frame + opcode->to, frame + opcode->a + lane * bytes);
  }

  static const Opcode* pick(const Opcode* opcode, std::byte* frame) {
    const auto* place = static_cast<const std::uint32_t*>(opcode->data);
    std::byte* to = frame + opcode->to;
    for (const auto* end = place + opcode->count; place != end; ++place, to += bytes) {
      std::memcpy(to, frame + *place, bytes);
    }
    return go_on(opcode, frame);
  }

  static const Opcode* splat(const Opcode* opcode, std::byte* frame) {
    std::array<std::array<std::byte, bytes>, lanes_at_once> lanes;
    lanes.fill(read_register<std::array<std::byte, bytes>>(frame + opcode->a));
    std::byte* to = frame + opcode->to;
    for (int left = opcode->count; left > 0; left -= lanes_at_once, to += sizeof lanes) {
      write_register(to, lanes);
    }
    return go_on(opcode, frame);
  }
};

/// What `choose` takes from the Moves of that many bytes. Those after `most` are all alike.
template <std::size_t most, class Choose>
Handler by_bytes(std::int64_t bytes, Choose choose) {
  if constexpr (most == 1) {
    return choose(Moves<1>{});
  } else {
    return std::cmp_equal(bytes, most) ? choose(Moves<most>{}) : by_bytes<most / 2>(bytes, choose);
  }
}

template <class Choose>
Handler by_any_bytes(std::int64_t bytes, Choose choose) {
  constexpr std::int64_t most = 128;
  const bool is_usual = bytes <= most && std::has_single_bit(static_cast<std::uint64_t>(bytes));
  return is_usual ? by_bytes<most>(bytes, choose) : choose(Moves<any_bytes>{});
}

template <bool when, bool compares>
const Opcode* branch(const Opcode* opcode, std::byte* frame) {
  const bool holds = compares ? read_register<std::int64_t>(frame + opcode->a) <
                                    read_register<std::int64_t>(frame + opcode->b)
                              : frame[opcode->a] != std::byte{0};
  // As a branch, so that the next Opcode need not wait for this one's operands.
  if (holds == when) [[likely]] {
    asm volatile("");
    return opcode + opcode->count;
  }
  return go_on(opcode, frame);
}

}  // namespace

Handler load_handler(std::int64_t bytes) {
  return by_any_bytes(bytes, []<class M>(M) -> Handler { return M::load; });
}

Handler store_handler(std::int64_t bytes) {
  return by_any_bytes(bytes, []<class M>(M) -> Handler { return M::store; });
}

Handler move_handler(std::int64_t bytes) {
  return by_any_bytes(bytes, []<class M>(M) -> Handler { return M::move; });
}

Handler choice_handler(std::int64_t bytes) {
  return by_any_bytes(bytes, []<class M>(M) -> Handler { return M::choose; });
}

Handler extract_handler(std::int64_t lane_bytes, DType index) {
  return by_bytes<8>(lane_bytes, [index]<class M>(M) -> Handler {
    // No vector has more lanes than the lowest byte can number.
    if (size_of(index) < 8) return M::template extract<std::uint8_t>;
    return M::template extract<std::uint64_t>;
  });
}

Handler pick_handler(std::int64_t bytes) {
  return by_bytes<64>(bytes, []<class M>(M) -> Handler { return M::pick; });
}

Handler splat_handler(std::int64_t lane_bytes) {
  return by_bytes<8>(lane_bytes, []<class M>(M) -> Handler { return M::splat; });
}

Handler branch_handler(bool when, bool compares) {
  if (when) return compares ? branch<true, true> : branch<true, false>;
  return compares ? branch<false, true> : branch<false, false>;
}

const Opcode* jump(const Opcode* opcode, std::byte* /*frame*/) { return opcode + opcode->count; }

const Opcode* stop(const Opcode* /*opcode*/, std::byte* /*frame*/) { return nullptr; }

const Opcode* prefetch_line(const Opcode* opcode, std::byte* frame) {
  __builtin_prefetch(address_in(opcode, frame));
  return go_on(opcode, frame);
}

const Opcode* copy_memory(const Opcode* opcode, std::byte* frame) {
  if (const auto bytes = read_register<std::size_t>(frame + opcode->c); bytes != 0) {
    std::memmove(read_register<void*>(frame + opcode->a), read_register<void*>(frame + opcode->b),
                 bytes);
  }
  return go_on(opcode, frame);
}

const Opcode* take_address(const Opcode* opcode, std::byte* frame) {
  write_register(frame + opcode->to, frame + opcode->a);
  return go_on(opcode, frame);
}

}  // namespace ixjit::cpu
