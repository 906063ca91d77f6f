#include <algorithm>
#include <fmt/core.h>
#include <memory>
#include <utility>

#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/cpu/mask/flags.hpp"
#include "codegen/cpu/mask/masks.hpp"
#include "codegen/cpu/mask/positions.hpp"
#include "codegen/cpu/move/vectors.hpp"

namespace ixjit::cpu {
namespace {

/// A word of narrower elements is blended in less time than a wrong guess at a branch takes.
constexpr std::int64_t least_skipped_width = 4;

/// What is left over from a row's words is taken one by one, so it must be a small share.
constexpr std::int64_t least_skipped_row = 16 * flags_per_word;

/// `if flag: kept = assigned`, where the Move said `kept = flag ? assigned : kept`.
class MaskedAssignment final : public Routine {
 public:
  MaskedAssignment(std::vector<Number> extents, const Statement& statement, const CpuTarget& target)
      : flags(std::move(extents), statement.code, statement.code[statement.value].operands[0],
              target),
        blended_(statement.value),
        lanes_(lanes_for(statement, target)) {}

  void describe(Spec& spec) override {
    spec.fix('a');
    flags.describe(spec);
    spec.fix(blended_, lanes_);
  }

  void emit(RoutineBuilder& b) const override {
    const Cursor outside(b, flags.code);
    b.loop_at_least_once(b.box_begin(0), b.box_end(0), 1, [&](Value chunk) {
      flags.for_each_row(outside, chunk, [&](const Cursor& row, Value begin, Value end) {
        flags.scan(
            row, begin, end, [&](Value column, Value word) { assign_word(row, column, word); },
            [&](Value column, Value) { write(row.enter(column), blended_); });
      });
    });
  }

  std::vector<std::string_view> techniques() const override { return {"masked assignment"}; }

  std::string to_string() const override {
    return flags.to_string() +
           fmt::format("    if flag: the place of %{} = %{}\n", kept(), assigned());
  }

  Flags flags;

 private:
  Ref assigned() const { return flags.code[blended_].operands[1]; }
  Ref kept() const { return flags.code[blended_].operands[2]; }

  void assign_word(const Cursor& row, Value column, Value word) const {
    RoutineBuilder& b = row.builder();
    const auto one_by_one = [&] {
      const Variable rest(word);
      b.repeat([&] {
        const Value lowest = reinterpret(count_trailing_zeros(rest.get()), DType::i64);
        write(row.enter(column + lowest), assigned());
        rest.set(rest.get() & (rest.get() - 1));
        return rest.get() != 0;
      });
    };
    const auto blend = [&] {
      flags.prefetch_past(row, column);
      b.loop_at_least_once(column, column + flags_per_word, 2 * lanes_, [&](Value start) {
        for (const Value first : {start, start + lanes_}) {
          Lanes part(row, {LaneLoop::consecutive(first, lanes_)});
          b.store(part.source_at_origin(kept()), part.vector(blended_));
        }
      });
    };
    // A word's elements fill as many cache lines as each has bytes.
    const std::int64_t half_the_lines = size_of(flags.code[blended_].dtype) / 2;
    const Value is_dense = lanes_ > 1 ? ones_in(word) > half_the_lines : b.number(0) != 0;
    b.when(is_dense, blend, [&] { b.when(word != 0, one_by_one); });
  }

  void write(const Cursor& element, Ref value) const {
    element.builder().store(element.source(kept()), element.value(value));
  }

  Ref blended_;
  int lanes_;
};

/// Whether it selects between a value and the element that it writes, by a flag for each element.
bool assigns_by_flag(const Statement& statement) {
  const Code& code = statement.code;
  if (!statement.in_place || code[statement.value].op != Op::select) return false;
  const auto [flag, assigned, kept] = code[statement.value].operands;
  if (code[kept].op != Op::load) return false;
  const Instruction& read = address_of(code, code[kept]);
  const std::vector<Number>& written = code[statement.at].strides;
  const Pointer& source = code[kept].address.pointer;
  const Pointer& destination = statement.destination.pointer;
  return source.same_tensor(destination) && surely_equal(source.offset, destination.offset) &&
         read.addends.empty() &&
         std::ranges::equal(read.strides, written,
                            [](Size a, Size b) { return surely_equal(a, b); }) &&
         written.back().is(width_of(statement)) &&
         dependencies(code)[flag] >= loop_bit(written.size() - 1);
}

}  // namespace

bool schedule_masked_assignment(const Move& move, Kernel& kernel) {
  if (move.nests.size() != 1 || count_statements(move.nests.front()) != 1) return false;
  const Nest* nest = &move.nests.front();
  std::vector<Number> extents{nest->extent};
  while (nest->statements.empty()) extents.push_back((nest = &nest->inner.front())->extent);

  const Statement& statement = nest->statements.front();
  const bool may_skip = count_checks(statement.code) == 0;
  const Size row = extents.back();
  const bool has_long_rows = row.varies() ? extents.size() == 1 : row >= least_skipped_row;
  if (!may_skip || !assigns_by_flag(statement) || width_of(statement) < least_skipped_width ||
      !has_long_rows) {
    return false;
  }
  auto routine = std::make_unique<MaskedAssignment>(std::move(extents), statement, kernel.target());
  const Flags& flags = routine->flags;
  if (flags.lanes == 1) return false;
  flags.add_phase(std::move(routine), flags.elements * width_of(statement), kernel);
  return true;
}

}  // namespace ixjit::cpu
