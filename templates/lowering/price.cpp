#include "templates/lowering/price.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ixjit {
namespace {

/// A tensor up to this size is taken to stay in a core's cache. Each Rate has a price for such a
/// tensor, and one for a larger.
constexpr double cached_bytes = 1 << 20;

struct Rate {
  double cached;
  double in_memory;

  double of(double bytes) const { return bytes <= cached_bytes ? cached : in_memory; }
};

constexpr Rate byte_read{0.02, 0.08};
constexpr Rate byte_written{0.03, 0.12};
constexpr Rate jump{0.8, 4};  ///< to an element or a row that does not follow the last
constexpr double line_bytes = 64;
constexpr double page_bytes = 4096;  ///< lines that are this far apart push each other out

/// An element that a register tile turns.
constexpr double turn = 0.25;
constexpr double least_tile_row = 8;

/// No prefetch runs ahead of a look-up that feeds another, and no block of indices is narrowed.
constexpr double dependent_lookup = 4;

/// Rows that are shorter, and apart, are put into a vector lane by lane.
constexpr double least_vector_bytes = 16;

/// What is the same all along a row of this many elements is loaded once, for whole vectors.
constexpr double least_broadcast_row = 16;

constexpr double scalar_operation = 0.4;
constexpr double vector_operation_per_byte = 0.012;

/// In operations.
constexpr double division_by_constant = 4;
constexpr double float_division = 6;
constexpr double floored_division = 20;
constexpr double half_conversion = 3;
constexpr double exponential = 24;

/// An instruction's share of a compile. A look-up takes several for each lane.
constexpr double instruction = 20;
constexpr double instructions_in_lookup = 8;

constexpr double longest_statement = 160;
constexpr double most_boxes = 96;

/// Each doubles the plans that a wandering concat needs. Stored, it needs one.
constexpr int most_guarded_pieces = 2;

/// A wide concat is split whatever the budget, and each of its pieces may be cut a few times more.
constexpr double boxes_per_part = 4;

/// The places that a term can take.
double places(const LoopBox& box, LoopSet loops) {
  double count = 1;
  for (std::size_t depth = 0; depth < box.loops.size(); ++depth) {
    if ((loops & loop_bit(depth)) != 0) count *= box.steps[depth];
  }
  return count;
}

/// A term is hoisted out of the loops inside the last that it depends on.
double evaluations(const LoopBox& box, LoopSet loops) {
  return places(box, ~loops_from(std::bit_width(loops)));
}

/// The elements of one cache line that a Move's register tile takes along an outer loop.
double neighbours_in_tile(const TermData& load, const LoopBox& box, const Motion& address) {
  const Graph& graph = *load.operands[0].graph;
  const auto size = static_cast<double>(size_of(load.dtype));
  const std::vector<Addend> addends = graph.linear(load.operands[0]).addends;
  for (std::size_t depth = 0; depth < box.loops.size() && box.has_periods; ++depth) {
    const Addend run{size_of(load.dtype), box.loops[depth]};
    if ((address.uneven & loop_bit(depth)) != 0 || std::ranges::count(addends, run) == 0) continue;
    return std::min(places(box, loop_bit(depth)), line_bytes / size);
  }
  return 1;
}

Price price_of_load(const TermData& load, const Use& use, const LoopBox& box,
                    const Motion& address) {
  const auto size = static_cast<double>(size_of(load.dtype));
  const double steps = evaluations(box, address.loops) * use.share;
  const bool is_looked_up = address.looked_up != 0;
  const double jumps = address.uneven == 0 ? 0 : evaluations(box, address.uneven) * use.share;
  Price price{.always = jumps * (is_looked_up ? jump.of(use.tensor_bytes) : jump.cached),
              .length = use.share};
  if ((address.uneven & box.inner) != 0) {
    price.length *= instructions_in_lookup;
    // A scatter's row is otherwise taken in whole vectors, and perhaps on one thread.
    if (!box.has_periods && (box.splittable & box.inner) != 0) price.always *= 2;
    if ((address.looked_up & box.inner) == 0) return price;
    if (const double row = neighbours_in_tile(load, box, address); row >= least_tile_row) {
      price.always = price.always / row + steps * turn;
    }
    price.always += steps * dependent_lookup * use.hops;
    price.obstacles = use.tensor_bytes > 2 * cached_bytes ? 1 : 0;
    return price;
  }
  const double step = std::abs(address.slope);
  const double bytes = step <= line_bytes ? std::max(step, size) : size;
  // What is read again and again stays in the cache, if it fits.
  const double seen = places(box, address.loops);
  const bool is_reread = seen < places(box, ~LoopSet{0});
  const double footprint = is_reread ? std::min(seen * bytes, use.tensor_bytes) : use.tensor_bytes;
  price.always += steps * bytes * byte_read.of(footprint);
  if (step > line_bytes) {
    price.always += steps * turn;
    const double miss = std::fmod(step, page_bytes) == 0 ? jump.in_memory : jump.cached;
    (use.hops > 0 ? price.always : price.untiled) += steps * (miss - turn);
  }
  if ((address.loops & box.inner) != 0) price.one_by_one = steps * scalar_operation;
  const bool is_broadcast =
      (address.loops & box.inner) == 0 && places(box, box.inner) >= least_broadcast_row;
  if (!is_broadcast && steps * size < jumps * least_vector_bytes) price.obstacles = 1;
  return price;
}

/// In additions.
double effort_of(const TermData& data, std::span<const Motion> motions) {
  const Graph& graph = *data.operands[0].graph;
  if (is_division(data.op)) {
    const bool is_shift =
        !data.bound.varies() && std::has_single_bit(static_cast<std::uint64_t>(data.bound.hint()));
    return is_shift ? 1 : division_by_constant;
  }
  if (data.op == Op::floor_divide || data.op == Op::modulo) {
    const bool is_baked = is_integer(data.dtype) && motions[data.operands[1].id].loops == 0;
    return is_baked ? division_by_constant : floored_division;
  }
  if (data.op == Op::divide || data.op == Op::sqrt) return float_division;
  if (data.op == Op::exp || data.op == Op::log) return exponential;
  if (data.op != Op::cast) return 1;
  return is_half(data.dtype) || is_half(graph[data.operands[0]].dtype) ? half_conversion : 1;
}

}  // namespace

