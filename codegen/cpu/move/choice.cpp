#include "codegen/cpu/move/choice.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "codegen/cpu/move/any_length.hpp"
#include "codegen/cpu/move/lookups.hpp"
#include "codegen/cpu/move/packing.hpp"
#include "codegen/cpu/move/pieces.hpp"
#include "codegen/cpu/move/prefetch.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/move/stock.hpp"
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

struct Circumstances {
  const CpuTarget& target;
  Baking& baking;
  bool streams = false;
  bool prefetches = false;
  bool may_tie = true;             ///< the code may be tied to the lengths of short rows
  bool reads_task_buffer = false;  ///< along the last loop that is given
};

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
      loops = divide_into_tasks(*routine, in_.streams, in_.target);
    } else {
      share_out(routine->schedule, loops = given_);
    }
    if (in_.streams) add_streaming(routine->nest, routine->schedule, 0);
    if (in_.prefetches) choose_prefetches(routine->nest, routine->schedule, in_.target);
  }

  std::unique_ptr<MoveRoutine> routine = std::make_unique<MoveRoutine>();
  std::vector<Blocking> loops;
  bool is_tied = false;

 private:
  static LoopSchedule serial(const Nest& nest) {
    LoopSchedule loop;
    for (const Nest& inner : nest.inner) loop.inner.push_back(serial(inner));
    return loop;
  }

  LoopSchedule choose_methods(Nest& nest, std::size_t depth, bool starts_perfect_nest) {
    const bool is_free = depth >= given_.size();
    const bool is_resolved = in_.reads_task_buffer && depth + 1 == given_.size();
    if (is_resolved || (is_free && starts_perfect_nest)) {
      is_tied |= in_.may_tie && fuse_short_rows(nest, depth);
    }
    if (is_resolved && nest.inner.empty()) {
      return {.vectors = choose_run(nest, depth, in_.target), .reads_task_buffer = true};
    }
    if (is_free && starts_perfect_nest) {
      if (const auto found = find_transposition(nest, depth, in_.target, in_.baking)) {
        LoopSchedule head = serial(nest);
        LoopSchedule* loop = &head;
        for (std::size_t level = 0; level < found->level; ++level) loop = &loop->inner.front();
        loop->transposition = found->tile;
        return head;
      }
      is_tied |= in_.may_tie && unroll_interleaved_planes(nest, depth);
    }
    if (is_free) {
      LoopSchedule loop;
      if (in_.may_tie) loop.vectors = choose_tile(nest, depth, in_.target);
      is_tied |= loop.vectors.has_value();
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
    const bool is_perfect = is_free && nest.statements.empty() && nest.inner.size() == 1;
    for (Nest& inner : nest.inner) {
      loop.inner.push_back(choose_methods(inner, depth + 1, !is_perfect));
    }
    return loop;
  }

  void add_streaming(const Nest& nest, LoopSchedule& loop, std::size_t depth) {
    if (loop.transposition) return;
    const bool has_whole_steps = loops.size() <= depth + 1;
    if (loop.share != LoopSchedule::Share::one_step && has_whole_steps) {
      const std::int64_t steps = depth < loops.size() ? Number(loops[depth].block) : nest.extent;
      loop.streaming = choose_streaming(nest, depth, steps, loop.vectors ? loop.vectors->steps : 1);
    }
    if (loop.streaming || loop.vectors) return;
    for (std::size_t k = 0; k < nest.inner.size(); ++k) {
      add_streaming(nest.inner[k], loop.inner[k], depth + 1);
    }
  }

  std::vector<Blocking> given_;
  Circumstances in_;
};

/// Adds the routine for `nest` to `job`, whose loops it divides unless they are divided already.
void add_call(const Nest& nest, Circumstances circumstances, Job& job, Kernel& kernel) {
  std::optional<RoutineChooser> choice(std::in_place, nest, circumstances, job.loops);
  if (choice->is_tied && !kernel.welcomes(*choice->routine)) {
    circumstances.may_tie = false;
    choice.emplace(nest, circumstances, job.loops);
  }
  serve_any_length(*choice->routine, job.loops.empty() ? &choice->loops : nullptr, kernel.baking());
  job.loops = std::move(choice->loops);
  job.calls.push_back(kernel.add(std::move(choice->routine)));
}

bool is_transposition(Nest nest, const Kernel& kernel) {
  return find_transposition(nest, 0, kernel.target(), kernel.baking()).has_value();
}

Job make_job(Nest nest, Circumstances circumstances, Kernel& kernel) {
  Job job;
  if (count_statements(nest) > most_prefetched_statements && !circumstances.streams) {
    circumstances.prefetches = false;
  }
  if (count_statements(nest) > most_statements) {
    job.loops = block_perfect_loops(nest, least_steps_per_call);
    for (const Nest& piece : separate_pieces(nest)) add_call(piece, circumstances, job, kernel);
    return job;
  }
  std::optional<ResolvedLookups> resolved = resolve_lookups(nest, kernel.target());
  if (resolved && !is_transposition(nest, kernel)) {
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

std::int64_t traffic_of(const Move& move) {
  std::int64_t bytes = 0;
  for (const Nest& nest : move.nests) {
    bytes = least(bytes + bytes_of(nest), std::int64_t{1} << 60);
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

void add_phase(const Move& move, Kernel& kernel) {
  const CpuTarget& target = kernel.target();
  Phase phase{.bytes = traffic_of(move), .streams = is_worth_streaming(move, target)};
  phase.stays_on_one_core =
      phase.bytes <= std::min(target.l2_bytes, most_unthreaded_bytes) && only_copies(move);
  const Circumstances circumstances{target, kernel.baking(), phase.streams,
                                    phase.bytes > target.l2_bytes};
  for (const Nest& root : move.nests) {
    for (Nest& part : distribute(root)) {
      phase.jobs.push_back(make_job(std::move(part), circumstances, kernel));
    }
  }
  if (!phase.jobs.empty()) kernel.phases.push_back(std::move(phase));
}

}  // namespace

void schedule_move(const Move& move, Kernel& kernel) {
  if (kernel.baking().wants_stock()) {
    Phase phase{stock_jobs(move, kernel), traffic_of(move)};
    if (!phase.jobs.empty()) return kernel.phases.push_back(std::move(phase));
  }
  Move packing;
  Move moving = move;
  for (Nest& root : moving.nests) {
    for (Nest& copy : pack_tables(root, kernel)) packing.nests.push_back(std::move(copy));
  }
  add_phase(packing, kernel);
  add_phase(moving, kernel);
}

}  // namespace ixjit::cpu
