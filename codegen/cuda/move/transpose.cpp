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

/// The sides of a tile of bytes, of elements of up to 4, and of wider ones and rows. It takes 16
/// KiB, or up to 34, so that even a Turing multiprocessor holds several blocks.
constexpr std::int64_t byte_tile_side = 128;
constexpr std::int64_t narrow_tile_side = 64;
constexpr std::int64_t wide_tile_side = 32;
/// Of shared memory, and of the words that narrower elements are moved in.
constexpr std::int64_t bank_bytes = 4;
constexpr std::int64_t banks = 32;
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

/// In a column-major table it is the rows that lie together, so neighbours in the index may.
std::optional<std::size_t> looked_up_fast_loop(const Instruction& address,
                                               const std::vector<LoopSet>& needs,
                                               std::size_t written,
                                               std::optional<std::size_t> ignored) {
  if (distance_of(address.strides[written]) < sector_bytes) return std::nullopt;
  for (const auto& [factor, coordinate] : address.addends) {
    if (distance_of(factor) >= sector_bytes || needs[coordinate] == 0) continue;
    const std::size_t innermost = std::bit_width(needs[coordinate]) - 1;
    if (innermost != ignored) return innermost;
  }
  return std::nullopt;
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

/// `cells` is the size of the whole tile.
Transposition::Side make_side(const Body& body, Ref root, std::size_t loop, std::int64_t length,
                              std::int64_t cells, std::optional<std::size_t> row,
                              Premises& premises) {
  const Code code = needed_by(body.code, {&root, 1});
  std::int64_t narrowest = widest_word;
  bool row_first = false;
  for (const Instruction& load : code) {
    if (load.op != Op::load) continue;
    narrowest = std::min(narrowest, size_of(load.dtype));
    const std::vector<Number>& strides = address_of(code, load).strides;
    if (row && !strides[*row].is(0)) {
      row_first |= distance_of(strides[*row]) < distance_of(strides[loop]);
    }
  }
  const std::size_t fastest = row && row_first ? *row : loop;
  const auto side_with = [&](std::int64_t lanes) {
    std::vector<std::int64_t> steps(body.extents.size(), 1);
    if (lanes > 1 && exact_quotient(body.extents[fastest], lanes)) steps[fastest] = lanes;
    Tile tile(code, body.extents, std::move(steps), body.extents.size(), premises);
    return Transposition::Side{loop, body.extents[loop], length, std::move(tile), root, row_first};
  };
  const std::int64_t lanes = widest_word / narrowest;
  if (!row && lanes <= length && lanes * block_threads <= cells) {
    Transposition::Side wide = side_with(lanes);
    if (std::ranges::count(wide.tile.accesses, widest_word, &Access::word) > 0) return wide;
  }
  return side_with(bank_bytes / narrowest);
}

/// Declares where a thread's run `k` starts: `x` along `fast`, `y` along `slow`, and `r` in a cell.
void place_run(Source& source, const Transposition& tiled, const Transposition::Side& fast,
               const Transposition::Side& slow, std::int64_t lanes, std::int64_t runs) {
  const std::int64_t row = tiled.row_length;
  if (row > 1) {
    source.line("const u32 n = (k * {} + threadIdx.x) * {}, y = n / {};", block_threads, lanes,
                fast.length * row);
    if (fast.row_first)
      return source.line("const u32 r = n % {0}, x = n / {0} % {1};", row, fast.length);
    return source.line("const u32 x = n % {1}, r = n / {1} % {0};", row, fast.length);
  }
  // A warp takes a patch that spans each bank once: along a row of the tile as it is read, and down
  // a column as it is written. For 16-byte words of `f32` that is 8 lanes across, in 4 rows.
  const std::int64_t size = size_of(tiled.read.tile.code[tiled.read.root].dtype);
  const std::int64_t cell_bytes = &fast == &tiled.read ? size : std::max(size, bank_bytes);
  const std::int64_t line = fast.length / lanes;
  const std::int64_t spanning = banks * bank_bytes / (lanes * cell_bytes);
  const std::int64_t across =
      std::clamp<std::int64_t>(std::max(spanning, banks / slow.length), 1, std::min(line, banks));
  source.line("const u32 patch = threadIdx.x / 32 * {} + k, lane = threadIdx.x % 32, r = 0;", runs);
  source.line(
      "const u32 x = (patch % {1} * {0} + lane % {0}) * {2}, y = patch / {1} * {3} + lane / {0};",
      across, line / across, lanes, banks / across);
}

/// Calls `visit(evaluation, elements)` for each run of lanes of the tile, with a warp laid along
/// `fast`. `elements` are the run's in shared memory. Past the tensor's edge nothing is written,
/// and the edge is read again, so that no branch comes between the loads.
template <class Visit>
void for_each_run(Source& source, const Transposition& tiled, const Coordinates& corner,
                  const Transposition::Side& fast, const Transposition::Side& slow,
                  const Visit& visit) {
  const bool is_read = &fast == &tiled.read;
  const std::int64_t row = tiled.row_length;
  const std::int64_t lanes = fast.tile.steps[fast.row_first ? tiled.row_loop : fast.loop];
  const auto last_start = [&](const Transposition::Side& side, std::int64_t steps) {
    const Text left =
        source.let("i64", fmt::format("{} - {}", text_of(side.extent), corner[side.loop]));
    return source.let("u32",
                      fmt::format("({0} < {1} ? {0} : {1}) - {2}", left, side.length, steps));
  };
  const Text last_x = last_start(fast, fast.tile.steps[fast.loop]);
  const Text last_y = last_start(slow, 1);

  const std::int64_t runs = fast.length * slow.length * row / (block_threads * lanes);
  source.unrolled("k", runs, [&] {
    place_run(source, tiled, fast, slow, lanes, runs);
    if (!is_read) source.line("if (x > {} || y > {}) continue;", last_x, last_y);
    Coordinates at = corner;
    if (row > 1) at[tiled.row_loop] = "r";
    const auto move = [&](const Transposition::Side& side, std::string_view by, const Text& last) {
      const Text offset = is_read ? fmt::format("({0} < {1} ? {0} : {1})", by, last) : Text(by);
      at[side.loop] = source.let("auto", fmt::format("{} + {}", corner[side.loop], offset));
    };
    move(fast, "x", last_x);
    move(slow, "y", last_y);

    std::vector<Text> elements;
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const Text x = fast.row_first ? "x" : fmt::format("(x + {})", lane);
      const Text r = fast.row_first ? fmt::format("r + {}", lane) : "r";
      elements.push_back(is_read ? fmt::format("tile[y][{} * {} + {}]", x, row, r)
                                 : fmt::format("tile[{}][y * {} + {}]", x, row, r));
    }
    Evaluation evaluation(source, fast.tile, {at});
    visit(evaluation, elements);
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
    const Instruction& address = address_of(body.code, load);
    std::optional<std::size_t> loop = fast_loop_of(address.strides, size, written, ignored);
    if (!loop) loop = looked_up_fast_loop(address, needs, written, ignored);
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
  std::int64_t side = size == 1 ? byte_tile_side : narrow_tile_side;
  if (size > bank_bytes || row) side = wide_tile_side;
  const std::int64_t written =
      side_for(body.extents[write_loop], side * side / side_for(body.extents[read_loop], side));
  const std::int64_t read = side_for(body.extents[read_loop], side * side / written);
  if (read * written < smallest_tile) return std::nullopt;

  Extents tiles = body.extents;
  tiles[read_loop] = ceil_div(tiles[read_loop], read);
  tiles[write_loop] = ceil_div(tiles[write_loop], written);
  const std::int64_t row_length = row ? std::exchange(tiles[*row], 1).hint() : 1;
  return Transposition{make_side(body, value, read_loop, read, read * written, row, premises),
                       make_side(body, place, write_loop, written, read * written, row, premises),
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