void Price::add(const Price& other, int times) {
  always += times * other.always;
  in_vectors += times * other.in_vectors;
  one_by_one += times * other.one_by_one;
  untiled += times * other.untiled;
  obstacles += times * other.obstacles;
  operations += times * other.operations;
  guarded_pieces += times * other.guarded_pieces;
  length += times * other.length;
}

double Price::total() const {
  return always + (obstacles > 0 ? one_by_one : in_vectors) + instruction * length * boxes;
}

bool Price::is_unwieldy_beside(const Price& before) const {
  return (length > longest_statement && length > before.length + 1e-6) ||
         (guarded_pieces > std::max(most_guarded_pieces, before.guarded_pieces)) ||
         (boxes > std::max(most_boxes, boxes_per_part * most_parts) && boxes > before.boxes);
}

Price price_of_term(Term term, const Use& use, const LoopBox& box,
                    std::span<const Motion> motions) {
  const Graph& graph = *term.graph;
  const TermData& data = graph[term];
  const Motion& motion = motions[term.id];
  if (data.op == Op::load) return price_of_load(data, use, box, motions[data.operands[0].id]);
  if (motion.folds) return {.operations = motion.cuts > 0 ? 1 : 0};
  if (data.op == Op::sum || (data.op == Op::select && motions[data.operands[0].id].folds))
    return {};

  const double work = effort_of(data, motions) * evaluations(box, motion.loops) * use.share;
  Price price{.operations = 1, .length = use.share};
  if (data.op == Op::clamp && !surely_less(0, data.bound)) price.guarded_pieces = 1;
  if ((motion.loops & box.inner) == 0) {
    price.always = work * scalar_operation;
    return price;
  }
  const std::int64_t size = std::max(size_of(data.dtype), size_of(graph[data.operands[0]].dtype));
  price.in_vectors = work * vector_operation_per_byte * static_cast<double>(size);
  // Indices are worked out in a pass of their own.
  price.one_by_one =
      use.hops > 0 && motion.looked_up != 0 ? price.in_vectors : work * scalar_operation;
  price.obstacles = is_division(data.op) && effort_of(data, motions) > 1 ? 1 : 0;
  return price;
}

double price_of_stores(const LoopBox& box, std::int64_t size) {
  const double bytes = evaluations(box, box.inner) * static_cast<double>(size);
  return bytes * byte_written.of(bytes);
}

double price_of_scatter_piece(const LoopBox& box) {
  return price_of_step + 2 * jump.in_memory * evaluations(box, box.inner >> 1U);
}

}  // namespace ixjit
