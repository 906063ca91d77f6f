#include "codegen/cpu/move/choice.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "codegen/cpu/move/circumstances.hpp"
#include "codegen/cpu/move/lookups.hpp"
#include "codegen/cpu/move/packing.hpp"
#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/prefetch.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/move/streaming.hpp"
#include "codegen/cpu/move/tasks.hpp"
#include "codegen/cpu/move/transpose.hpp"
#include "codegen/cpu/move/vectors.hpp"

namespace ixjit::cpu {
namespace {

/// A loop with more statements than this calls a routine for each, so that code size is bounded.
constexpr std::size_t most_statements = 32;

/// With more statements than this, what they prefetch from the last cache crowds itself out of L1.
constexpr std::size_t most_prefetched_statements = 16;

/// The least steps that such a call takes, to be worth making.
constexpr std::int64_t least_steps_per_call = 32;

/// A plain move that fits in L2 takes one core a few microseconds, up to about this much traffic.
constexpr std::int64_t most_unthreaded_bytes = std::int64_t{768} << 10;

/// From here, `memcpy` writes lines in cache without reading them first, as no vector store can.
constexpr std::int64_t least_memcpy_bytes = 4096;

bool is_long_copy(const Nest& nest) {
  if (!nest.inner.empty() || nest.statements.size() != 1 || nest.extent.varies()) return false;
  const Statement& statement = nest.statements.front();
  const Instruction& load = statement.code[statement.value];
  const std::int64_t width = width_of(statement);
  return statement.at != no_ref && !statement.in_place && load.op == Op::load &&
         is_straight_copy(statement) && address_of(statement.code, load).strides.back().is(width) &&
         nest.extent * width >= least_memcpy_bytes;
}

/// One routine in the making.
class RoutineChooser {
 public:
  /// The loops that are `given` are shared with other routines: they keep their order and stay
  /// serial, other than a run that reads the task's buffer.
  RoutineChooser(Nest nest, const Circumstances& circumstances, std::vector<Blocking> given)
      : given_(std::move(given)), in_(circumstances) {
    routine->nest = std::move(nest);
    routine->schedule = choose_methods(routine->nest, 0, true);
    if (given_.empty()) {
      loops = divide_into_tasks(*routine, in_);
    } else {
      share_out(routine->schedule, loops = given_);
    }
    if (in_.streams) add_streaming(routine->nest, routine->schedule, 0);
    if (in_.prefetches) choose_prefetches(routine->nest, routine->schedule, in_.target);
    if (in_.may_tie && !in_.streams && !in_.prefetches)
      hand_runs_to_memcpy(routine->nest, routine->schedule);
  }

  std::unique_ptr<MoveRoutine> routine = std::make_unique<MoveRoutine>();
  std::vector<Blocking> loops;

 private:
  static LoopSchedule serial(const Nest& nest) {
    LoopSchedule loop;
    for (const Nest& inner : nest.inner) loop.inner.push_back(serial(inner));
    return loop;
  }

  static void hand_runs_to_memcpy(const Nest& nest, LoopSchedule& loop) {
    if (loop.transposition) return;
    if (loop.vectors) loop.vectors->by_memcpy = is_long_copy(nest);
    for (std::size_t k = 0; k < nest.inner.size() && !loop.vectors; ++k) {
      hand_runs_to_memcpy(nest.inner[k], loop.inner[k]);
    }
  }

  LoopSchedule choose_methods(Nest& nest, std::size_t depth, bool starts_perfect_nest) {
    const bool is_free = depth >= given_.size();
    const bool is_resolved = in_.reads_task_buffer && depth + 1 == given_.size();
    if (in_.may_tie && (is_resolved || (is_free && starts_perfect_nest))) {
      fuse_short_rows(nest, depth);
    }
    if (is_resolved && nest.inner.empty()) {
      return {.vectors = choose_run(nest, depth, in_.target), .reads_task_buffer = true};
    }
    if (is_free && starts_perfect_nest) {
      if (const auto found = find_transposition(nest, depth, in_.target)) {
        LoopSchedule head = serial(nest);
        LoopSchedule* loop = &head;
        for (std::size_t level = 0; level < found->level; ++level) loop = &loop->inner.front();
        loop->transposition = found->tile;
        return head;
      }
      if (in_.may_tie) unroll_interleaved_planes(nest, depth);
    }
    if (is_free) {
      LoopSchedule loop;
      if (in_.may_tie) loop.vectors = choose_tile(nest, depth, in_.target);
      if (loop.is_serial() && nest.inner.empty()) {
        retype_run(nest, depth, 1);
        loop.vectors = choose_run(nest, depth, in_.target);
      }
      if (!loop.is_serial()) {
        loop.inner = serial(nest).inner;
        return loop;
      }
    }
    LoopSchedule loop{.reads_task_buffer = is_resolved};
    const bool is_perfect = is_free && holds_one_loop(nest);
    for (Nest& inner : nest.inner) {
      loop.inner.push_back(choose_methods(inner, depth + 1, !is_perfect));
    }
    return loop;
  }

  void add_streaming(const Nest& nest, LoopSchedule& loop, std::size_t depth) {
    if (loop.transposition) return;
    if (loop.share != LoopSchedule::Share::one_step && may_take_whole_steps(loop, depth)) {
      const Size steps = depth < loops.size() ? loops[depth].block : Size(nest.extent);
      loop.streaming = choose_streaming(nest, depth, steps, loop.vectors ? loop.vectors->steps : 1);
    }
    if (loop.streaming) take_whole_steps(loop, depth);
    if (loop.streaming || loop.vectors) return;
    for (std::size_t k = 0; k < nest.inner.size(); ++k) {
      add_streaming(nest.inner[k], loop.inner[k], depth + 1);
    }
  }

