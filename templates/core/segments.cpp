#include "templates/core/segments.hpp"

#include <limits>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/number.hpp"
#include "templates/core/reduction.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// Each chunk costs a search for the segment around it, so it is this many times the usual.
constexpr std::int64_t chunks_for_a_search = 4;

/// Longer rows go by a list of their positions, which costs little beside them and lets them fuse.
constexpr std::int64_t longest_spread_row_bytes = 128;

/// By value, as far as i64 reaches.
Term as_i64(Graph& graph, Term integer) {
  if (graph[integer].dtype != DType::u64) return graph.cast(integer, DType::i64);
  return graph.clamp(integer, std::numeric_limits<std::int64_t>::max());
}

/// `given`, clamped to 0..most. Reading it makes sure that a check has passed, which refuses what
/// is outside, and offsets that fall.
Expr bounded(std::string_view operation, const Expr& given, Checked::Meaning meaning, Size most,
             Size cap) {
  const auto marked = [meaning, cap, length = shape_of(given)[0]](Reader& in,
                                                                  const Coordinates& at) {
    Graph& graph = in.graph();
    const auto mark = [&](std::int64_t fault) { return graph.baked(DType::i64, fault); };
    const Term value = as_i64(graph, in.read(0, at));
    Term judged = graph.apply(Op::minimum, value, graph.constant(DType::i64, cap));
    if (meaning == Checked::Meaning::offset) {
      const Term before = as_i64(graph, in.read(0, {graph.clamp(at[0] - 1, length)}));
      judged = graph.select(graph.apply(Op::less, value, before), mark(Checked::falling), value);
    }
    return graph.select(graph.apply(Op::less, value, mark(0)), mark(Checked::negative), judged);
  };
  const Shape& shape = shape_of(given);
  const Expr judged = make({operation, DType::i64, shape, {given}, Mapped{marked}});
  const Checked check{
      std::string(operation), 0, {most + 1}, meaning, Trace::current().name_of(given).value_or("")};
  const auto clamped = [most](Reader& in, const Coordinates& at) {
    in.read(1, at);
    return in.graph().clamp(in.read(0, at), most + 1);
  };
  return make({operation,
               DType::i64,
               shape,
               {given, make({operation, DType::i64, shape, {judged}, check})},
               Mapped{clamped}});
}

Expr part_of_bounds(const Expr& bounds, Size first, Size length) {
  StridedView view = StridedView::whole(shape_of(bounds));
  view.narrow(0, {first, 1, length});
  return viewed("slice", bounds, view);
}

Expr gradient_of_values(const Segments& segments, const Expr& result, const Expr& g, Reduce how) {
  const Expr& values = operand_of(result, 0);
  const Expr ids = segments.ids(shape_of(values)[0]);
  const auto spread = [&](const Expr& totals) { return rows_at("vjp", totals, ids, 0); };
  if (how == Reduce::add) return spread(g);
  if (how == Reduce::mean) {
    const Expr counts = astype(maximum(segments.ends() - segments.begins(), 1), g.dtype());
    return spread(g / as_rows(counts, g.ndim()));
  }
  const auto total = [&](const Expr& all) { return segments.reduce(all, Reduce::add); };
  return gradient_of_extremes(values, result, g, spread, total);
}

}  // namespace

Segments Segments::checked(std::string_view operation, const Argument& offsets, Size end) {
  const Expr given = to_index(operation, offsets);
  if (!is_integer(given.dtype())) {
    fail(ErrorKind::type, "{}: offsets is {}, but must hold integers", operation, type_name(given));
  }
  if (given.ndim() != 1 || shape_of(given)[0] == 0) {
    fail(ErrorKind::value,
         "{}: offsets is {}, but must have one axis, with an entry more than there are segments",
         operation, type_name(given));
  }
  if (end.is(unknown) || !is_known(shape_of(given))) {
    return {operation, placeholder(operation, DType::i64, shape_of(given))};
  }
  return {operation, bounded(operation, given, Checked::Meaning::offset, end, 0)};
}

