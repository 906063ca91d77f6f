// Nothing that is chosen here changes a total: the Fold's grouping has settled its bits.

#include "codegen/cpu/fold/choice.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "base/arithmetic.hpp"
#include "codegen/cpu/fold/routine.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Half the registers of AVX2 hold totals, and the rest compute the value.
constexpr std::int64_t most_tile_vectors = 8;

/// Bounds the instructions of a tile or an unrolled run, and so the compile time.
constexpr std::int64_t most_tile_instructions = 64;
constexpr std::int64_t exponential_instructions = 24;

/// A vector is put together from rows this short by a few shuffles.
constexpr std::int64_t most_shuffled_elements = 4;

/// The bytes that are asked for ahead of time: what hides the wait for memory.
constexpr std::int64_t bytes_in_flight = 8192;
constexpr std::int64_t most_steps_ahead = 48;
constexpr std::int64_t least_rows_ahead = 16;
constexpr std::int64_t segments_ahead = 8;

/// A few rows of this size are more than should be in flight at once.
constexpr std::int64_t wide_row_bytes = 2048;

constexpr std::int64_t task_bytes = std::int64_t{64} << 10;

/// The steps that a chunk which varies can usually be proved to have.
constexpr std::int64_t usual_least_chunk = 256;

/// A share of segments starts with two searches, so there are no more than even the threads out.
constexpr std::int64_t shares_per_thread = 32;

/// How the loads that the folded loop moves go along another loop.
struct Fit {
  int contiguous = 0;
  bool is_shuffled = true;  ///< each is a run, a single element, or a short stride apart
};

Fit fit_along(const Fold& fold, std::size_t depth) {
  const std::vector<LoopSet> needs = dependencies(fold.code);
  Fit fit;
  for (std::size_t ref = 0; ref < fold.code.size(); ++ref) {
    const Instruction& load = fold.code[ref];
    if (load.op != Op::load) continue;
    const Instruction& address = address_of(fold.code, load);
    const Number& stride = address.strides[depth];
    const std::int64_t size = size_of(load.dtype);
    const bool is_looked_up = (lookup_dependencies(address, needs) & loop_bit(depth)) != 0;
    const bool is_short =
        !stride.varies() && std::abs(stride.hint()) <= most_shuffled_elements * size;
    fit.is_shuffled = fit.is_shuffled && !is_looked_up && is_short;
    if (!is_looked_up && stride.is(size) && (needs[ref] & loop_bit(fold.folded())) != 0)
      ++fit.contiguous;
  }
  return fit;
}

/// The free loop that vectors run along, if there is one.
std::optional<std::size_t> choose_row(const Fold& fold, int ways) {
  const std::size_t first = fold.has_segments() ? 1 : 0;
  if (ways > 1 || fold.folded() == first) return std::nullopt;
  std::size_t best = fold.folded() - 1;
  for (std::size_t depth = best; depth-- > first;) {
    if (fit_along(fold, depth).contiguous > fit_along(fold, best).contiguous) best = depth;
  }
  const Fit fit = fit_along(fold, best);
  const bool is_written_in_runs =
      fold.finish.code[fold.finish.at].strides[best].is(width_of(fold.finish));
  const bool suits =
      fold.grouping.is_running ? is_written_in_runs : fit.contiguous > 0 || fit.is_shuffled;
  return suits ? std::optional(best) : std::nullopt;
}

/// Whether an address needs a load from a place that was itself looked up.
bool has_chained_lookups(const Code& code) {
  std::vector<bool> is_checked(code.size());
  std::vector<bool> is_found(code.size());
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    is_checked[ref] = code[ref].op == Op::check;
    for_each_operand(code[ref], [&](Ref operand) {
      is_checked[ref] = is_checked[ref] || is_checked[operand];
      is_found[ref] =
          is_found[ref] || is_found[operand] || (code[ref].op == Op::load && is_checked[operand]);
    });
    if (is_found[ref] && (code[ref].is_address || code[ref].op == Op::check)) return true;
  }
  return false;
}

/// Those of one step of the loops from `depth` inward.
std::int64_t instructions_in(const Code& code, std::size_t depth) {
  const std::vector<LoopSet> needs = dependencies(code);
  std::int64_t count = 1;
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    const Op op = code[ref].op;
    if (code[ref].is_address || needs[ref] < loop_bit(depth)) continue;
    count += op == Op::exp || op == Op::log ? exponential_instructions : 1;
  }
  return count;
}