  /// Inner loops that are cut only in case they are long need not be, once a step is known to be
  /// short enough for streaming.
  bool may_take_whole_steps(const LoopSchedule& loop, std::size_t depth) const {
    if (depth + 1 >= loops.size()) return true;
    const Blocking& inner = loops[depth + 1];
    return given_.empty() && !loop.transposition && (inner.varies() || inner.is_whole()) &&
           !loop.inner.front().transposition && may_take_whole_steps(loop.inner.front(), depth + 1);
  }

  void take_whole_steps(LoopSchedule& loop, std::size_t depth) {
    if (depth + 1 >= loops.size()) return;
    take_whole_steps(loop.inner.front(), depth + 1);
    loop.inner.front().share = LoopSchedule::Share::whole;
    loops.pop_back();
  }

  std::vector<Blocking> given_;
  Circumstances in_;
};

/// Adds the routine for `nest` to `job`, whose loops it divides unless they are divided already.
void add_call(const Nest& nest, Circumstances circumstances, Job& job, Kernel& kernel) {
  circumstances.may_tie = !kernel.is_general();
  RoutineChooser choice(nest, circumstances, job.loops);
  job.loops = std::move(choice.loops);
  job.calls.push_back(kernel.add(std::move(choice.routine)));
}

bool is_transposition(Nest nest, const CpuTarget& target) {
  return find_transposition(nest, 0, target).has_value();
}

/// Pieces of varying lengths each get a call, so that any number of them share a few routines.
/// Only short rows that are streamed must be written in one.
bool parts_varying_pieces(Nest& nest, const Circumstances& circumstances) {
  const Nest& body = *perfect_loops(nest).back();
  const std::vector<Piece> pieces = pieces_of(body);
  if (std::ranges::none_of(pieces, &Piece::varies)) return false;
  return !circumstances.streams || !std::ranges::all_of(pieces, &Piece::is_idle_when_empty) ||
         step_bytes(body) > 2 * streaming_chunk_bytes;
}

Job make_job(Nest nest, Circumstances circumstances, Kernel& kernel) {
  Job job;
  const std::size_t statements = count_statements(nest);
  if (statements > most_prefetched_statements && !circumstances.streams) {
    circumstances.prefetches = false;
  }
  if (!circumstances.is_small) guard_table_sizes(nest, kernel.target());
  if (statements > most_statements || parts_varying_pieces(nest, circumstances)) {
    const std::int64_t least_steps = statements > most_statements ? least_steps_per_call : 1;
    job.loops = block_perfect_loops(nest, least_steps, circumstances.is_small);
    for (const Nest& piece : separate_pieces(nest)) add_call(piece, circumstances, job, kernel);
    return job;
  }
  std::optional<ResolvedLookups> resolved = resolve_lookups(nest, kernel.target());
  if (resolved && !is_transposition(nest, kernel.target())) {
    MoveRoutine& resolver = *resolved->resolver;
    if (circumstances.prefetches) {
      choose_prefetches(resolver.nest, resolver.schedule, kernel.target());
    }
    job.loops = std::move(resolved->loops);
    job.calls.push_back(kernel.add(std::move(resolved->resolver)));
    nest = std::move(resolved->mover);
    circumstances.reads_task_buffer = true;
  }
  add_call(nest, circumstances, job, kernel);
  return job;
}

Size traffic_of(const Move& move) {
  constexpr std::int64_t most_bytes = std::int64_t{1} << 60;
  Size bytes = 0;
  for (const Nest& nest : move.nests) {
    bytes += bytes_of(nest);
    if (!bytes.varies()) bytes = least(bytes, most_bytes);
  }
  return bytes;
}

bool only_copies(const Move& move) {
  bool copies = true;
  for (const Nest& nest : move.nests) {
    for_each_statement(nest, [&](const Statement& statement) {
      copies = copies && is_plain(statement) && !has_varying_lookup(statement);
    });
  }
  return copies;
}

bool stays_on_one_core(const Move& move, Size bytes, Scale scale, const CpuTarget& target) {
  if (bytes.varies() && scale != Scale::own) return scale == Scale::small;
  const std::int64_t copied =
      only_copies(move) ? std::min(target.l2_bytes, most_unthreaded_bytes) : 0;
  return bytes <= std::max(copied, least_threaded_bytes - 1);
}

void add_phase(const Move& move, Scale scale, Kernel& kernel) {
  if (move.nests.empty()) return;
  Phase phase{.bytes = traffic_of(move)};
  Circumstances in{kernel.target()};
  in.is_small = phase.stays_on_one_core = stays_on_one_core(move, phase.bytes, scale, in.target);
  const bool varies = phase.bytes.varies();
  in.prefetches = varies ? !in.is_small : phase.bytes > in.target.l2_bytes;
  const bool may_stream = !varies || (!in.is_small && scale == Scale::own);
  in.streams = phase.streams = may_stream && is_worth_streaming(move, phase.bytes, in.target);
  for (const Nest& root : move.nests) {
    for (Nest& part : distribute(root, in.is_small)) {
      phase.jobs.push_back(make_job(std::move(part), in, kernel));
    }
  }
  kernel.phases.push_back(std::move(phase));
}

}  // namespace

void schedule_move(const Move& move, Kernel& kernel, Scale scale) {
  const bool is_small = stays_on_one_core(move, traffic_of(move), scale, kernel.target());
  Move moving = move;
  const Move packing = pack_tables(moving, packing_policy(is_small, kernel));
  add_phase(packing, Scale::large, kernel);
  add_phase(moving, scale, kernel);
}

}  // namespace ixjit::cpu
