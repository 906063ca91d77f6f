#include "codegen/cpu/move/prefetch.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <set>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/emit/amount.hpp"
#include "codegen/cpu/move/pieces.hpp"

namespace ixjit::cpu {
namespace {

/// How far ahead to ask: about what memory delivers in the time that it takes to answer.
constexpr std::int64_t lines_ahead = 40;
constexpr std::int64_t looked_up_lines_ahead = 128;

/// A longer burst of requests stalls the core, so a long row is asked for bit by bit instead.
constexpr std::int64_t longest_burst_bytes = 1024;

/// Past this, a row that is read in order prefetches within itself.
constexpr std::int64_t longest_followed_bytes = std::int64_t{16} << 10;

/// Bursts up to this many lines are written out, not looped over.
constexpr std::int64_t most_unrolled_lines = 8;

/// A loop with fewer than this many times the steps that it looks ahead mostly looks past its end.
constexpr std::int64_t least_lookaheads = 2;

/// One load, seen from one of its loops.
struct Reading {
  Reading(const Piece& of, Ref at, std::size_t loop)
      : piece(of),
        ref(at),
        load(piece.code()[at]),
        address(address_of(piece.code(), load)),
        needs(dependencies(piece.code())),
        depth(loop),
        stride(address.strides[depth]),
        pace(std::abs(typical(stride))),
        is_looked_up((lookup_dependencies(address, needs) & loop_bit(depth)) != 0),
        table_inside(lookup_span(piece.code(), load, needs, loops_from(depth + 1))),
        row(footprint_of(piece, address, size_of(load.dtype))) {}

  const Piece& piece;
  Ref ref;
  const Instruction& load;
  const Instruction& address;
  std::vector<LoopSet> needs;
  std::size_t depth;
  Size stride;
  std::int64_t pace;
  bool is_looked_up;
  Size table_inside;  ///< the bytes among which inner loops look elements up
  Footprint row;      ///< what one step reads, those aside
};

/// Where a later step reads, if it is worth asking: all but `kind` and what it is a prefetch of.
std::optional<Prefetch> look_ahead(const Reading& reading, Footprint run, std::int64_t steps,
                                   std::int64_t extent, const CpuTarget& target) {
  const std::int64_t bytes = typical(run.bytes());
  const std::int64_t lines = ceil_div(bytes, cache_line_bytes);
  const std::int64_t pace = reading.pace;
  const bool is_apart = reading.is_looked_up || pace > (bytes + cache_line_bytes) / steps;
  Prefetch prefetch{.offset = run.begin,
                    .bytes = run.bytes(),
                    .last_byte = is_apart && bytes > size_of(reading.load.dtype)};
  std::int64_t ahead = 0;
  if (reading.is_looked_up) {
    const Size table =
        lookup_span(reading.piece.code(), reading.load, reading.needs, loop_bit(reading.depth));
    if (!table.varies() && table <= target.l2_bytes / 2) return std::nullopt;
    ahead = std::min(ceil_div(looked_up_lines_ahead, lines + 1), extent / least_lookaheads);
    prefetch.steps_ahead = ahead;
  } else {
    if (pace < ceil_div(cache_line_bytes / 4, steps)) return std::nullopt;
    ahead =
        is_apart ? ceil_div(lines_ahead, lines) : ceil_div(lines_ahead * cache_line_bytes, pace);
    prefetch.offset = (run.begin + Amount(ahead) * reading.stride).size();
  }
  return ahead > 0 && extent >= least_lookaheads * ahead ? std::optional(prefetch) : std::nullopt;
}

/// Works out at each call how far to aim ahead of a row whose length varies, and whose steps are
/// `pace` bytes. One that is too long to follow aims further along itself.
void aim_for_any_length(Prefetch& aim, const Reading& reading, std::int64_t pace) {
  const Amount bytes = reading.row.bytes();
  const Amount lines = ceil_div(bytes, cache_line_bytes);
  const Amount is_too_long = longest_followed_bytes < bytes;
  Amount later_row = 0;
  if (reading.is_looked_up) {
    aim.steps_ahead = select(is_too_long, 0, ceil_div(looked_up_lines_ahead, lines + 1)).size();
  } else {
    later_row = ceil_div(lines_ahead, lines) * reading.stride;
  }
  const std::int64_t along_itself = (pace < 0 ? -lines_ahead : lines_ahead) * cache_line_bytes;
  aim.offset = select(is_too_long, along_itself, later_row).size();
}

/// Interleaved readers of one tensor need one prefetch between them.
bool is_beside(const Reading& reading, const std::vector<Pointer>& starts) {
  const Pointer& ours = reading.load.address.pointer;
  return reading.address.addends.empty() && std::ranges::any_of(starts, [&](const Pointer& start) {
           return start.same_tensor(ours) &&
                  std::abs(typical(start.offset - ours.offset)) < cache_line_bytes;
         });
}

class PrefetchChooser {
 public:
  explicit PrefetchChooser(const CpuTarget& target) : target_(target) {}