class FoldChooser {
 public:
  FoldChooser(const Fold& fold, Kernel& kernel)
      : fold_(fold), kernel_(kernel), sweep_(routine_.sweep) {
    routine_.is_running = fold.grouping.is_running;
    routine_.has_initial = fold.grouping.has_initial;
    routine_.ways = routine_.is_running ? 1 : fold.grouping.ways;
    take_code();
    arrange_loops(choose_row(fold, routine_.ways));
    choose_tiles();
    choose_streams();
    routine_.is_running&& fold.has_segments() ? choose_segment_starts() : choose_prefetches();
  }

  void schedule() {
    const Size chunk = fold_.grouping.chunk;
    const bool is_spread = routine_.is_running && fold_.has_segments();
    routine_.has_chunks = !is_spread && !surely_at_most(steps(), chunk);
    std::vector<Blocking> tasks = outer_tasks();
    Blocking& folded = tasks[routine_.folded()];
    Size bytes = capped_product(element_bytes_, 1);
    for (std::size_t depth = fold_.has_segments() ? 1 : 0; depth < sweep_.loops.size(); ++depth) {
      bytes = capped_product(bytes, sweep_.loops[depth].extent);
    }

    if (routine_.has_chunks) {
      lay_out_partials();
      folded = {select(Amount(chunk) < steps(), steps(), 0).size(), chunk};
      routine_.is_first_pass = 1;
      add_phase(tasks, bytes);
      routine_.is_first_pass = 0;
    }
    folded = {steps(), routine_.is_running ? chunk : steps()};
    if (fold_.has_segments() && !is_spread) {
      const Amount work = Amount(steps()) + fold_.extents.front();
      folded = {work.size(), greatest(Amount(task_bytes) / step_bytes(),
                                      work / (kernel_.target().threads * shares_per_thread))
                                 .size()};
    }
    if (fold_.has_segments()) {
      bytes += capped_product(fold_.extents.front(), sweep_.loops.back().extent) * element_bytes_;
    } else if (routine_.has_chunks && !routine_.is_running) {
      bytes = select(Amount(chunk) < steps(), Amount(bytes) / chunk, bytes).size();
    }
    add_phase(tasks, bytes);
  }

 private:
  Size steps() const { return fold_.extents.back(); }
  Size row() const { return sweep_.loops.back().extent; }
  std::int64_t total_bytes() const { return size_of(sweep_.reducer.total_dtype()); }
  std::int64_t row_block() const { return most_row_block_bytes / total_bytes(); }

  /// What a task reads at one step of the folded loop.
  Amount step_bytes() const { return least(Amount(row()), row_block()) * element_bytes_; }

  void take_code() {
    std::array bounds{fold_.begin, fold_.end, fold_.if_empty};
    routine_.bounds = needed_by(fold_.code, bounds);
    routine_.begin = bounds[0];
    routine_.end = bounds[1];
    routine_.if_empty = bounds[2];
    for (std::size_t depth = fold_.folded(); depth > 0; --depth) erase_loop(routine_.bounds, depth);

    sweep_.value = fold_.value;
    sweep_.code = needed_by(fold_.code, {&sweep_.value, 1});
    sweep_.reducer = {fold_.grouping.reduce, false, sweep_.code[sweep_.value].dtype};

    const Statement& finish = fold_.finish;
    routine_.finish = finish.code;
    routine_.result = finish.value;
    routine_.place = append_load(routine_.finish, finish.code[finish.value].dtype,
                                 finish.destination.pointer, finish.at);
  }

