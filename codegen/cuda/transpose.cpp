#include <algorithm>
#include <bit>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cuda/evaluation.hpp"
#include "codegen/cuda/launch.hpp"
#include "codegen/cuda/piece.hpp"
#include "codegen/loops.hpp"

namespace ixjit::cuda {
namespace {

/// Elements of up to 4 bytes go in tiles of 64 by 64, wider ones in 32 by 32: at most 16 KiB, so
/// that even a Turing multiprocessor holds several blocks.
constexpr std::int64_t narrow_tile_side = 64;
constexpr std::int64_t wide_tile_side = 32;
/// Of shared memory, and of the words that narrower elements are moved in.
constexpr std::int64_t bank_bytes = 4;
constexpr std::int64_t smallest_tile = block_threads * bank_bytes;

std::int64_t side_for(std::int64_t extent, std::int64_t longest) {
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::min(extent, longest)));
}

Transposition::Side make_side(const Body& body, Ref root, std::size_t loop, std::int64_t length,
                              std::int64_t alignment) {
  Code code = needed_by(body.code, {&root, 1});
  std::int64_t lanes = 1;
  for (const Instruction& load : code) {
    if (load.op == Op::load) lanes = std::max(lanes, bank_bytes / size_of(load.dtype));
  }
  std::vector<std::int64_t> tile(body.extents.size(), 1);
  if (body.extents[loop] % lanes == 0) tile[loop] = lanes;
  return {loop, body.extents[loop], length,
          Routine(std::move(code), body.extents, std::move(tile), body.extents.size(), alignment),
          root};
}

/// Calls `visit(evaluation, cells)` for each run of lanes of the tile, with a warp laid along
/// `fast`. `cells` are the run's elements in shared memory.
template <class Visit>
void sweep(Source& source, const Transposition& tiled, const Coordinates& corner,
           const Transposition::Side& fast, const Transposition::Side& slow, const Visit& visit) {
  const std::int64_t lanes = fast.routine.tile[fast.loop];
  source.unrolled("k", fast.length * slow.length / (block_threads * lanes), [&] {
    source.line("const u32 cell = (k * {} + threadIdx.x) * {};", block_threads, lanes);
    source.line("const u32 x = cell % {0}, y = cell / {0};", fast.length);
    Coordinates at = corner;
    const auto inside = [&](const Transposition::Side& side, std::string_view offset) {
      at[side.loop] = source.let("auto", fmt::format("{} + {}", corner[side.loop], offset));
      return fmt::format("{} < {}", at[side.loop], text_of(side.extent));
    };
    const Text inside_fast = inside(fast, "x");
    source.when(inside_fast + " && " + inside(slow, "y"), [&] {
      std::vector<Text> cells;
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        cells.push_back(&fast == &tiled.read ? fmt::format("tile[y][x + {}]", lane)
                                             : fmt::format("tile[x + {}][y]", lane));
      }
      Evaluation evaluation(source, fast.routine, {at});
      visit(evaluation, cells);
    });
  });
}

}  // namespace

std::optional<Transposition> choose_transposition(const Body& body, std::size_t across,
                                                  std::int64_t alignment) {
  const auto [value, place] = body.stores.front();
  const std::size_t innermost = body.extents.size() - 1;
  const std::int64_t side =
      size_of(body.code[value].dtype) <= 4 ? narrow_tile_side : wide_tile_side;
  const std::int64_t written =
      side_for(body.extents[innermost], side * side / side_for(body.extents[across], side));
  const std::int64_t read = side_for(body.extents[across], side * side / written);
  if (read * written < smallest_tile) return std::nullopt;

  std::vector<std::int64_t> tiles = body.extents;
  tiles[across] = ceil_div(tiles[across], read);
  tiles[innermost] = ceil_div(tiles[innermost], written);
  return Transposition{make_side(body, value, across, read, alignment),
                       make_side(body, place, innermost, written, alignment), Box(tiles)};
}

std::string Transposition::describe() const {
  return fmt::format("{} over {} tiles of {}x{} in shared memory", name(), tiles.describe(),
                     read.length, write.length);
}

void Transposition::list(Spec& spec) {
  for (Side* side : {&read, &write}) {
    spec.fix(side->loop);
    spec.fix(side->length);
    spec.fix(side->root);
    spec.pass(side->extent);
    side->routine.list(spec);
  }
  tiles.list(spec);
}

void Transposition::emit(Source& source) const {
  const DType dtype = read.routine.code[read.root].dtype;
  // With rows an odd number of banks apart, a column lies in all of them.
  const std::int64_t pitch = read.length + std::max<std::int64_t>(bank_bytes / size_of(dtype), 1);
  source.line("auto* const tile = ({} (*)[{}])staging;", type_of(dtype), pitch);

  Coordinates corner = tiles.coordinates(source, "block");
  for (const Side* side : {&read, &write}) {
    corner[side->loop] =
        source.let("i64", fmt::format("i64({}) * {}", corner[side->loop], side->length));
  }
  sweep(source, *this, corner, read, write, [&](Evaluation& evaluation, const auto& cells) {
    const std::vector<Text> values = evaluation.values(read.root);
    for (std::size_t lane = 0; lane < cells.size(); ++lane) {
      source.line("{} = {};", cells[lane], values[lane]);
    }
  });
  source.lines("__syncthreads();");
  sweep(source, *this, corner, write, read,
        [&](Evaluation& evaluation, const auto& cells) { evaluation.store(write.root, cells); });
}

std::int64_t Transposition::staging_bytes() const {
  const std::int64_t size = size_of(read.routine.code[read.root].dtype);
  return write.length * (read.length * size + std::max(bank_bytes, size));
}

}  // namespace ixjit::cuda
