// The operations on ragged batches.

#include "templates/core/segments.hpp"

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/reduction.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

Size rows_of(std::string_view operation, const Expr& values) {
  if (values.ndim() > 0) return shape_of(values)[0];
  fail(ErrorKind::value, "{}: values is {}, which has no rows", operation, type_name(values));
}

}  // namespace

Expr segment_reduce(const Expr& values, const Index& offsets, Reduce reduce, const Operand& fill) {
  constexpr std::string_view name = "segment_reduce";
  if (reduce == Reduce::assign) {
    fail(ErrorKind::value,
         "{}: reduce is 'assign', but must be 'add', 'mul', 'mean', 'amin' or 'amax'", name);
  }
  require_reducible(name, values, reduce);
  return Segments::checked(name, offsets, rows_of(name, values)).reduce(values, reduce, fill);
}

Expr segment_softmax(const Expr& values, const Index& offsets) {
  constexpr std::string_view name = "segment_softmax";
  if (!is_float(values.dtype())) {
    fail(ErrorKind::type, "{}: values is {}, but must hold floats; convert it with astype", name,
         type_name(values));
  }
  const Size rows = rows_of(name, values);
  const Segments segments = Segments::checked(name, offsets, rows);
  const Expr ids = segments.ids(rows);
  const Expr is_inside = as_rows(ids >= 0, values.ndim());
  const Expr x = astype(values, computing_dtype(values.dtype()));
  const Expr peaks = stop_gradient(segments.reduce(x, Reduce::amax));
  const Expr weights = exp(where(is_inside, x - rows_at(name, peaks, ids, 0), 0));
  const Expr totals = rows_at(name, segments.reduce(weights, Reduce::add), ids, 1);
  return astype(where(is_inside, weights / totals, 0), values.dtype());
}

Expr segment_ids(const Index& offsets, const Setting& size) {
  const Size rows = SettingReader("segment_ids", "size", size).extent();
  return astype(Segments::checked("segment_ids", offsets, rows).ids(rows), DType::i64);
}

Expr segment_pad(const Expr& values, const Index& offsets, const Setting& length,
                 const Operand& fill) {
  constexpr std::string_view name = "segment_pad";
  const Size places = SettingReader(name, "length", length).extent();
  const Segments segments = Segments::checked(name, offsets, rows_of(name, values));
  const auto position = [](Reader& in, const Coordinates& at) {
    Graph& graph = in.graph();
    const Term row = in.read(0, {at[0]}) + at[1];
    return graph.select(graph.apply(Op::less, row, in.read(0, {at[0] + 1})), row,
                        graph.literal(-1));
  };
  const Expr positions =
      make({name, DType::i64, {segments.count(), places}, {segments.bounds()}, Mapped{position}});
  return rows_at(name, values, positions, fill);
}

Expr segment_unpad(const Expr& x, const Index& offsets, const Setting& size, const Operand& fill) {
  constexpr std::string_view name = "segment_unpad";
  const Size end = is_none(size) ? Size(no_end) : SettingReader(name, "size", size).extent();
  const Segments segments = Segments::checked(name, offsets, end);
  if (x.ndim() < 2 || !agree(shape_of(x)[0], segments.count())) {
    fail(ErrorKind::value,
         "{}: x is {}, but must have an axis for the {} segments, and then one for their rows",
         name, type_name(x), segments.count());
  }
  const Size places = shape_of(x)[1];
  const Size rows = extent_product(name, shape_of(x)[0], places);
  const auto position = [=](Reader& in, const Segments::Row& row) {
    Graph& graph = in.graph();
    return graph.select(graph.within(row.place, places), row.segment * places + row.place,
                        graph.literal(rows));
  };
  return segments.rows_of(reshaped(x, spliced(shape_of(x), 0, 2, {rows})),
                          is_none(size) ? segments.total() : end, {}, position, fill);
}

std::pair<Expr, Expr> segment_take(const Expr& values, const Index& offsets, const Index& i,
                                   const Setting& size, const Operand& fill) {
  constexpr std::string_view name = "segment_take";
  const Segments all = Segments::checked(name, offsets, rows_of(name, values));
  const Expr index = to_index(name, i);
  if (index.ndim() != 1) {
    fail(ErrorKind::value, "{}: i is {}, but must have one axis", name, type_name(index));
  }
  StridedView view(Shape{all.count()});
  view.shape = shape_of(index);
  Selection selection(name, view);
  selection.look_up(0, index, 0, IndexMode::raise);
  const Expr begins = gathered(all.begins(), selection);
  const Segments chosen(name, running_sums(gathered(all.ends(), selection) - begins, 0, true));

  const Size rows = is_none(size) ? chosen.total() : SettingReader(name, "size", size).extent();
  const auto position = [](Reader& in, const Segments::Row& row) {
    return in.read(1, {row.segment}) + row.place;
  };
  return {chosen.rows_of(values, rows, {begins}, position, fill), chosen.bounds()};
}

}  // namespace ixjit
