#include <memory>
#include <utility>

#include "codegen/cpu/mask/flags.hpp"
#include "codegen/cpu/mask/masks.hpp"
#include "codegen/cpu/mask/positions.hpp"

namespace ixjit::cpu {
namespace {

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

/// Turns those counts into running totals. Its loop is over the table, which is never empty.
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
    b.loop(b.number(1), b.box_end(0), 1, [&](Value entry) {
      const Value place = totals + entry * count_bytes;
      total.set(total.get() + b.load(place, DType::i64));
      b.store(place, total.get());
    });
  }

  std::vector<std::string_view> techniques() const override { return {}; }
  std::string to_string() const override { return "  running totals of the chunks\n"; }
};

}  // namespace

void schedule_count(const Count& count, Kernel& kernel) {
  auto routine = std::make_unique<CountChunks>(count, kernel.target());
  const Flags& flags = routine->flags;
  const Size entries = flags.chunks() + 1;
  flags.add_phase(std::move(routine), 0, kernel);
  kernel.add_phase(std::make_unique<SumCounts>(count), {{entries, entries}}, entries * count_bytes);
}

}  // namespace ixjit::cpu