  void visit(const Nest& nest, LoopSchedule& loop, std::size_t depth) {
    if (loop.transposition) return;
    const std::vector<Piece> pieces = pieces_of(nest);
    std::vector<Pointer> starts;
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
      const Code& code = pieces[piece].code();
      for (Ref ref = 0; ref < std::ssize(code); ++ref) {
        const Pointer& start = code[ref].address.pointer;
        const bool is_wanted = code[ref].op == Op::load && !start.same_tensor(task_buffer(0));
        if (!is_wanted || served_.contains(&code[ref])) continue;
        const Reading reading(pieces[piece], ref, depth);
        if (!is_beside(reading, starts) && !serve(nest, loop, reading, piece)) continue;
        served_.insert(&code[ref]);
        starts.push_back(start);
      }
    }
    for (std::size_t k = 0; k < nest.inner.size() && !loop.vectors; ++k) {
      visit(nest.inner[k], loop.inner[k], depth + 1);
    }
  }

 private:
  /// False if inner loops have more to do for this load.
  bool serve(const Nest& nest, LoopSchedule& loop, const Reading& reading, std::size_t piece) {
    Footprint run = reading.row;
    std::int64_t steps = 1;
    if (loop.vectors) {
      if (reading.is_looked_up || reading.pace > cache_line_bytes) return false;
      steps = loop.vectors->steps;
      run = {0, reading.pace * steps};
    } else if (follow_row(nest, loop, reading, piece)) {
      return true;
    }
    const std::int64_t bytes = typical(run.bytes());
    const bool is_long = bytes > longest_burst_bytes && !loop.vectors;
    const bool is_one_run = bytes / typical(reading.piece.elements()) <= cache_line_bytes * steps;
    if (!reading.table_inside.is(0) || !is_one_run) return false;
    if (is_long && !reading.is_looked_up) return false;
    if (is_long) run.end = run.begin + longest_burst_bytes;

    std::optional<Prefetch> prefetch =
        look_ahead(reading, run, steps, typical(nest.extent), target_);
    if (!prefetch) return false;
    if (is_long) prefetch->bytes = least(Amount(reading.row.bytes()), longest_burst_bytes).size();
    prefetch->statement = piece;
    prefetch->load = reading.ref;
    loop.prefetches.push_back(*prefetch);
    return !is_long;
  }

