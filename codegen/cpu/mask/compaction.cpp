#include <algorithm>
#include <fmt/core.h>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/cpu/mask/flags.hpp"
#include "codegen/cpu/mask/masks.hpp"
#include "codegen/cpu/mask/positions.hpp"
#include "codegen/cpu/move/vectors.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Above one true flag in this many, a sparse word too often needs a second helping, and nearly
/// every line of the source is read.
constexpr std::int64_t sparse_ratio = 48;

/// A shuffle of fewer lanes is no quicker than positions are, and the table for more is too large.
constexpr int least_packed_lanes = 4;
constexpr int most_packed_lanes = 8;

/// The shuffles in one step of the loop over a word. More would only take longer to compile.
constexpr int packs_at_once = 4;

/// A word's last shuffle may write this many values past the word's own.
constexpr std::int64_t most_spilled = 16;

/// Most flags of a shorter row would be left over from its words, and be taken one by one.
constexpr std::int64_t least_row = 2 * flags_per_word;

/// The sum of loop variables that a value is, as those of `nonzero` are.
const Instruction* as_coordinate(const Code& code, Ref value) {
  if (code[value].op == Op::cast && is_integer(code[value].dtype)) value = code[value].operands[0];
  return code[value].op == Op::sum && code[value].addends.empty() ? &code[value] : nullptr;
}

/// What the two ways to compact share: the chunks, and the ranks that each fills.
class CompactChunks : public Routine {
 public:
  CompactChunks(const Compact& compact, Flags of_mask)
      : flags(std::move(of_mask)),
        outputs_(compact.outputs),
        table_(compact.table),
        limit_(compact.limit) {}

  void describe(Spec& spec) override {
    flags.describe(spec);
    spec.pass(table_, limit_);
    for (Compact::Output& output : outputs_) {
      spec.fix(output.value);
      spec.pass(output.destination);
    }
  }

  void emit(RoutineBuilder& b) const override {
    const Cursor outside(b, flags.code, Checks::silent);
    const auto rank_at = [&](Value chunk) {
      const Value counted = b.load(b.pointer_to(table_) + chunk * count_bytes, DType::i64);
      return min(counted, b.value_of(limit_));
    };
    const Value task_end = rank_at(b.box_end(0));
    b.loop_at_least_once(b.box_begin(0), b.box_end(0), 1, [&](Value chunk) {
      const Value first = rank_at(chunk);
      const Value last = rank_at(chunk + 1);
      b.when(first < last, [&] {
        const Value is_dense = (last - first) * sparse_ratio > mask_chunk;
        emit_chunk(outside, chunk, {first, last, task_end, is_dense});
      });
    });
  }

  std::string to_string() const override {
    std::string text = flags.to_string() + values_text();
    for (const auto& [value, destination] : outputs_) {
      text += fmt::format("    if flag: {}[rank] = %{}\n", ixjit::to_string(destination), value);
    }
    return text;
  }

  Flags flags;

 protected:
  struct Ranks {
    Value begin;
    Value end;
    Value task_end;  ///< a shuffle may spill up to here, since this task writes those ranks later
    Value is_dense;
  };

  virtual void emit_chunk(const Cursor& outside, Value chunk, const Ranks& ranks) const = 0;
  virtual std::string values_text() const { return {}; }

  const std::vector<Compact::Output>& outputs() const { return outputs_; }

  static void put(RoutineBuilder& b, const Address& destination, Value rank, Value values) {
    values = as_stored(values);
    b.store(b.pointer_to(destination) + rank * size_of(values.dtype), values);
  }

  void write(const Cursor& element, Value rank) const {
    for (const auto& [value, destination] : outputs_) {
      put(element.builder(), destination, rank, element.value(value));
    }
  }

 private:
  std::vector<Compact::Output> outputs_;
  Address table_;
  Number limit_;
};

/// Values that lie in long rows, beside their flags.
class CompactRows final : public CompactChunks {
 public:
  CompactRows(const Compact& compact, const CpuTarget& target)
      : CompactChunks(compact, {compact.extents, compact.code, compact.flag, target}) {
    for (const Compact::Output& output : outputs()) {
      packed_lanes_ = std::min(packed_lanes_, lanes_for({flags.code, output.value}, target));
    }
    if (packed_lanes_ < least_packed_lanes) packed_lanes_ = 0;
  }

  void describe(Spec& spec) override {
    spec.fix('k', packed_lanes_);
    CompactChunks::describe(spec);
  }

  std::vector<std::string_view> techniques() const override { return {"mask compaction"}; }

 private:
  void emit_chunk(const Cursor& outside, Value chunk, const Ranks& ranks) const override {
    RoutineBuilder& b = outside.builder();
    const Variable rank(ranks.begin);
    flags.for_each_row(outside, chunk, [&](const Cursor& row, Value begin, Value end) {
      const Positions positions(b);
      const auto add_word = [&](Value column, Value word) {
        const auto dense = [&] {
          flags.prefetch_past(row, column);
          if (packed_lanes_ == 0) return positions.add_dense_word(column - begin, word);
          pack_word(row, column, word, rank);
        };
        const Value has_room = rank.get() + (flags_per_word + most_spilled) <= ranks.task_end;
        b.when(packed_lanes_ == 0 ? ranks.is_dense : ranks.is_dense & has_room, dense,
               [&] { positions.add_sparse_word(column - begin, word); });
      };
      flags.scan(row, begin, end, add_word,
                 [&](Value column, Value flag) { positions.add_flag(column - begin, flag); });

      const Value start = rank.get();
      const Value count = min(positions.count(), ranks.end - start);
      b.loop(b.number(0), count, 1,
             [&](Value k) { write(row.enter(begin + positions.at(k)), start + k); });
      rank.set(start + count);
    });
  }