Size Segments::count() const {
  const Size entries = shape_of(bounds_)[0];
  return entries.is(unknown) ? entries : entries - 1;
}

Expr Segments::begins() const { return part_of_bounds(bounds_, 0, count()); }
Expr Segments::ends() const { return part_of_bounds(bounds_, 1, count()); }

Size Segments::total() const {
  const Setting last = getitem(bounds_, -1);
  return SettingReader(operation_, "the last offset", last).extent();
}

Expr Segments::reduce(const Expr& values, Reduce how, const Operand& fill) const {
  const DType dtype = values.dtype();
  const Expr padding = fill_like(operation_, "fill", fill, dtype);
  if (is_half(dtype)) {
    return astype(reduce(astype(values, DType::f32), how, astype(padding, DType::f32)), dtype);
  }
  const Size rows = shape_of(values)[0];
  const Shape shape = spliced(shape_of(values), 0, 1, {count()});
  if (!is_known(shape) || rows.is(unknown)) return placeholder(operation_, dtype, shape);
  if (is_empty(shape_of(values)) || count() < 1) return ignoring(expand(padding, shape), {values});

  const auto step = [rows](Reader& in, const Coordinates& loops) -> Folded::Step {
    const Coordinates at(loops.begin(), loops.end() - 1);
    Coordinates source = at;
    source[0] = loops.back();
    const auto bound = [&](Term entry) { return in.graph().clamp(in.read(1, {entry}), rows + 1); };
    return {in.read(0, source), at, bound(at[0]), bound(at[0] + 1), in.read(2, {})};
  };
  const Size width = element_count(spliced(shape, 0, 1, {}));
  Grouping grouping = grouping_for(how, dtype, rows, width, width == 1);
  grouping.chunk = least(grouping.chunk, no_end / chunks_for_a_search) * chunks_for_a_search;
  const Folded rule{spliced(shape, shape.size(), shape.size(), {rows}), step, grouping,
                    /*has_segments=*/true};
  const auto gradient = [how](const Expr& result, const Expr& g, const std::vector<bool>& wanted) {
    const Segments again("vjp", operand_of(result, 1));
    Gradients gradients(wanted.size());
    if (wanted[0]) gradients[0] = gradient_of_values(again, result, g, how);
    if (wanted[2])
      gradients[2] = sum_to(where(as_rows(again.begins() < again.ends(), g.ndim()), 0, g), {});
    return gradients;
  };
  Expr totals = make({operation_, dtype, shape, {values, bounds_, padding}, rule, gradient});
  if (how != Reduce::mul) return totals;
  // A scatter's gradient is right at zeros, and past the range of the dtype.
  const ScatterOptions options{.reduce = how, .include_self = false, .mode = IndexMode::skip};
  return stand_in(totals, index_reduce(expand(padding, shape), ids(rows), values, 0, options));
}

/// The rows before the first segment are one more, and so are those after the last.
Expr Segments::spread(const Shape& shape, const Expr& fill, std::vector<Expr> tables,
                      const Value& value) const {
  const Size segments = count();
  const Size size = shape[0];
  if (!is_known(shape) || segments.is(unknown)) return placeholder(operation_, fill.dtype(), shape);
  if (is_empty(shape) || segments < 1) return expand(fill, shape);

  const auto step = [=, last = tables.size() + 1](Reader& in,
                                                  const Coordinates& loops) -> Folded::Step {
    Graph& graph = in.graph();
    const Term part = loops.front();
    const auto bound = [&](Term entry) {
      return graph.clamp(in.read(0, {graph.clamp(entry, segments + 1)}), size + 1);
    };
    const Term begin = graph.select(graph.below(part, 1), graph.literal(0), bound(part - 1));
    const Term end =
        graph.select(graph.below(part, segments + 1), bound(part), graph.literal(size));
    Coordinates at(loops.begin(), loops.end() - 1);
    at[0] = loops.back();
    const Term inside =
        value(in, {graph.clamp(part - 1, segments), at[0] - begin, {at.begin() + 1, at.end()}});
    return {graph.select(graph.within(part - 1, segments), inside, in.read(last, {})), at, begin,
            end};
  };
  const Shape row = spliced(shape, 0, 1, {});
  Grouping grouping =
      grouping_for(Reduce::assign, fill.dtype(), size, element_count(row), /*is_contiguous=*/false);
  grouping.is_running = true;
  tables.insert(tables.begin(), bounds_);
  tables.push_back(fill);
  const Shape extents = spliced(spliced(row, row.size(), row.size(), {size}), 0, 0, {segments + 2});
  return make({operation_, fill.dtype(), shape, std::move(tables),
               Folded{extents, step, grouping, /*has_segments=*/true}});
}