  void arrange_loops(std::optional<std::size_t> row_loop) {
    using enum Sweep::Extent;
    for (const Number& extent : fold_.extents) sweep_.loops.push_back({extent, from_box});
    sweep_.loops.back().kind =
        fold_.has_segments() || !surely_at_most(steps(), fold_run * routine_.ways) ? passed : baked;
    routine_.is_one_run = sweep_.loops.back().kind == baked;
    for (Code* code : {&sweep_.code, &routine_.finish}) {
      row_loop ? move_loop(*code, *row_loop, fold_.folded())
               : insert_loop(*code, fold_.extents.size());
    }
    if (row_loop) sweep_.loops.erase(sweep_.loops.begin() + static_cast<std::ptrdiff_t>(*row_loop));
    const Number extent = row_loop ? fold_.extents[*row_loop] : Number(1);
    const bool is_whole = !extent.varies() && extent <= row_block();
    sweep_.first_row = sweep_.loops.size();
    sweep_.loops.push_back({extent, !row_loop ? single : is_whole ? baked : from_box});
    // The total then waits for the row's step.
    routine_.finish[Fold::total - 1].strides.back() = 1;

    const std::vector<LoopSet> needs = dependencies(sweep_.code);
    const LoopSet inner = row_loop ? loop_bit(sweep_.first_row) : loop_bit(routine_.folded());
    element_bytes_ = routine_.is_running ? total_bytes() : 0;
    for (std::size_t ref = 0; ref < needs.size(); ++ref) {
      if (sweep_.code[ref].op != Op::load || (needs[ref] & inner) == 0) continue;
      const bool jumps =
          (lookup_dependencies(address_of(sweep_.code, sweep_.code[ref]), needs) & inner) != 0;
      element_bytes_ += jumps ? cache_line_bytes / 2 : size_of(sweep_.code[ref].dtype);
    }
    element_bytes_ = std::max(element_bytes_, total_bytes());
  }

  void choose_tiles() {
    const std::int64_t instructions = instructions_in(sweep_.code, routine_.folded());
    if (sweep_.loops.back().kind != Sweep::Extent::single && !has_complex(sweep_.code) &&
        !has_complex(routine_.finish) && !sweep_.reducer.sums_exactly()) {
      sweep_.lanes = static_cast<int>(kernel_.target().vector_bytes / total_bytes());
      const std::int64_t each = std::max(instructions_in(sweep_.code, sweep_.first_row),
                                         instructions_in(routine_.finish, sweep_.first_row));
      const bool is_plain = std::ranges::any_of(sweep_.code, [&](const Instruction& load) {
        return load.op == Op::load &&
               address_of(sweep_.code, load).strides.back().is(size_of(load.dtype));
      });
      const std::int64_t useful =
          std::min(ceil_div(typical(row()), sweep_.lanes), most_tile_vectors);
      const std::int64_t vectors = std::clamp<std::int64_t>(
          is_plain ? most_tile_instructions / each : 1, 1, std::max<std::int64_t>(useful, 1));
      // A row that one tile holds needs no power of two.
      const bool is_one_tile = sweep_.loops.back().kind == Sweep::Extent::baked &&
                               vectors * sweep_.lanes >= row() && !kernel_.is_general();
      sweep_.tile_vectors = static_cast<int>(
          is_one_tile ? vectors : std::bit_floor(static_cast<std::uint64_t>(vectors)));
    }
    if (routine_.is_one_run && routine_.ways == 1 && !steps().varies() && !kernel_.is_general() &&
        steps() * instructions * sweep_.tile_vectors <= most_tile_instructions) {
      routine_.unrolled_steps = steps();
    }
  }

  void choose_streams() {
    for (Ref ref = 0; ref < std::ssize(sweep_.code) && routine_.ways > 1; ++ref) {
      const Instruction& load = sweep_.code[ref];
      if (load.op != Op::load) continue;
      const Instruction& address = address_of(sweep_.code, load);
      if (address.addends.empty() && address.strides[routine_.folded()].is(size_of(load.dtype)))
        routine_.streams.push_back(ref);
    }
  }

  void choose_segment_starts() {
    const std::vector<LoopSet> needs = dependencies(sweep_.code);
    for (Ref ref = 0; ref < std::ssize(sweep_.code) && routine_.folded() == 1; ++ref) {
      if (sweep_.code[ref].op == Op::load && (needs[ref] & loop_bit(1)) != 0)
        routine_.segment_starts.push_back(ref);
    }
    sweep_.updates_ahead = segments_ahead;
  }