  void pack_word(const Cursor& row, Value column, Value word, const Variable& rank) const {
    RoutineBuilder& b = row.builder();
    const int lanes = packed_lanes_;
    const int step = lanes * packs_at_once;
    std::vector<Packer> packers;
    for (const Compact::Output& output : outputs()) {
      packers.emplace_back(b, lanes, size_of(flags.code[output.value].dtype));
    }
    const Variable rest(word);
    b.loop_at_least_once(column, column + flags_per_word, step, [&](Value start) {
      for (int first = 0; first < step; first += lanes) {
        const Value kept = (rest.get() >> first) & ((1 << lanes) - 1);
        Lanes part(row, {LaneLoop::consecutive(start + first, lanes)});
        for (std::size_t k = 0; k < packers.size(); ++k) {
          const auto& [value, destination] = outputs()[k];
          put(b, destination, rank.get(), packers[k].pack(as_stored(part.vector(value)), kept));
        }
        rank.set(rank.get() + ones_in(kept));
      }
      rest.set(rest.get() >> step);
    });
  }

  int packed_lanes_ = most_packed_lanes;  ///< or 0, if dense words go by their positions too
};

/// Coordinates, and values in short rows. The flags have loops of their own, which are most often
/// just one, and each true position is divided out into the loops of the values.
class CompactPositions final : public CompactChunks {
 public:
  CompactPositions(const Compact& compact, bool are_coordinates, const CpuTarget& target)
      : CompactChunks(compact, flags_alone(compact, target)),
        extents_(compact.extents),
        code_(compact.code),
        in_vectors_(are_coordinates &&
                    flags.elements <= std::numeric_limits<std::uint32_t>::max()) {}

  void describe(Spec& spec) override {
    spec.fix('p', in_vectors_);
    describe_rows(spec, extents_);
    spec.add(code_, 0, 1);
    CompactChunks::describe(spec);
  }

  std::vector<std::string_view> techniques() const override { return {"mask positions"}; }

 private:
  static Flags flags_alone(Compact compact, const CpuTarget& target) {
    Code code = needed_by(compact.code, {&compact.flag, 1});
    merge_loops(code, compact.extents);
    return {compact.extents, std::move(code), compact.flag, target};
  }

  std::string values_text() const override {
    return "  at each true position:\n" + ixjit::to_string(code_, 4);
  }

  void emit_chunk(const Cursor& outside, Value chunk, const Ranks& ranks) const override {
    RoutineBuilder& b = outside.builder();
    const Positions positions(b);
    const Variable passed(b.number(0));
    flags.for_each_row(outside, chunk, [&](const Cursor& row, Value begin, Value end) {
      const Value shift = passed.get() - begin;
      const auto add_word = [&](Value column, Value word) {
        b.when(
            ranks.is_dense, [&] { positions.add_dense_word(column + shift, word); },
            [&] { positions.add_sparse_word(column + shift, word); });
      };
      flags.scan(row, begin, end, add_word,
                 [&](Value column, Value flag) { positions.add_flag(column + shift, flag); });
      passed.set(end + shift);
    });

    const Value first = chunk * mask_chunk;
    const Value count = min(positions.count(), ranks.end - ranks.begin);
    const auto lanes = static_cast<int>(b.target().vector_bytes / size_of(DType::u32));
    const Value vectors_end = in_vectors_ ? count & -lanes : b.number(0);
    b.loop(b.number(0), vectors_end, lanes, [&](Value k) {
      const Value places = positions.at(k, lanes, DType::u32) + convert(first, DType::u32);
      write_coordinates(b, unravel(b, places, extents_), ranks.begin + k);
    });
    const Cursor start(b, code_, Checks::silent);
    b.loop(vectors_end, count, 1, [&](Value k) {
      write(start.enter(unravel(b, first + positions.at(k), extents_)), ranks.begin + k);
    });
  }

  void write_coordinates(RoutineBuilder& b, const std::vector<Value>& steps, Value rank) const {
    for (const auto& [value, destination] : outputs()) {
      const Instruction& sum = *as_coordinate(code_, value);
      const auto typed = [dtype = code_[value].dtype](Value part) { return convert(part, dtype); };
      Value total = typed(b.value_of(sum.offset));
      for (std::size_t depth = 0; depth < steps.size(); ++depth) {
        total = total + typed(steps[depth]) * typed(b.value_of(sum.strides[depth]));
      }
      put(b, destination, rank, splat(total, steps.front().lanes));
    }
  }

  std::vector<Number> extents_;
  Code code_;
  bool in_vectors_;
};

}  // namespace

void schedule_compact(const Compact& compact, Kernel& kernel) {
  Size written = 0;
  bool are_coordinates = true;
  for (const Compact::Output& output : compact.outputs) {
    written += size_of(compact.code[output.value].dtype) * compact.limit;
    are_coordinates = are_coordinates && as_coordinate(compact.code, output.value) != nullptr;
  }
  std::unique_ptr<CompactChunks> routine;
  if (are_coordinates ||
      (compact.extents.size() > 1 && typical(compact.extents.back()) < least_row)) {
    routine = std::make_unique<CompactPositions>(compact, are_coordinates, kernel.target());
    written *= 2;  // its flags' code leaves out what the values read
  } else {
    routine = std::make_unique<CompactRows>(compact, kernel.target());
  }
  const Flags& flags = routine->flags;
  flags.add_phase(std::move(routine), written, kernel);
}

}  // namespace ixjit::cpu
