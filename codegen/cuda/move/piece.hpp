#pragma once

// The schedules of a Move. Each piece gets blocks of its own.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "codegen/cuda/emit/box.hpp"
#include "codegen/cuda/emit/tile.hpp"

namespace ixjit::cuda {

/// Statements that one thread runs together, as one Code.
struct Body {
  struct Store {
    Ref value;
    Ref place;  ///< none if the value is there for its checks
  };

  Code code;
  std::vector<Store> stores;
  Extents extents;
  /// The first ones are spread over threads. Each unrolls the rest, whose extents are fixed.
  std::size_t shared_loops = 0;
};

/// Consecutive threads take consecutive tiles of the innermost shared loop, several each. What
/// fills no block goes a step a thread; with no full block, that is the general schedule.
struct Runs {
  enum class Pattern : std::uint8_t {
    general,
    runs,
    packed_rows,
    looked_up_rows,
    looked_up_elements
  };

  Pattern pattern = Pattern::general;
  Tile tile;
  std::vector<Body::Store> stores;
  Box box;
  std::int64_t in_flight = 1;  ///< tiles a thread
  Number full_blocks = 0;

  std::int64_t lanes() const { return tile.steps[box.rank() - 1]; }
  Size blocks() const;
  std::string_view name() const;
  std::string to_string() const;
  bool checks() const { return tile.checks(); }
  void describe(Spec& spec);
  void emit(Source& source) const;
};

/// A thread's steps, where each stores less than a word. They take a register each.
inline constexpr std::int64_t narrow_steps_in_flight = 16;

/// Narrow elements whose runs in the destination start at any address, or end anywhere. A thread
/// loads the elements of a word of the destination one by one, and stores them together.
struct OddRuns {
  Tile tile;
  Body::Store store;
  Box words;          ///< the loops outside a run, then as many words as a run may touch
  Box run;            ///< the loops along which the destination is dense
  bool may_be_short;  ///< of a word: the run's length varies

  std::int64_t lanes() const;
  Size blocks() const;
  static std::string_view name() { return "odd runs"; }
  std::string to_string() const;
  bool checks() const { return tile.checks(); }
  void describe(Spec& spec);
  void emit(Source& source) const;
};

/// A block reads a tile along the source's fast loop and writes it along the destination's, through
/// padded shared memory. A cell of the tile is an element, or a short row such as a pixel.
struct Transposition {
  /// One of those two loops, with the code that runs along it.
  struct Side {
    std::size_t loop;
    Number extent;
    std::int64_t length;  ///< of the tile
    Tile tile;
    Ref root;                ///< the value that is read, or the place that is written
    bool row_first = false;  ///< a cell's elements lie together here, so threads take them in turn
  };

  Side read;
  Side write;
  Box tiles;
  std::size_t row_loop = 0;
  std::int64_t row_length = 1;

  Size blocks() const { return tiles.steps(); }
  static std::string_view name() { return "transpose"; }
  std::string to_string() const;
  bool checks() const { return read.tile.checks(); }
  /// Of the shared array `staging`, which the kernel declares once for all its pieces.
  std::int64_t staging_bytes() const;
  void describe(Spec& spec);
  void emit(Source& source) const;
};

/// Its `emit` writes the work of the block that the variable `block` names.
using Piece = std::variant<Runs, OddRuns, Transposition>;

std::vector<Piece> choose_pieces(const Move& move, Premises& premises);

Runs choose_runs(const Body& body, Premises& premises);

/// Nothing, unless `runs`, the plain schedule of `body`, stores narrow elements one by one.
std::optional<OddRuns> choose_odd_runs(const Body& body, const Runs& runs, Premises& premises);

/// A shorter side would not fill the sectors that a transposed tile is there to fill.
inline constexpr std::int64_t shortest_transposed_side = 8;

/// Nothing, if source and destination agree on their fast loop, or those are too short for a block.
std::optional<Transposition> choose_transposition(const Body& body, Premises& premises);

/// The loop, other than `ignored`, along which most of the bytes that are read lie together, if
/// that is not `written`.
std::optional<std::size_t> source_fast_loop(const Body& body, std::size_t written,
                                            std::optional<std::size_t> ignored = {});

}  // namespace ixjit::cuda
