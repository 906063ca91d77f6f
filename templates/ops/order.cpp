// Grouping by key, and searching what is in order.

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/reduction.hpp"
#include "templates/core/segments.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/setting.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// A search has a term for each halving. Lengths that vary share one of a few counts of them.
constexpr int halvings_in_a_band = 4;

int halvings_for(Size length) {
  const int band = length.varies() ? halvings_in_a_band : 1;
  int halvings = band;
  while (halvings < 63 && length >= (std::int64_t{1} << halvings)) halvings += band;
  return std::min(halvings, 63);
}

/// Without branches: each step settles one bit of the position. NaN comes last, as NumPy sorts it.
struct SearchRule {
  Size length;
  int halvings;
  bool is_right;

  Term operator()(Reader& in, const Coordinates& at) const {
    Graph& graph = in.graph();
    const Term wanted = in.read(1, at);
    const DType narrow = halvings < 32 ? DType::i32 : DType::i64;
    Term position = graph.baked(narrow, 0);
    for (int bit = halvings; bit-- > 0;) {
      const std::int64_t step = std::int64_t{1} << bit;
      const Term probe = graph.apply(Op::bit_or, position, graph.baked(narrow, step - 1));
      const Term seen = in.read(0, {graph.clamp(probe, length)});
      const Term passed = graph.cast(comes_before(graph, seen, wanted), narrow);
      position = graph.apply(Op::bit_or, position,
                             graph.apply(Op::multiply, passed, graph.baked(narrow, step)));
    }
    return graph.clamp(position, length + 1);
  }

  Term comes_before(Graph& graph, Term seen, Term wanted) const {
    const Term plain = graph.apply(is_right ? Op::less_equal : Op::less, seen, wanted);
    if (!is_float(graph[seen].dtype)) return plain;
    if (is_right) return graph.apply(Op::bit_or, plain, graph.apply(Op::not_equal, wanted, wanted));
    const Term is_not_less = graph.apply(Op::less_equal, wanted, seen);
    return graph.apply(Op::bit_and, graph.apply(Op::invert, is_not_less),
                       graph.apply(Op::equal, seen, seen));
  }
};

}  // namespace

std::pair<Expr, Expr> group_by(const Index& keys, const Setting& count, IndexMode mode) {
  constexpr std::string_view name = "group_by";
  const Expr given = to_index(name, keys);
  if (given.ndim() != 1) {
    fail(ErrorKind::value, "{}: keys is {}, but must have one axis; reshape it to [-1]", name,
         type_name(given));
  }
  const Size groups = SettingReader(name, "count", count).extent();
  const Shape& shape = shape_of(given);
  StridedView view(Shape{groups});
  view.shape = shape;
  Selection selection(name, view);
  selection.look_up(0, given, 0, mode);
  const Size entries = extent_sum(name, groups, 1);
  if (!is_known(shape) || groups.is(unknown)) {
    return {placeholder(name, DType::i64, shape), placeholder(name, DType::i64, {entries})};
  }

  const Expr sizes = scattered(uniform(narrow_index_dtype(shape[0]), {groups}), selection, 1,
                               {.reduce = Reduce::add});
  const Expr offsets = running_sums(astype(sizes, DType::i64), 0, /*include_initial=*/true);
  if (shape[0] < 1) return {uniform(DType::i64, shape), offsets};
  const Expr key = gathered(arange(integer_scalar(groups)), selection, integer_scalar(groups));
  return {make({name, DType::i64, shape, {key}, Sorted{entries}}), offsets};
}

Expr searchsorted(const Expr& a, const Operand& v, Side side) {
  constexpr std::string_view name = "searchsorted";
  if (a.ndim() != 1)
    fail(ErrorKind::value, "{}: a is {}, but must have one axis", name, type_name(a));
  if (side > Side::right)
    fail(ErrorKind::value, "{}: {} is not a side", name, static_cast<int>(side));
  const DType dtype = common_dtype(name, a, v, /*may_widen=*/true);
  if (is_complex(dtype) || is_float8(dtype)) {
    fail(ErrorKind::type, "{}: a is {}, which has no order; convert it with astype", name,
         type_name(a));
  }
  const auto* tensor = std::get_if<Expr>(&v.value);
  const Expr wanted = tensor != nullptr ? *tensor : tensor_like(name, "v", v, dtype);
  const Size length = shape_of(a)[0];
  if (length.is(unknown)) return placeholder(name, DType::i64, shape_of(wanted));
  if (length < 1) return uniform(DType::i64, shape_of(wanted));

  const DType compared = dtype == DType::boolean ? DType::u8 : computing_dtype(dtype);
  return make({name,
               DType::i64,
               shape_of(wanted),
               {astype(a, compared), astype(wanted, compared)},
               Mapped{SearchRule{length, halvings_for(length), side == Side::right}}});
}

}  // namespace ixjit
