#include "codegen/cpu/masks.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/flags.hpp"
#include "codegen/cpu/regroup.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t count_bytes = 8;
constexpr std::int64_t position_bytes = 2;
static_assert(mask_chunk <= 1 << (8 * position_bytes));

/// Positions that are taken from a sparse word at once, whether or not it has so many.
constexpr int positions_at_once = 4;

/// Above one true flag in this many, a sparse word too often needs a second helping, and nearly
/// every line of the source is read.
constexpr std::int64_t sparse_ratio = 32;

/// Sources with a wider stride have lines that a dense mask skips.
constexpr std::int64_t widest_prefetched_stride = 16;

Value ones_in(Value bits) { return reinterpret(count_ones(bits), DType::i64); }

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

/// The true positions of part of a row. Each way of adding some writes a few more than it keeps.
class Positions {
 public:
  explicit Positions(RoutineBuilder& b)
      : b_(b),
        buffer_(b.buffer((mask_chunk + flags_per_word) * position_bytes)),
        count_(b.number(0)) {}

  Value count() const { return count_.get(); }
  Value at(Value k) const { return convert(b_.load(place(k), DType::u16), DType::i64); }

  void add_flag(Value position, Value flag) const {
    b_.store(place(count()), convert(position, DType::u16));
    count_.set(count() + flag);
  }

  void add_sparse_word(Value first, Value word) const {
    const Value end = count() + ones_in(word);
    const Variable rest(word);
    b_.repeat([&] {
      for (int k = 0; k < positions_at_once; ++k) {
        b_.store(place(count() + k), convert(count_trailing_zeros(rest.get()) + first, DType::u16));
        rest.set(rest.get() & (rest.get() - 1));
      }
      count_.set(count() + positions_at_once);
      return rest.get() != 0;
    });
    count_.set(end);
  }

  /// A table gives the places of each byte's ones.
  void add_dense_word(Value first, Value word) const {
    std::vector<std::uint8_t> places;
    for (unsigned byte = 0; byte < 256; ++byte) {
      for (unsigned bit = 0; bit < 8; ++bit) {
        if ((byte >> bit & 1U) != 0) places.push_back(static_cast<std::uint8_t>(bit));
      }
      places.resize(std::size_t{8} * (byte + 1));
    }
    const Value table = b_.table(places);
    const Value origin = splat(convert(first, DType::u16), 8);
    for (int shift = 0; shift < flags_per_word; shift += 8) {
      const Value byte = (word >> shift) & 0xff;
      const Value ones = convert(b_.load(table + byte * 8, DType::u8, 8), DType::u16);
      b_.store(place(count()), origin + shift + ones);
      count_.set(count() + ones_in(byte));
    }
  }

 private:
  Value place(Value k) const { return buffer_ + k * position_bytes; }

  RoutineBuilder& b_;
  Value buffer_;
  Variable count_;
};

struct CompactChunks final : Routine {
  Flags flags;
  Address table;
  Number limit;
  std::vector<Compact::Output> outputs;

  CompactChunks(const Compact& compact, const CpuTarget& target)
      : flags(compact.extents, compact.code, compact.flag, target),
        table(compact.table),
        limit(compact.limit),
        outputs(compact.outputs) {}

  void describe(Spec& spec) override {
    spec.fix('k');
    flags.describe(spec);
    spec.pass(table);
    spec.pass(limit);
    for (Compact::Output& output : outputs) {
      spec.fix(output.value);
      spec.pass(output.destination);
    }
  }

  void emit(RoutineBuilder& b) const override {
    const Cursor outside(b, flags.code, Checks::silent);
    const Value totals = b.pointer_to(table);
    b.loop_at_least_once(b.box_begin(0), b.box_end(0), 1, [&](Value chunk) {
      const Value first = b.load(totals + chunk * count_bytes, DType::i64);
      const Value last =
          min(b.load(totals + (chunk + 1) * count_bytes, DType::i64), b.value_of(limit));
      b.when(first < last, [&] {
        const Variable rank(first);
        flags.for_each_row(outside, chunk, [&](const Cursor& row, Value begin, Value end) {
          const Positions positions(b);
          find(positions, row, begin, end, (last - first) * sparse_ratio > mask_chunk);
          const Value start = rank.get();
          const Value count = min(positions.count(), last - start);
          b.loop(b.number(0), count, 1,
                 [&](Value k) { write(row.enter(begin + positions.at(k)), start + k); });
          rank.set(start + count);
        });
      });
    });
  }

  void find(const Positions& positions, const Cursor& row, Value begin, Value end,
            Value is_dense) const {
    const auto add_word = [&](Value column, Value word) {
      const auto dense = [&] {
        prefetch_sources(row, column);
        positions.add_dense_word(column - begin, word);
      };
      row.builder().when(is_dense, dense, [&] { positions.add_sparse_word(column - begin, word); });
    };
    flags.scan(row, begin, end, add_word,
               [&](Value column, Value flag) { positions.add_flag(column - begin, flag); });
  }

  /// The values of a word's elements arrive while the positions of the rest are found.
  void prefetch_sources(const Cursor& row, Value column) const {
    const Cursor element = row.enter(column);
    for (Ref ref = flags.flag + 1; ref < std::ssize(flags.code); ++ref) {
      if (flags.code[ref].op != Op::load) continue;
      const Number& stride = address_of(flags.code, flags.code[ref]).strides.back();
      if (!stride.baked() || stride > widest_prefetched_stride) continue;
      for (std::int64_t at = 0; at < stride * flags_per_word; at += cache_line_bytes) {
        row.builder().prefetch(element.source(ref) + at);
      }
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