  /// Of rows that are looked up.
  void choose_prefetches() {
    const std::size_t folded = routine_.folded();
    const std::vector<LoopSet> needs = dependencies(sweep_.code);
    const bool is_along = routine_.ways == 1 && (!routine_.is_one_run || folded == 0) &&
                          (lookup_loops(sweep_.code) & loop_bit(folded)) != 0;
    if (!is_along && (folded == 0 || (fold_.has_segments() && folded == 1))) return;
    routine_.ahead_loop = is_along ? folded : folded - 1;
    if (!has_chained_lookups(sweep_.code)) routine_.checks_ahead = Checks::skipped;

    const std::size_t vector_loop = routine_.ways > 1 ? folded : sweep_.first_row;
    for (Ref ref = 0; ref < std::ssize(sweep_.code); ++ref) {
      const Instruction& load = sweep_.code[ref];
      if (load.op != Op::load) continue;
      const Instruction& address = address_of(sweep_.code, load);
      const LoopSet looked_up = lookup_dependencies(address, needs);
      const Number& stride = address.strides[vector_loop];
      if ((looked_up & loop_bit(routine_.ahead_loop)) != 0 && looked_up < loop_bit(vector_loop) &&
          (stride.is(size_of(load.dtype)) || (stride.is(0) && routine_.ways == 1))) {
        sweep_.prefetched.push_back(ref);
      }
    }
    routine_.asks_for_next_tile =
        routine_.is_one_run && !row().varies() && row() * total_bytes() >= wide_row_bytes;
    const Amount tile = least(Amount(row()), sweep_.lanes * sweep_.tile_vectors) * element_bytes_;
    const Amount ahead = is_along ? greatest(Amount(bytes_in_flight) / tile, least_rows_ahead)
                                  : greatest(Amount(bytes_in_flight) / (step_bytes() * steps()), 1);
    sweep_.updates_ahead = least(ahead, most_steps_ahead).size();
  }

  /// The folded loop's is left to fill in.
  std::vector<Blocking> outer_tasks() const {
    std::vector<Blocking> tasks(sweep_.loops.size());
    tasks.back() = {
        row(), sweep_.loops.back().kind == Sweep::Extent::from_box ? Size(row_block()) : row()};
    Amount inside = step_bytes() * least(Amount(steps()), fold_.grouping.chunk);
    for (std::size_t depth = routine_.folded(); depth-- > (fold_.has_segments() ? 1 : 0);) {
      Blocking& loop = tasks[depth];
      loop.extent = sweep_.loops[depth].extent;
      // The segments' own rows are read once if all that is inside them is one task's.
      loop.cut_into(fold_.has_segments() ? Amount(loop.extent)
                                         : ceil_div(Amount(task_bytes), inside));
      inside = inside * loop.taken();
    }
    return tasks;
  }

  void lay_out_partials() {
    routine_.chunk = fold_.grouping.chunk;
    routine_.partial_strides.resize(routine_.folded() + 1);
    Size bytes = capped_product(row(), routine_.ways * total_bytes());
    for (std::size_t depth = routine_.folded(); depth-- > (fold_.has_segments() ? 1 : 0);) {
      routine_.partial_strides[depth] = bytes;
      bytes = capped_product(bytes, sweep_.loops[depth].extent);
    }
    routine_.partial_strides.back() = bytes;
    const Amount chunks =
        select(Amount(routine_.chunk) < steps(), ceil_div(Amount(steps()), routine_.chunk), 0);
    // The Tape knows nothing of an Amount, so a plan for a range needs this bound on its workspace.
    Size shortest = fold_.grouping.chunk;
    if (shortest.varies())
      shortest = surely_at_most(usual_least_chunk, shortest) ? usual_least_chunk : 1;
    const Size most = capped_product(floor_div(steps(), shortest) + 1, bytes);
    routine_.partials = {kernel_.scratch(least(greatest((chunks * bytes).size(), 0), most))};
  }

  void add_phase(const std::vector<Blocking>& tasks, Size bytes) {
    kernel_.add_phase(std::make_unique<FoldRoutine>(routine_), tasks, bytes);
  }

  const Fold& fold_;
  Kernel& kernel_;
  FoldRoutine routine_;
  Sweep& sweep_;
  std::int64_t element_bytes_ = 0;  ///< the traffic of one step of the innermost loops
};

}  // namespace

void schedule_fold(const Fold& fold, Kernel& kernel) { FoldChooser(fold, kernel).schedule(); }

}  // namespace ixjit::cpu
