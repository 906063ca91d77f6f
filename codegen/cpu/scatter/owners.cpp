#include "codegen/cpu/scatter/owners.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

#include "base/arithmetic.hpp"
#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/cpu/mask/flags.hpp"
#include "codegen/cpu/mask/positions.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Owners share out this many neighbouring runs, and then the next so many.
constexpr std::int64_t runs_in_turn = 64;

/// Owners then seldom share a line, or lines that the processor fetches together.
constexpr std::int64_t owned_run_bytes = 1024;

/// An owner lists its updates in vectors, and prefetches down that list, so it needs a long one.
constexpr std::int64_t least_owned_updates = 256;

std::int64_t highest_bit(std::int64_t number, std::int64_t /*unused*/) {
  return static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(number))) - 1;
}

/// Tells one owner's updates from the others', in 32 bits.
class OwnRuns {
 public:
  OwnRuns(const Owners& owners, const Sweep& sweep, const Cursor& cursor, Value owner)
      : b_(cursor.builder()),
        sweep_(sweep),
        cursor_(cursor),
        given_(owners.coordinate),
        guard_(owners.guard),
        run_bits_(narrow(owners.run_bits)),
        first_(first_run_of(owner)),
        count_(first_run_of(owner + 1) - first_) {
    // An index that has passed its check needs only to be counted from the end.
    const Instruction& coordinate = sweep.code[given_];
    if (coordinate.op != Op::check || !coordinate.small_bound) return;
    given_ = coordinate.operands[0];
    bound_ = narrow(coordinate.bound);
  }

  Value flag_at(Value step) const {
    const Cursor update = cursor_.enter(step);
    return convert(hold([&](Ref ref) { return update.value(ref); }), DType::i64);
  }

  Value word_at(Value step) const {
    const auto lanes = static_cast<int>(b_.target().vector_bytes / size_of(DType::u32));
    const LaneLoop still{b_.number(0), std::vector<std::int64_t>(lanes), 1};
    std::vector<LaneLoop> loops(sweep_.loops.size() - cursor_.depth(), still);
    const Variable word(b_.number(0, DType::u64));
    b_.loop_at_least_once(b_.number(0), b_.number(flags_per_word), lanes, [&](Value k) {
      loops.front() = LaneLoop::consecutive(step + k, lanes);
      Lanes updates(cursor_, loops);
      word.set(word.get() | (bit_mask(hold([&](Ref ref) { return updates.vector(ref); })) << k));
    });
    return word.get();
  }

 private:
  Value narrow(const Number& number) const { return convert(b_.value_of(number), DType::u32); }

  Value first_run_of(Value owner) const {
    return convert(owner * runs_in_turn / b_.value_of(sweep_.loops.front().extent), DType::u32);
  }

  Value hold(const std::function<Value(Ref)>& value_of) const {
    Value at = convert(value_of(given_), DType::i32);
    if (bound_) at = at + ((at >> 31) & bound_);
    const Value run = reinterpret(at, DType::u32) >> run_bits_;
    const Value is_own = ((run - first_) & (runs_in_turn - 1)) < count_;
    return guard_ == no_ref ? is_own : is_own & truth(value_of(guard_));
  }

  RoutineBuilder& b_;
  const Sweep& sweep_;
  const Cursor& cursor_;
  Ref given_;
  Ref guard_;
  Value bound_;
  Value run_bits_;
  Value first_;
  Value count_;
};

}  // namespace

void Owners::for_each_block(const Sweep& sweep, const Cursor& cursor, Value owner,
                            const std::function<void(const UpdateRange&)>& visit) const {
  RoutineBuilder& b = cursor.builder();
  const OwnRuns runs(*this, sweep, cursor, owner);
  const Value extent = b.value_of(sweep.loops[cursor.depth()].extent);
  b.loop_at_least_once(b.number(0), extent, mask_chunk, [&](Value block) {
    const Positions own(b);
    const Value length = min(extent - block, mask_chunk);
    const Value words_end = length & -flags_per_word;
    b.loop(b.number(0), words_end, flags_per_word,
           [&](Value k) { own.add_dense_word(k, runs.word_at(block + k)); });
    b.loop(words_end, length, 1, [&](Value k) { own.add_flag(k, runs.flag_at(block + k)); });
    const Value count = own.count();
    b.when(count > 0,
           [&] { visit({b.number(0), count, [&](Value k) { return block + own.at(k); }}); });
  });
}

std::optional<Owners> choose_owners(const Bands& bands) {
  const Scatter& scatter = bands.scatter;
  const auto extent_of = [](const Scatter::Coordinate& axis) { return typical(axis.extent); };
  const auto longest = std::ranges::max_element(scatter.coordinates, {}, extent_of);
  if (longest == scatter.coordinates.end() || longest->extent < runs_in_turn ||
      scatter.loops[bands.first_row - 1].extent < least_owned_updates) {
    return std::nullopt;
  }
  std::array roots = {longest->at, scatter.guard};
  if (has_complex(needed_by(scatter.code, roots))) return std::nullopt;

  const std::int64_t stride = std::max<std::int64_t>(std::abs(typical(longest->stride)), 1);
  const Size run = least(ceil_div(owned_run_bytes, stride), longest->extent / runs_in_turn);
  return Owners{longest->at, applied(highest_bit, run), scatter.guard};
}

}  // namespace ixjit::cpu
