#include "codegen/cpu/masks.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/casts.hpp"
#include "codegen/cpu/flags.hpp"
#include "codegen/cpu/lanes.hpp"
#include "codegen/cpu/positions.hpp"
#include "codegen/cpu/regroup.hpp"
#include "codegen/cpu/vectors.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t count_bytes = 8;

/// Above one true flag in this many, a sparse word too often needs a second helping, and nearly
/// every line of the source is read.
constexpr std::int64_t sparse_ratio = 48;

/// Sources with a wider stride have lines that a dense mask skips.
constexpr std::int64_t widest_prefetched_stride = 16;

constexpr std::int64_t prefetch_bytes_ahead = 2048;

/// LLVM makes one instruction of this where the target has it.
Value permute_by(Value values, Value order) {
  const Value places = convert(order, opaque_dtype(size_of(values.dtype)));
  std::vector<Value> lanes;
  for (int lane = 0; lane < order.lanes; ++lane)
    lanes.push_back(extract(values, extract(places, lane)));
  return join(lanes);
}

/// Leaves each chunk's count one place after it in the table.
struct CountChunks final : Routine {
  Flags flags;
  Address table;

  CountChunks(const Count& count, const CpuTarget& target)
      : flags(count.extents, count.code, count.flag, target), table(count.table) {}

  void describe(Spec& spec) override {
    spec.fix('c');
    flags.describe(spec);
    spec.pass(table);
  }

  void emit(RoutineBuilder& b) const override {
    const Cursor outside(b, flags.code);
    const Value counts = b.pointer_to(table) + count_bytes;
    b.loop_at_least_once(b.box_begin(0), b.box_end(0), 1, [&](Value chunk) {
      const Variable count(b.number(0));
      flags.for_each_row(outside, chunk, [&](const Cursor& row, Value begin, Value end) {
        flags.scan(
            row, begin, end, [&](Value, Value word) { count.set(count.get() + ones_in(word)); },
            [&](Value, Value flag) { count.set(count.get() + flag); });
      });
      b.store(counts + chunk * count_bytes, count.get());
    });
  }

  std::vector<std::string_view> techniques() const override { return {"mask count"}; }
  std::string to_string() const override { return flags.to_string(); }
};

/// Turns those counts into running totals.
struct SumCounts final : Routine {
  Address table;

  explicit SumCounts(const Count& count) : table(count.table) {}

  void describe(Spec& spec) override {
    spec.fix('s');
    spec.pass(table);
  }

  void emit(RoutineBuilder& b) const override {
    const Value totals = b.pointer_to(table);
    const Variable total(b.number(0));
    b.store(totals, total.get());
    b.loop_at_least_once(b.box_begin(0), b.box_end(0), 1, [&](Value chunk) {
      const Value place = totals + (chunk + 1) * count_bytes;
      total.set(total.get() + b.load(place, DType::i64));
      b.store(place, total.get());
    });
  }

  std::vector<std::string_view> techniques() const override { return {}; }
  std::string to_string() const override { return "  running totals of the chunks\n"; }
};

struct CompactChunks final : Routine {
  Flags flags;
  Address table;
  Number limit;
  std::vector<Compact::Output> outputs;
  bool shuffles = true;  ///< eight values fit in a vector, so a dense word needs no positions

  CompactChunks(const Compact& compact, const CpuTarget& target)
      : flags(compact.extents, compact.code, compact.flag, target),
        table(compact.table),
        limit(compact.limit),
        outputs(compact.outputs) {
    for (const Compact::Output& output : outputs) {
      shuffles = shuffles && lanes_for({flags.code, output.value}, target) >= 8;
    }
  }

  void describe(Spec& spec) override {
    spec.fix('k');
    flags.describe(spec);
    spec.pass(table);
    spec.pass(limit);
    spec.fix(shuffles);
    for (Compact::Output& output : outputs) {
      spec.fix(output.value);
      spec.pass(output.destination);
    }
  }

  void emit(RoutineBuilder& b) const override {
    const Cursor outside(b, flags.code, Checks::silent);
    const auto rank_at = [&](Value chunk) {
      return min(b.load(b.pointer_to(table) + chunk * count_bytes, DType::i64), b.value_of(limit));
    };
    const Value task_end = rank_at(b.box_end(0));
    b.loop_at_least_once(b.box_begin(0), b.box_end(0), 1, [&](Value chunk) {
      const Value first = rank_at(chunk);
      const Value last = rank_at(chunk + 1);
      b.when(first < last, [&] {
        const Progress progress{Variable(first), last, task_end,
                                (last - first) * sparse_ratio > mask_chunk};
        flags.for_each_row(outside, chunk, [&](const Cursor& row, Value begin, Value end) {
          compact_row(row, begin, end, progress);
        });
      });
    });
  }

  struct Progress {
    Variable rank;
    Value chunk_end;
    Value task_end;  ///< a shuffle may spill up to here, since this task writes those ranks later
    Value is_dense;
  };

