#include "codegen/cpu/prefetch.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/pieces.hpp"

namespace ixjit::cpu {
inline std::int64_t knob2(const char* n, std::int64_t d) {
  const char* v = std::getenv(n);
  return v ? std::atoll(v) : d;
}
namespace {

/// How far ahead to ask: about what memory delivers in the time that it takes to answer.
#define lines_ahead knob2("K_LINES", 32)
#define looked_up_lines_ahead knob2("K_LLINES", 64)

/// A longer burst of requests stalls the core, and the hardware has found the run by then.
#define longest_burst_bytes knob2("K_BURST", 2048)

/// Bursts up to this many lines are written out, not looped over.
constexpr std::int64_t most_unrolled_lines = 8;

using LoadSet = std::set<std::pair<const Statement*, Ref>>;

class PrefetchChooser {
 public:
  explicit PrefetchChooser(const CpuTarget& target) : target_(target) {}

  void visit(const Nest& nest, LoopSchedule& loop, std::size_t depth) {
    if (loop.transposition) return;
    if (loop.share != LoopSchedule::Share::one_step) {
      const std::vector<Piece> pieces = pieces_of(nest);
      for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
        for (Ref ref = 0; ref < std::ssize(pieces[piece].code()); ++ref) {
          if (pieces[piece].code()[ref].op == Op::load)
            consider(nest, loop, depth, pieces, piece, ref);
        }
      }
    }
    if (loop.vectors) return;
    for (std::size_t k = 0; k < nest.inner.size(); ++k)
      visit(nest.inner[k], loop.inner[k], depth + 1);
  }

 private:
  void consider(const Nest& nest, LoopSchedule& loop, std::size_t depth,
                const std::vector<Piece>& pieces, std::size_t index, Ref ref) {
    const Piece& piece = pieces[index];
    const Instruction& load = piece.code()[ref];
    const Instruction& address = address_of(piece.code(), load);
    const std::vector<LoopSet> needs = dependencies(piece.code());
    const LoopSet lookups = lookup_dependencies(address, needs);
    const bool is_looked_up = (lookups & loop_bit(depth)) != 0;
    const std::int64_t stride = address.strides[depth];
    if (served_.contains({piece.statement, ref}) || lookups >= loop_bit(depth + 1)) return;

    Footprint run = footprint_of(piece, address, size_of(load.dtype));
    const std::int64_t steps = loop.vectors ? loop.vectors->steps : 1;
    if (is_looked_up) {
      const std::int64_t table = lookup_span(piece.code(), load, needs, loop_bit(depth));
      const bool is_one_run = run.bytes() <= 2 * piece.elements() * size_of(load.dtype);
      if (loop.vectors || table <= target_.l2_bytes / 2 || !is_one_run) return;
      run.end = std::min(run.end, run.begin + longest_burst_bytes);
    } else {
      if (stride == 0 || std::abs(stride) > std::int64_t{1} << 32) return;
      if (loop.vectors && std::abs(stride) > cache_line_bytes) return;
      if (loop.vectors) run = {0, std::abs(stride) * steps};
      if (run.bytes() > longest_burst_bytes || std::abs(stride) * steps < cache_line_bytes / 4)
        return;
    }

    const std::int64_t lines = ceil_div(run.bytes(), cache_line_bytes);
    const bool is_apart = is_looked_up || std::abs(stride) * steps > run.bytes() + cache_line_bytes;
    const std::int64_t ahead = is_looked_up ? ceil_div(looked_up_lines_ahead, lines + 1)
                               : is_apart
                                   ? ceil_div(lines_ahead, lines)
                                   : ceil_div(lines_ahead * cache_line_bytes, std::abs(stride));
    if (nest.extent < 4 * ahead) return;
    served_.emplace(piece.statement, ref);

    Prefetch prefetch{.statement = index,
                      .load = ref,
                      .offset = run.begin + (is_looked_up ? 0 : ahead * stride),
                      .bytes = run.bytes(),
                      .last_byte = is_apart && run.bytes() > size_of(load.dtype)};
    if (is_looked_up) prefetch.steps_ahead = ahead;
    const auto is_beside = [&](const Prefetch& other) {
      const Code& code = pieces[other.statement].code();
      const Pointer theirs = code[other.load].address.pointer;
      return theirs.same_tensor(load.address.pointer) &&
             address_of(code, code[other.load]).strides[depth] == stride &&
             std::abs(theirs.offset - load.address.pointer.offset) < cache_line_bytes &&
             other.bytes >= run.bytes() - cache_line_bytes;
    };
    if (is_looked_up || std::ranges::none_of(loop.prefetches, is_beside)) {
      loop.prefetches.push_back(prefetch);
    }
  }

  const CpuTarget& target_;
  LoadSet served_;
};

}  // namespace

void choose_prefetches(const Nest& nest, LoopSchedule& schedule, const CpuTarget& target) {
  PrefetchChooser(target).visit(nest, schedule, 0);
}

void emit_prefetches(std::span<const Prefetch> prefetches, std::span<const Cursor> cursors,
                     Value index, Value extent) {
  for (const Prefetch& prefetch : prefetches) {
    const Cursor& cursor = cursors[prefetch.statement];
    RoutineBuilder& b = cursor.builder();
    const Value step =
        prefetch.steps_ahead ? min(index + b.value_of(*prefetch.steps_ahead), extent - 1) : index;
    const Value start =
        cursor.silent().enter(step).source(prefetch.load) + b.value_of(prefetch.offset);
    const Value bytes = b.value_of(prefetch.bytes);

    if (prefetch.bytes.baked() && prefetch.bytes <= most_unrolled_lines * cache_line_bytes) {
      for (std::int64_t at = 0; at < prefetch.bytes; at += cache_line_bytes) b.prefetch(start + at);
    } else {
      b.loop_at_least_once(b.number(0), bytes, cache_line_bytes,
                           [&](Value at) { b.prefetch(start + at); });
    }
    if (prefetch.last_byte) b.prefetch(start + (bytes - 1));
  }
}

}  // namespace ixjit::cpu