  /// Has the innermost loop over a long row ask for a later row as it goes.
  bool follow_row(const Nest& nest, LoopSchedule& loop, const Reading& reading, std::size_t piece) {
    const auto holds_it = [&](const Nest& inner) {
      return std::ranges::any_of(pieces_of(inner), [&](const Piece& held) {
        return held.statement == reading.piece.statement;
      });
    };
    const auto inner = std::ranges::find_if(nest.inner, holds_it);
    if (inner == nest.inner.end()) return false;
    LoopSchedule& follower = loop.inner[static_cast<std::size_t>(inner - nest.inner.begin())];
    const bool varies = inner->extent.varies();
    if (!follower.vectors || (follower.share != LoopSchedule::Share::whole && !varies)) {
      return false;
    }

    // A table that the row looks elements up in is worth fetching whole if most lines are hit.
    const bool is_table = !reading.table_inside.is(0);
    const bool ascends = std::ranges::all_of(
        reading.address.addends, [](const Multiple& addend) { return typical(addend.factor) > 0; });
    if (is_table && (varies || reading.table_inside.varies() || !ascends ||
                     !reading.address.strides.back().is(0))) {
      return false;
    }
    const std::int64_t longest = is_table ? target_.l2_bytes / 4 : longest_followed_bytes;
    std::int64_t bytes = typical(is_table ? reading.table_inside : reading.row.bytes());
    if (varies) bytes = std::min(bytes, longest);
    const std::int64_t pace = is_table ? ceil_div(bytes, typical(inner->extent))
                                       : typical(reading.address.strides[reading.depth + 1]);
    if (bytes <= longest_burst_bytes || bytes > longest || std::abs(pace) > cache_line_bytes) {
      return false;
    }
    std::optional<Prefetch> aim = look_ahead(reading, {0, bytes}, 1, typical(nest.extent), target_);
    if (!aim) return false;
    if (varies) aim_for_any_length(*aim, reading, pace);
    loop.prefetches.push_back(
        {Prefetch::Kind::aim, piece, reading.ref, aim->steps_ahead, aim->offset});

    const std::vector<Piece> pieces = pieces_of(*inner);
    const auto place = std::ranges::find(pieces, reading.piece.statement, &Piece::statement);
    follower.prefetches.push_back({.kind = Prefetch::Kind::follow,
                                   .statement = static_cast<std::size_t>(place - pieces.begin()),
                                   .load = reading.ref,
                                   .offset = pace,
                                   .bytes = std::abs(pace) * follower.vectors->steps});
    return true;
  }

  const CpuTarget& target_;
  std::set<const Instruction*> served_;
};

void ask_for(RoutineBuilder& b, Value start, const Prefetch& prefetch) {
  const Value bytes = b.value_of(prefetch.bytes);
  if (prefetch.bytes.baked() && prefetch.bytes <= most_unrolled_lines * cache_line_bytes) {
    for (std::int64_t at = 0; at < prefetch.bytes; at += cache_line_bytes) b.prefetch(start + at);
  } else {
    b.loop_at_least_once(b.number(0), bytes, cache_line_bytes,
                         [&](Value at) { b.prefetch(start + at); });
  }
  if (prefetch.last_byte) b.prefetch(start + (bytes - 1));
}

}  // namespace

void choose_prefetches(const Nest& nest, LoopSchedule& schedule, const CpuTarget& target) {
  PrefetchChooser(target).visit(nest, schedule, 0);
}

void emit_prefetches(std::span<const Prefetch> prefetches, std::span<const Cursor> cursors,
                     Value index, Value end, std::span<Cursor> entered) {
  for (const Prefetch& prefetch : prefetches) {
    const Cursor& cursor = cursors[prefetch.statement];
    RoutineBuilder& b = cursor.builder();
    const Value offset = b.value_of(prefetch.offset);
    if (prefetch.kind == Prefetch::Kind::follow) {
      ask_for(b, cursor.later_row(prefetch.load) + index * offset, prefetch);
      continue;
    }
    const Value step =
        prefetch.steps_ahead ? min(index + b.value_of(*prefetch.steps_ahead), end - 1) : index;
    const Value start = cursor.silent().enter(step).source(prefetch.load) + offset;
    if (prefetch.kind == Prefetch::Kind::aim) {
      entered[prefetch.statement].aim(prefetch.load, start);
    } else {
      ask_for(b, start, prefetch);
    }
  }
}

}  // namespace ixjit::cpu