  void compact_row(const Cursor& row, Value begin, Value end, const Progress& progress) const {
    RoutineBuilder& b = row.builder();
    const Positions positions(b);
    const auto add_word = [&](Value column, Value word) {
      const auto dense = [&] {
        prefetch_sources(row, column);
        if (!shuffles) return positions.add_dense_word(column - begin, word);
        shuffle_word(row, column, word, progress.rank);
      };
      const Value has_room = progress.rank.get() + flags_per_word <= progress.task_end;
      b.when(shuffles ? progress.is_dense & has_room : progress.is_dense, dense,
             [&] { positions.add_sparse_word(column - begin, word); });
    };
    flags.scan(row, begin, end, add_word,
               [&](Value column, Value flag) { positions.add_flag(column - begin, flag); });

    const Value start = progress.rank.get();
    const Value count = min(positions.count(), progress.chunk_end - start);
    const auto lanes = static_cast<int>(b.target().vector_bytes / size_of(DType::i64));
    const Value vectors_end = are_coordinates() ? max(count, 0) & -lanes : b.number(0);
    b.loop(b.number(0), vectors_end, lanes,
           [&](Value k) { write_coordinates(row, positions.at(k, lanes) + begin, start + k); });
    b.loop(vectors_end, count, 1,
           [&](Value k) { write(row.enter(begin + positions.at(k)), start + k); });
    progress.rank.set(start + count);
  }

  void shuffle_word(const Cursor& row, Value column, Value word, const Variable& rank) const {
    RoutineBuilder& b = row.builder();
    const Value places = places_of_ones(b);
    for (int first = 0; first < flags_per_word; first += 8) {
      const Value byte = (word >> first) & 0xff;
      const Value order = b.load(places + byte * 8, DType::u8, 8);
      Lanes eight(row, {LaneLoop::consecutive(column + first, 8)});
      for (const auto& [value, destination] : outputs) {
        const Value values = as_stored(eight.vector(value));
        b.store(b.pointer_to(destination) + rank.get() * size_of(values.dtype),
                permute_by(values, order));
      }
      rank.set(rank.get() + ones_in(byte));
    }
  }

  void prefetch_sources(const Cursor& row, Value column) const {
    const Cursor element = row.enter(column);
    for (Ref ref = 0; ref < std::ssize(flags.code); ++ref) {
      if (flags.code[ref].op != Op::load) continue;
      const Number& stride = address_of(flags.code, flags.code[ref]).strides.back();
      if (!stride.baked() || stride > widest_prefetched_stride) continue;
      for (std::int64_t at = 0; at < stride * flags_per_word; at += cache_line_bytes) {
        row.builder().prefetch(element.source(ref) + (at + prefetch_bytes_ahead));
      }
    }
  }

  /// Whether every value is affine in the loops, as those of `nonzero` are.
  bool are_coordinates() const {
    return std::ranges::all_of(outputs, [&](const Compact::Output& output) {
      const Instruction& sum = flags.code[output.value];
      return sum.op == Op::sum && sum.addends.empty();
    });
  }

  void write_coordinates(const Cursor& row, Value columns, Value rank) const {
    RoutineBuilder& b = row.builder();
    for (const auto& [value, destination] : outputs) {
      const Value stride = b.value_of(flags.code[value].strides.back());
      b.store(b.pointer_to(destination) + rank * size_of(DType::i64),
              splat(columns * stride + row.partial_sum(value), columns.lanes));
    }
  }

  void write(const Cursor& element, Value rank) const {
    RoutineBuilder& b = element.builder();
    for (const auto& [value, destination] : outputs) {
      b.store(b.pointer_to(destination) + rank * size_of(flags.code[value].dtype),
              element.value(value));
    }
  }

  std::vector<std::string_view> techniques() const override { return {"mask compaction"}; }

  std::string to_string() const override {
    std::string text = flags.to_string();
    for (const auto& [value, destination] : outputs) {
      text += fmt::format("    if flag: {}[rank] = %{}\n", ixjit::to_string(destination), value);
    }
    return text;
  }
};

/// Adds a phase that runs a routine over the chunks of its flags. It gives their number.
template <class OverChunks>
std::int64_t add_chunk_phase(std::unique_ptr<OverChunks> routine, Kernel& kernel) {
  const std::int64_t chunks = ceil_div(routine->flags.elements, mask_chunk);
  const Nest chunk{.extent = mask_chunk,
                   .statements = {{routine->flags.code, routine->flags.flag}}};
  const Blocking blocking{chunks, std::max<std::int64_t>(task_bytes / bytes_of(chunk), 1)};
  const std::int64_t bytes = bytes_of({.extent = chunks, .inner = {chunk}});
  kernel.phases.push_back({{{{blocking}, {kernel.add(std::move(routine))}}}, bytes});
  return chunks;
}

}  // namespace

void schedule_count(const Count& count, Kernel& kernel) {
  const std::int64_t chunks =
      add_chunk_phase(std::make_unique<CountChunks>(count, kernel.target()), kernel);
  const Job in_one_task{{{chunks, chunks}}, {kernel.add(std::make_unique<SumCounts>(count))}};
  kernel.phases.push_back({{in_one_task}, chunks * count_bytes});
}

void schedule_compact(const Compact& compact, Kernel& kernel) {
  add_chunk_phase(std::make_unique<CompactChunks>(compact, kernel.target()), kernel);
}

}  // namespace ixjit::cpu
