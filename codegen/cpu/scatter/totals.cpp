#include "codegen/cpu/scatter/totals.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/move/regroup.hpp"

namespace ixjit::cpu {
namespace {

/// The narrower one converts to a float in one vector instruction.
DType count_dtype(const Bands& bands) {
  const Size most = bands.steps(bands.first_update, bands.first_row);
  return most < std::numeric_limits<std::int32_t>::max() ? DType::i32 : DType::i64;
}

Size bytes_of_totals(const Bands& bands, std::size_t first_loop) {
  const Size elements = capped_product(bands.targets(first_loop), bands.row_elements());
  return round_up(elements * size_of(bands.reducer.total_dtype()), cache_line_bytes);
}

/// The totals and the count of one span, over the slabs so far.
class Merged {
 public:
  Merged(RoutineBuilder& b, const Sweep& merge, Span span)
      : merge_(merge),
        span_(span),
        identity_(splat(identity(b, merge.reducer), span.lanes)),
        total_(identity_),
        count_(splat(b.number(0, is_counted() ? merge.code[merge.count].dtype : DType::i32),
                     span.lanes)) {}

  void add(const TileCursor& slab) const {
    const Value part = slab.value(merge_.value, span_);
    Value total = combine(merge_.reducer, total_.get(), part);
    if (is_counted()) {
      const Value count = slab.value(merge_.count, span_);
      total = select(count == 0, total_.get(), select(count_.get() == 0, part, total));
      count_.set(count_.get() + count);
    }
    total_.set(total);
  }

  void write(const TileCursor& destination) const {
    const Value total = total_.get();
    const DType bits = opaque_dtype(size_of(total.dtype));
    const Value is_hit =
        is_counted() ? count_.get() != 0 : reinterpret(total, bits) != reinterpret(identity_, bits);
    const Value old = destination.value(merge_.place, span_);
    const Value updated = finish(merge_.reducer, old, total, max(count_.get(), 1));
    destination.store(merge_.place, span_, select(is_hit, updated, old));
  }

 private:
  bool is_counted() const { return merge_.count != no_ref; }

  const Sweep& merge_;
  Span span_;
  Value identity_;
  Variable total_;
  Variable count_;
};

class MergeRoutine final : public Routine {
 public:
  explicit MergeRoutine(Sweep merge) : merge_(std::move(merge)) {}

  void describe(Spec& spec) override {
    spec.fix('m');
    merge_.describe(spec);
  }
  void emit(RoutineBuilder& b) const override { emit_merge(b, merge_, std::vector{b.number(0)}); }
  std::vector<std::string_view> techniques() const override { return {}; }
  std::string to_string() const override { return merge_.to_string("over the slabs i0"); }

