#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/cuda/emit/launch.hpp"
#include "jit/cuda/driver.hpp"
#include "runtime/back_end.hpp"

namespace ixjit::cuda {

/// The Sizes that a plan's launches find in `Frame::numbers`.
class WantedNumbers {
 public:
  /// Its place among them. Empty if it is fixed.
  std::optional<std::uint32_t> place_of(Size size);

  std::vector<Size> take() && { return std::move(sizes_); }

 private:
  std::vector<Size> sizes_;
  std::map<std::pair<std::int64_t, bool>, std::uint32_t> places_;
};

/// A Launch with all that is fixed filled in. It needs no Tape.
class PreparedLaunch {
 public:
  PreparedLaunch(const Launch& launch, WantedNumbers& wanted);

  bool checks() const { return checks_; }

  /// Puts it on `stream`, unless its grid is empty in this call.
  void enqueue(const Driver& driver, FunctionHandle function, Run run, const Frame& frame,
               const void* constants, StreamHandle stream) const;

  /// Outside itself.
  std::size_t held_bytes() const;

 private:
  /// The first words say how to launch. The kernel's table follows them.
  enum Word : std::uint8_t { blocks, rounds, cleared, cleared_bytes, table };

  /// A word that takes one of the Frame's numbers.
  struct Varying {
    std::uint32_t word;
    std::uint32_t number;
  };

  /// A word with an offset, to which the address of an operand or block is added.
  struct Based {
    std::uint32_t word;
    Space space;
    std::uint32_t index;
  };

  void append(Size number, WantedNumbers& wanted);
  void append(const Pointer& pointer, WantedNumbers& wanted);

  std::vector<std::uint64_t> words_;  ///< as far as the last row that is used
  std::vector<Varying> varying_;
  std::vector<Based> based_;
  std::size_t unused_words_ = 0;
  bool checks_;
};

/// Zeroes whole 4-byte words, in order with `stream`.
void clear(const Driver& driver, DeviceAddress address, std::size_t bytes, StreamHandle stream);

}  // namespace ixjit::cuda
