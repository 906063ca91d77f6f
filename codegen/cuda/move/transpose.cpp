#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cuda/emit/evaluation.hpp"
#include "codegen/cuda/emit/launch.hpp"
#include "codegen/cuda/move/piece.hpp"
#include "codegen/ir/analysis.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cuda {
namespace {

/// Elements of up to 4 bytes go in tiles of 64 by 64, wider ones and rows in 32 by 32: 16 KiB, or
/// at most 32, so that even a Turing multiprocessor holds several blocks.
constexpr std::int64_t narrow_tile_side = 64;
constexpr std::int64_t wide_tile_side = 32;
/// Of shared memory, and of the words that narrower elements are moved in.
constexpr std::int64_t bank_bytes = 4;
constexpr std::int64_t smallest_tile = block_threads * bank_bytes;
/// A block's passes over it are unrolled, so their code grows with the elements of a cell.
constexpr std::int64_t longest_cell = 16;

/// The loops of a tile.
struct Crossing {
  std::size_t read;
  std::size_t write;
  std::optional<std::size_t> row = {};
};

/// One that varies is the farthest.
std::int64_t distance_of(Size stride) {
  return stride.varies() ? std::numeric_limits<std::int64_t>::max() : std::abs(stride.hint());
}

/// The loop along which one load's elements lie together, as `source_fast_loop` means it.
std::optional<std::size_t> fast_loop_of(const std::vector<Number>& strides, std::int64_t size,
                                        std::size_t written, std::optional<std::size_t> ignored) {
  const auto distance = [&](std::size_t loop) { return distance_of(strides[loop]); };
  std::optional<std::size_t> nearest;
  for (std::size_t loop = strides.size(); loop-- > 0;) {
    if (loop == ignored || distance(loop) == 0) continue;
    if (!nearest || distance(loop) < distance(*nearest)) nearest = loop;
  }
  if (!nearest || distance(*nearest) == size) return nearest;
  if (distance(*nearest) < sector_bytes && distance(written) >= sector_bytes) return nearest;
  return distance(written) != 0 && distance(written) < sector_bytes ? std::optional(written)
                                                                    : std::nullopt;
}

/// A fast loop that fills no sector becomes the row of a cell, and the next one takes its place.
std::optional<Crossing> find_crossing(const Body& body, std::int64_t size) {
  const std::size_t innermost = body.extents.size() - 1;
  const auto is_long = [&](std::size_t loop) {
    return !is_below(body.extents[loop], shortest_transposed_side);
  };
  const std::optional<std::size_t> across = source_fast_loop(body, innermost);
  if (across && is_long(*across) && is_long(innermost)) return Crossing{*across, innermost};

  const std::size_t row = across && is_long(innermost) ? *across : innermost;
  if (innermost < 2 || !is_below(body.extents[row], longest_cell + 1) ||
      body.extents[row].hint() * size >= sector_bytes) {
    return std::nullopt;
  }
  const std::size_t write = row == innermost ? innermost - 1 : innermost;
  const std::optional<std::size_t> read = source_fast_loop(body, write, row);
  if (!read || !is_long(*read) || !is_long(write)) return std::nullopt;
  return Crossing{*read, write, row};
}

/// In elements. With rows an odd number of banks apart, or a cell, a column lies in all the banks.
std::int64_t pitch_of(const Transposition& tiled) {
  const std::int64_t size = size_of(tiled.read.tile.code[tiled.read.root].dtype);
  return tiled.read.length * tiled.row_length + std::max(bank_bytes / size, tiled.row_length);
}

std::int64_t side_for(Size extent, std::int64_t longest) {
  const std::int64_t needed = is_below(extent, longest) ? extent.hint() : longest;
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(needed));
}

Transposition::Side make_side(const Body& body, Ref root, std::size_t loop, std::int64_t length,
                              std::optional<std::size_t> row, Premises& premises) {
  Code code = needed_by(body.code, {&root, 1});
  std::int64_t lanes = 1;
  bool row_first = false;
  for (const Instruction& load : code) {
    if (load.op != Op::load) continue;
    lanes = std::max(lanes, bank_bytes / size_of(load.dtype));
    const std::vector<Number>& strides = address_of(code, load).strides;
    if (row && !strides[*row].is(0)) {
      row_first |= distance_of(strides[*row]) < distance_of(strides[loop]);
    }
  }
  const std::size_t fastest = row && row_first ? *row : loop;
  std::vector<std::int64_t> steps(body.extents.size(), 1);
  if (exact_quotient(body.extents[fastest], lanes)) steps[fastest] = lanes;
  return {
      loop,   body.extents[loop],
      length, Tile(std::move(code), body.extents, std::move(steps), body.extents.size(), premises),
      root,   row_first};
}