 private:
  Sweep merge_;
};

}  // namespace

void Slab::describe(Spec& spec) { spec.pass(first, total_bytes, bytes); }

Size slab_bytes(const Bands& bands, std::size_t first_loop) {
  const Size counts = bands.reducer.needs_count()
                          ? bands.targets(first_loop) * size_of(count_dtype(bands))
                          : Size(0);
  return bytes_of_totals(bands, first_loop) + round_up(counts, cache_line_bytes);
}

Totals::Totals(const Bands& bands, std::size_t first_loop, Size slabs, Kernel& kernel)
    : first_loop_(first_loop), slabs_(slabs) {
  const Size bytes = slab_bytes(bands, first_loop);
  slab_ = {{kernel.scratch(slabs * bytes)}, bytes_of_totals(bands, first_loop), bytes};

  const std::vector<Scatter::Loop>& loops = bands.scatter.loops;
  for (const auto& [at, extent, stride] : bands.scatter.coordinates) {
    axes_.push_back({.extent = extent, .in_destination = stride, .coordinate = at});
  }
  for (std::size_t depth = first_loop; depth < loops.size(); ++depth) {
    if (!loops[depth].ordered) axes_.push_back({loops[depth].extent, loops[depth].stride, depth});
  }
  const auto row = axes_.end() - static_cast<std::ptrdiff_t>(loops.size() - bands.first_row);
  std::ranges::sort(axes_.begin(), row, {},
                    [](const Axis& axis) { return -std::abs(typical(axis.in_destination)); });

  Size total_stride = size_of(bands.reducer.total_dtype());
  Size count_stride = bands.reducer.needs_count() ? size_of(count_dtype(bands)) : 0;
  for (auto axis = axes_.end(); axis != axes_.begin();) {
    if ((--axis)->extent.is(1)) continue;
    axis->in_totals = std::exchange(total_stride, total_stride * axis->extent);
    if (axis < row) axis->in_counts = std::exchange(count_stride, count_stride * axis->extent);
  }
}

Pointer Totals::counts() const {
  Pointer counts = slab_.first.pointer;
  counts.offset += slab_.total_bytes;
  return counts;
}

Sweep Totals::filling_sweep(const Bands& bands, int ways) const {
  Sweep sweep = sweep_of(bands);
  sweep.add_outer_loop({slabs_ / ways, Sweep::Extent::from_box});
  const auto add_load = [&](DType dtype, Pointer base, Size Axis::* stride) {
    std::vector<Number> strides(sweep.loops.size());
    std::vector<Multiple> addends;
    strides.front() = slab_.bytes * ways;
    for (const Axis& axis : axes_) {
      if (axis.coordinate == no_ref) {
        strides[axis.loop + 1] = axis.*stride;
      } else {
        addends.push_back({axis.*stride, axis.coordinate});
      }
    }
    return sweep.add_load(dtype, base, std::move(strides), std::move(addends));
  };
  sweep.place = add_load(bands.reducer.total_dtype(), slab_.first.pointer, &Axis::in_totals);
  if (bands.reducer.needs_count()) {
    sweep.count = add_load(count_dtype(bands), counts(), &Axis::in_counts);
  }
  return sweep;
}

std::vector<Totals::Axis> Totals::merged_axes() const {
  std::vector<Axis> merged;
  for (Axis axis : axes_) {
    if (axis.extent.is(1)) continue;
    if (!merged.empty() &&
        surely_equal(merged.back().in_destination, axis.in_destination * axis.extent) &&
        surely_equal(merged.back().in_counts, axis.in_counts * axis.extent)) {
      axis.extent *= merged.back().extent;
      merged.pop_back();
    }
    merged.push_back(axis);
  }
  if (merged.empty()) merged.push_back({1, 0});
  return merged;
}

Sweep Totals::merging_sweep(const Bands& bands, Size merged, const CpuTarget& target,
                            std::optional<Pointer> displacement) const {
  Sweep sweep{.first_row = first_loop_ + 1, .reducer = bands.reducer};
  std::vector<Number> in_destination;
  std::vector<Number> in_totals;
  std::vector<Number> in_counts;
  const auto add_loop = [&](const Axis& axis, Sweep::Extent kind) {
    sweep.loops.push_back({axis.extent, axis.extent.is(1) ? Sweep::Extent::single : kind});
    in_destination.emplace_back(axis.in_destination);
    in_totals.emplace_back(axis.in_totals);
    in_counts.emplace_back(axis.in_counts);
  };
  add_loop({merged, 0, 0, no_ref, slab_.bytes, slab_.bytes}, Sweep::Extent::passed);
  for (std::size_t depth = 0; depth < first_loop_; ++depth) {
    const Scatter::Loop& loop = bands.scatter.loops[depth];
    add_loop({loop.extent, loop.stride}, Sweep::Extent::passed);
  }
  for (const Axis& axis : merged_axes()) {
    const bool is_outermost = sweep.loops.size() == sweep.first_row;
    add_loop(axis, is_outermost ? Sweep::Extent::passed : Sweep::Extent::baked);
  }

  const Reducer& reducer = bands.reducer;
  std::vector<Multiple> addends;
  if (displacement) {
    addends.push_back(
        {1, sweep.add_load(DType::i64, *displacement, std::vector<Number>(sweep.loops.size()))});
  }
  sweep.place =
      sweep.add_load(reducer.dtype, bands.scatter.destination.pointer, in_destination, addends);
  sweep.value = sweep.add_load(reducer.total_dtype(), slab_.first.pointer, in_totals);
  if (reducer.needs_count()) sweep.count = sweep.add_load(count_dtype(bands), counts(), in_counts);
  sweep.choose_tiles(sweep.value, target);
  sweep.tile_vectors = 1;  // a small share of the time, so not worth more code
  return sweep;
}

void Totals::schedule_merge(const Bands& bands, std::optional<Pointer> displacement,
                            Kernel& kernel) const {
  Sweep merge = merging_sweep(bands, slabs_, kernel.target(), displacement);
  const Size bytes = slabs_ * slab_.bytes;
  const Size extent = merge.loops[1].extent;
  Amount block = ceil_div(extent, ceil_div(Amount(bytes), task_bytes));
  if (merge.loops.size() == 2) block = round_up(block, cache_line_bytes);
  std::vector<Blocking> tasks{{}, {extent}};
  tasks.back().cut_into(block);
  merge.loops[1].kind = Sweep::Extent::from_box;
  kernel.add_phase(std::make_unique<MergeRoutine>(std::move(merge)), tasks, bytes);
}

void clear_slab(RoutineBuilder& b, const Slab& slab, const Reducer& reducer, Value index) {
  const Value start = b.pointer_to(slab.first) + index * b.value_of(slab.bytes);
  const auto fill = [&](Value begin, Value end, Value element) {
    const std::int64_t size = size_of(element.dtype);
    const std::int64_t lanes = element.dtype == DType::c128 ? 1 : b.target().vector_bytes / size;
    const Value vector = splat(element, static_cast<int>(lanes));
    b.loop_at_least_once(begin, end, lanes * size, [&](Value at) { b.store(start + at, vector); });
  };
  const Value totals_end = b.value_of(slab.total_bytes);
  fill(b.number(0), totals_end, identity(b, reducer));
  if (reducer.needs_count()) fill(totals_end, b.value_of(slab.bytes), b.number(0));
}

void emit_merge(RoutineBuilder& b, const Sweep& merge, std::span<const Value> steps) {
  const Cursor start(b, merge.code);
  for_each_tile(b, merge, [&](const Tile& tile) {
    const auto slab_at = [&](Value offset) {
      return TileCursor(start.enter(steps.front() + offset).enter(steps.subspan(1)), tile);
    };
    for (const Span span : tile.spans) {
      const Merged merged(b, merge, span);
      emit_loop(b, merge, 0, [&](Value offset) { merged.add(slab_at(offset)); });
      merged.write(slab_at(b.number(0)));
    }
  });
}

}  // namespace ixjit::cpu
