#include "codegen/cpu/scatter/hot_row.hpp"

#include <array>
#include <limits>
#include <memory>
#include <utility>

#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/cpu/mask/flags.hpp"
#include "codegen/cpu/scatter/measures.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t samples = 64;
/// Fewer than a quarter of the updates do not repay a second pass over the indices.
constexpr std::int64_t least_hot_samples = samples / 4;
/// Spreads the samples within their stretches, so that they follow no period of the indices.
constexpr std::int64_t large_prime = 2654435761;

constexpr std::int64_t word_bytes = 8;
/// No row lies there.
constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::min();

/// The bytes from the destination to an update's row, as a value that can be compared.
Ref append_place(Scatter& scatter) {
  Instruction place = destination_sum(scatter);
  place.is_address = false;
  std::ranges::fill(place.strides, 0);
  return append(scatter.code, std::move(place));
}

class SampleRoutine final : public Routine {
 public:
  SampleRoutine(const Bands& bands, Pointer found)
      : stretch_(floor_div(bands.steps(0, bands.first_row), samples)), found_{found} {
    Scatter scatter = bands.scatter;
    std::array roots = {append_place(scatter), scatter.guard};
    code_ = needed_by(scatter.code, roots);
    place_ = roots[0];
    guard_ = roots[1];
    for (std::size_t depth = 0; depth < bands.first_row; ++depth) {
      extents_.push_back(scatter.loops[depth].extent);
    }
  }

  void describe(Spec& spec) override {
    spec.fix('h', place_, guard_);
    describe_rows(spec, extents_);
    spec.add(code_, extents_.size(), 0);
    spec.pass(stretch_, found_);
  }

  void emit(RoutineBuilder& b) const override {
    const Value places = b.buffer(samples * word_bytes);
    const auto each_sample = [&](const std::function<void(Value)>& body) {
      b.loop_at_least_once(b.number(0), b.number(samples), 1, body);
    };
    const auto place_of = [&](Value k) { return b.load(places + k * word_bytes, DType::i64); };
    each_sample([&](Value k) { b.store(places + k * word_bytes, sample(b, k)); });

    const Variable hottest(b.number(nowhere));
    const Variable most(b.number(least_hot_samples - 1));
    each_sample([&](Value k) {
      const Value place = place_of(k);
      const Variable count(b.number(0));
      each_sample([&](Value other) {
        count.set(count.get() + convert(place_of(other) == place, DType::i64));
      });
      const Value is_hotter = (count.get() > most.get()) & (place != nowhere);
      hottest.set(select(is_hotter, place, hottest.get()));
      most.set(select(is_hotter, count.get(), most.get()));
    });
    b.store(b.pointer_to(found_), hottest.get());
    b.store(b.pointer_to(found_) + word_bytes, convert(hottest.get() != nowhere, DType::i64));
  }

  std::vector<std::string_view> techniques() const override { return {"hot row"}; }

  std::string to_string() const override {
    return fmt::format(
        "  for {} of the updates:\n{}    the commonest %{} is hot, if it comes {} times\n", samples,
        ixjit::to_string(code_, 4), place_, least_hot_samples);
  }

 private:
  Value sample(RoutineBuilder& b, Value k) const {
    const Value stretch = b.value_of(stretch_);
    const Value update = k * stretch + k * k * large_prime % stretch;
    const Cursor row = Cursor(b, code_, Checks::silent).enter(unravel(b, update, extents_));
    const Value place = row.value(place_);
    return guard_ == no_ref ? place : select(truth(row.value(guard_)), place, nowhere);
  }

  Code code_;
  Ref place_;
  Ref guard_;
  std::vector<Number> extents_;
  Number stretch_;
  Address found_;
};

/// Keeps the updates whose place is, or is not, the one at `hot`.
Bands only_where(Op comparison, Bands bands, Pointer hot) {
  Scatter& scatter = bands.scatter;
  Code& code = scatter.code;
  const auto apply = [&](Op op, DType dtype, Ref a, Ref b = no_ref) {
    return append(code, {.op = op, .dtype = dtype, .operands = {a, b, no_ref}});
  };
  const Ref start =
      append(code, {.strides = std::vector<Number>(scatter.loops.size()), .is_address = true});
  const Ref hot_place = append_load(code, DType::i64, hot, start);
  const Ref is_kept = apply(comparison, DType::boolean, append_place(scatter), hot_place);
  scatter.guard = scatter.guard == no_ref
                      ? is_kept
                      : apply(Op::bit_and, DType::boolean, scatter.guard, is_kept);
  return bands;
}

}  // namespace

std::optional<HotRow> find_hot_row(const Bands& bands, Kernel& kernel) {
  if (bands.first_update > 0 || end_of_ordered(bands) < bands.first_row ||
      bands.scatter.coordinates.empty() || bands.steps(0, bands.first_row) < samples) {
    return std::nullopt;
  }
  const Pointer place = kernel.scratch(2 * word_bytes);
  kernel.add_phase(std::make_unique<SampleRoutine>(bands, place), {{}}, 0);
  Pointer exists = place;
  exists.offset += word_bytes;
  HotRow hot{only_where(Op::not_equal, bands, place), only_where(Op::equal, bands, place), place,
             exists};

  // The first bad index must be met in the first pass, though that skips the hot row's values.
  Scatter& others = hot.others.scatter;
  Ref guard = others.guard;
  const bool values_have_checks =
      count_checks(needed_by(others.code, {&guard, 1})) < count_checks(others.code);
  others.checks_first = others.checks_first || values_have_checks;
  hot.own.scatter.checks_first = false;
  hot.own.scatter.coordinates.clear();
  return hot;
}

}  // namespace ixjit::cpu