/// Calls `visit(evaluation, elements)` for each run of lanes of the tile, with a warp laid along
/// `fast`. `elements` are the run's in shared memory.
template <class Visit>
void for_each_run(Source& source, const Transposition& tiled, const Coordinates& corner,
                  const Transposition::Side& fast, const Transposition::Side& slow,
                  const Visit& visit) {
  const std::int64_t row = tiled.row_length;
  const std::int64_t lanes = fast.tile.steps[fast.row_first ? tiled.row_loop : fast.loop];
  source.unrolled("k", fast.length * slow.length * row / (block_threads * lanes), [&] {
    source.line("const u32 n = (k * {} + threadIdx.x) * {}, y = n / {};", block_threads, lanes,
                fast.length * row);
    if (fast.row_first) {
      source.line("const u32 r = n % {0}, x = n / {0} % {1};", row, fast.length);
    } else {
      source.line("const u32 x = n % {1}, r = n / {1} % {0};", row, fast.length);
    }
    Coordinates at = corner;
    if (row > 1) at[tiled.row_loop] = "r";
    const auto inside = [&](const Transposition::Side& side, std::string_view offset) {
      at[side.loop] = source.let("auto", fmt::format("{} + {}", corner[side.loop], offset));
      return fmt::format("{} < {}", at[side.loop], text_of(side.extent));
    };
    const Text inside_fast = inside(fast, "x");
    source.when(inside_fast + " && " + inside(slow, "y"), [&] {
      std::vector<Text> elements;
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        const Text x = fast.row_first ? "x" : fmt::format("(x + {})", lane);
        const Text r = fast.row_first ? fmt::format("r + {}", lane) : "r";
        elements.push_back(&fast == &tiled.read ? fmt::format("tile[y][{} * {} + {}]", x, row, r)
                                                : fmt::format("tile[{}][y * {} + {}]", x, row, r));
      }
      Evaluation evaluation(source, fast.tile, {at});
      visit(evaluation, elements);
    });
  });
}

}  // namespace

std::optional<std::size_t> source_fast_loop(const Body& body, std::size_t written,
                                            std::optional<std::size_t> ignored) {
  const Body::Store& store = body.stores.front();
  if (body.stores.size() != 1 || store.place == no_ref) return std::nullopt;
  const std::vector<LoopSet> needs = dependencies(body.code);
  std::vector<std::int64_t> bytes(body.extents.size());
  for (Ref ref = 0; ref < store.place; ++ref) {
    const Instruction& load = body.code[ref];
    // An index that only the written loop walks is read once, and then hits the cache.
    const bool walks_both =
        (needs[ref] & loop_bit(written)) != 0 && needs[ref] != loop_bit(written);
    if (load.op != Op::load || !walks_both) continue;
    const std::int64_t size = size_of(load.dtype);
    const auto loop = fast_loop_of(address_of(body.code, load).strides, size, written, ignored);
    if (loop) bytes[*loop] += size;
  }
  const auto most = static_cast<std::size_t>(std::ranges::max_element(bytes) - bytes.begin());
  if (bytes[most] == 0 || most == written) return std::nullopt;
  return most;
}

std::optional<Transposition> choose_transposition(const Body& body, Premises& premises) {
  const auto [value, place] = body.stores.front();
  const std::int64_t size = size_of(body.code[value].dtype);
  const std::optional<Crossing> crossing = find_crossing(body, size);
  if (!crossing) return std::nullopt;

  const auto [read_loop, write_loop, row] = *crossing;
  const std::int64_t side = size <= bank_bytes && !row ? narrow_tile_side : wide_tile_side;
  const std::int64_t written =
      side_for(body.extents[write_loop], side * side / side_for(body.extents[read_loop], side));
  const std::int64_t read = side_for(body.extents[read_loop], side * side / written);
  if (read * written < smallest_tile) return std::nullopt;

  Extents tiles = body.extents;
  tiles[read_loop] = ceil_div(tiles[read_loop], read);
  tiles[write_loop] = ceil_div(tiles[write_loop], written);
  const std::int64_t row_length = row ? std::exchange(tiles[*row], 1).hint() : 1;
  return Transposition{make_side(body, value, read_loop, read, row, premises),
                       make_side(body, place, write_loop, written, row, premises),
                       Box(tiles, premises.narrowing), row.value_or(0), row_length};
}

std::string Transposition::to_string() const {
  return fmt::format("{} over {} tiles of {}x{}{} in shared memory", name(), tiles.to_string(),
                     read.length, write.length,
                     row_length > 1 ? fmt::format(" rows of {}", row_length) : "");
}

void Transposition::describe(Spec& spec) {
  for (Side* side : {&read, &write}) {
    spec.fix(side->loop, side->length, side->root, side->row_first);
    spec.pass(side->extent);
    side->tile.describe(spec);
  }
  spec.fix(row_loop, row_length);
  tiles.describe(spec);
}

void Transposition::emit(Source& source) const {
  const DType dtype = read.tile.code[read.root].dtype;
  source.line("auto* const tile = ({} (*)[{}])staging;", type_of(dtype), pitch_of(*this));

  Coordinates corner = tiles.coordinates(source, "block");
  for (const Side* side : {&read, &write}) {
    corner[side->loop] =
        source.let("i64", fmt::format("i64({}) * {}", corner[side->loop], side->length));
  }
  for_each_run(source, *this, corner, read, write,
               [&](Evaluation& evaluation, const auto& elements) {
                 const std::vector<Text> values = evaluation.values(read.root);
                 for (std::size_t lane = 0; lane < elements.size(); ++lane) {
                   source.line("{} = {};", elements[lane], values[lane]);
                 }
               });
  source.lines("__syncthreads();");
  for_each_run(source, *this, corner, write, read,
               [&](Evaluation& evaluation, const auto& elements) {
                 evaluation.store(write.root, elements);
               });
}

std::int64_t Transposition::staging_bytes() const {
  return write.length * pitch_of(*this) * size_of(read.tile.code[read.root].dtype);
}

}  // namespace ixjit::cuda
