#pragma once

// How the CPU runs one Nest: a LoopSchedule for each of its loops.

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/cpu/emit/routine.hpp"

namespace ixjit::cpu {

// Statements are numbered from 0 within the loop in question, in `for_each_statement` order.

/// Whole vectors of the destination at a time. A long run has rows of one element; short rows and
/// interleaves are tiles, whose inner loops become constant shuffles.
struct Vectors {
  /// One element of a row.
  struct Slot {
    std::size_t statement;
    std::vector<std::int64_t> steps;  ///< of its inner loops
  };
  /// What one step writes to one dense destination, in the order of addresses.
  using Row = std::vector<Slot>;

  std::vector<Row> rows;
  int lanes = 1;
  int steps = 1;             ///< taken at once: enough to fill whole vectors in every row
  bool long_enough = false;  ///< the loop never has fewer than `steps`
  bool any_length = false;   ///< or else, it may have any number
  bool by_memcpy = false;    ///< a long run of one load, which is left to the C library

  bool is_tile() const;
};

// A flag that is a Number can be passed, so that shapes which keep flipping it share one kernel.

/// A block of a Transposition is put together on the stack, and written from there.
struct TranspositionBuffer {
  Number pitch = {};       ///< or 0, in a call whose blocks would not fit
  Number is_one_run = {};  ///< its rows follow each other in the destination too
  bool streams = false;
  Number prefetches = {};
  Number next_block = {};  ///< the bytes from this block's source to the next one's
};

/// Register tiles over this loop, which runs along the source, and the one inside it, which runs
/// along the destination. A side that is short has minor loops too, which come after those two.
struct Transposition {
  int side = 1;    ///< the source's elements in 16 bytes
  int across = 1;  ///< those that a tile takes: as many, unless the source's runs are shorter
  int lanes = 1;   ///< the destination's elements that it takes
  std::size_t minor_across = 0;   ///< the first minor loops are the source's
  bool looks_up_columns = false;  ///< an index says where the source has each of them
  bool any_length = false;        ///< a block may be smaller than the tile
  Number columns_first = {};      ///< the inner loop walks the source, as it does with a buffer
  std::optional<TranspositionBuffer> buffer = {};

  /// The loop that steps through the source's elements, if this one is at `depth`.
  std::size_t fastest_across(std::size_t depth) const {
    return minor_across == 0 ? depth : depth + 1 + minor_across;
  }
};

/// Results are built in a small buffer, and leave it as whole lines that pass the caches by.
struct Streaming {
  struct Stream {
    std::size_t first;  ///< the statement that writes its lowest address
    std::vector<std::size_t> statements;
  };

  std::vector<Stream> streams;
  Number steps;             ///< to a buffer
  bool any_length = false;  ///< a range may be too short to gain, and is then stored as usual
};

/// The most that `Streaming::steps` write to one stream. A few such buffers fit in any L1 cache.
inline constexpr std::int64_t streaming_chunk_bytes = 2048;

/// At each step, asks for the lines that a load will read some steps later.
struct Prefetch {
  enum class Kind : std::uint8_t {
    burst,   ///< asks for `bytes` at once
    aim,     ///< only works out where a long row starts, for the loop over that row to `follow`
    follow,  ///< asks for `bytes` of that row, `offset` further on at each step
  };

  Kind kind = Kind::burst;
  std::size_t statement = 0;
  Ref load = no_ref;
  std::optional<Number> steps_ahead =
      {};  ///< if the address is looked up; else `offset` says it all
  Number offset = {};
  Number bytes = {};
  bool last_byte = false;  ///< rows are apart, so one may end in a line of its own
};

struct LoopSchedule {
  /// How much of the loop one task takes.
  enum class Share : std::uint8_t { whole, block, one_step };

  Share share = Share::whole;
  std::optional<Vectors> vectors = {};
  std::optional<Transposition> transposition = {};
  std::optional<Streaming> streaming = {};
  std::vector<Prefetch> prefetches = {};
  bool reads_task_buffer = false;  ///< which holds only this task's steps
  std::vector<LoopSchedule> inner = {};

  /// With neither method, a loop takes one step at a time: the general schedule.
  bool is_serial() const { return !vectors && !transposition; }
};

class MoveRoutine final : public Routine {
 public:
  void describe(Spec& spec) override;
  void emit(RoutineBuilder& b) const override;
  std::vector<std::string_view> techniques() const override;
  std::string to_string() const override;

  Nest nest;
  LoopSchedule schedule;
};

}  // namespace ixjit::cpu