Expr Segments::rows_of(const Expr& x, Size size, std::vector<Expr> tables, const Value& position,
                       const Operand& fill) const {
  const Size rows = shape_of(x)[0];
  const DType narrow = narrow_index_dtype(rows.is(unknown) ? Size(0) : rows + 1);
  const auto narrowed = [=](Reader& in, const Row& row) {
    return in.graph().cast(in.graph().clamp(position(in, row), rows + 1), narrow);
  };
  const Expr positions =
      spread({size}, tensor_like(operation_, "fill", -1, narrow), tables, narrowed);
  Expr looked_up = rows_at(operation_, x, positions, fill);
  const Shape& shape = shape_of(looked_up);
  if (!is_known(shape) || rows.is(unknown) || is_empty(shape_of(x)) ||
      !surely_at_most(element_count(spliced(shape, 0, 1, {})) * size_of(x.dtype()),
                      longest_spread_row_bytes)) {
    return looked_up;
  }

  const Expr padding = fill_like(operation_, "fill", fill, x.dtype());
  tables.insert(tables.end(), {x, padding});
  const auto element = [=, last = tables.size()](Reader& in, const Row& row) {
    Graph& graph = in.graph();
    const Term found = position(in, row);
    Coordinates at = row.columns;
    at.insert(at.begin(), graph.clamp(found, rows));
    return graph.select(graph.within(found, rows), in.read(last - 1, at), in.read(last, {}));
  };
  return stand_in(spread(shape, padding, tables, element), looked_up);
}

Expr Segments::ids(Size size) const {
  const DType dtype = narrow_index_dtype(count());
  return spread(
      {size}, tensor_like(operation_, "fill", -1, dtype), {},
      [dtype](Reader& in, const Row& row) { return in.graph().cast(row.segment, dtype); });
}

Expr as_rows(const Expr& column, std::size_t rank) {
  return reshaped(column, spliced(Shape::filled(rank, 1), 0, 1, shape_of(column)));
}

DType narrow_index_dtype(Size most) {
  return most <= std::numeric_limits<std::int32_t>::max() ? DType::i32 : DType::i64;
}

Expr checked_counts(std::string_view operation, const Expr& counts, std::optional<Size> cap) {
  const Size length = shape_of(counts)[0];
  if (length.is(unknown) || cap.value_or(0).is(unknown)) {
    return placeholder(operation, DType::i64, {length});
  }
  // Up to this many share one bound, so that their number needs no more than one guard.
  constexpr std::int64_t many = std::int64_t{1} << 22;
  const Size most = length < many ? Size(no_end / many) : no_end / length;
  const Size limit = cap ? least(*cap, most) : most;
  return bounded(operation, counts, Checked::Meaning::count, limit, cap ? limit : limit + 1);
}

Expr rows_at(std::string_view operation, const Expr& x, const Expr& positions, const Operand& fill,
             std::size_t axis) {
  return take(x, positions, axis,
              {.mode = IndexMode::skip, .fill = fill_like(operation, "fill", fill, x.dtype())});
}

}  // namespace ixjit
