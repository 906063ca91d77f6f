// The same bytes as another dtype. They pass through unsigned integers of up to 8 bytes: *words*.

#include <algorithm>

#include "base/fail.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// The word `part`, of dtype `word`, of an element.
Term word_of(Graph& graph, Term element, Term part, DType word) {
  const DType from = graph[element].dtype;
  const std::int64_t parts = std::min<std::int64_t>(size_of(from), 8) / size_of(word);
  const DType whole = opaque_dtype(parts * size_of(word));
  if (from == DType::c128) {
    element = graph.select(graph.below(part, parts), graph.unfolded(Op::low_half, whole, {element}),
                           graph.unfolded(Op::high_half, whole, {element}));
  } else if (is_integer(from) || from == DType::boolean) {
    element = graph.cast(element, whole);
  } else {
    element = graph.unfolded(Op::reinterpret, whole, {element});
  }
  if (parts == 1) return element;
  const Term bits = graph.cast(part % parts * (8 * size_of(word)), whole);
  return graph.cast(graph.apply(Op::shift_right, element, bits), word);
}

/// The element whose words, from the lowest, are these.
Term element_of(Graph& graph, std::span<const Term> words, DType dtype) {
  if (dtype == DType::c128) {
    const std::size_t half = words.size() / 2;
    return graph.unfolded(Op::pair, dtype,
                          {element_of(graph, words.first(half), DType::u64),
                           element_of(graph, words.last(half), DType::u64)});
  }
  const DType whole = opaque_dtype(size_of(dtype));
  Term bits = graph.cast(words.front(), whole);
  for (std::int64_t part = 1; part < std::ssize(words); ++part) {
    const Term place = graph.baked(whole, part * 8 * size_of(dtype) / std::ssize(words));
    const Term word = graph.cast(words[static_cast<std::size_t>(part)], whole);
    bits = graph.apply(Op::bit_or, bits, graph.apply(Op::shift_left, word, place));
  }
  return is_integer(dtype) || dtype == DType::boolean
             ? graph.cast(bits, dtype)
             : graph.unfolded(Op::reinterpret, dtype, {bits});
}

/// One load of `dtype` for `parts`, if they are loads that follow one another. Schedules take
/// strides to be whole elements, so it must lie a whole number of them into its tensor.
Term joined_load(Graph& graph, std::span<const Term> parts, DType dtype) {
  const TermData& first = graph[parts.front()];
  if (first.op != Op::load || first.dtype == DType::boolean) return {};
  const Term offset = first.operands[0];
  for (std::int64_t part = 1; part < std::ssize(parts); ++part) {
    const Term next = offset + part * size_of(first.dtype);
    if (parts[static_cast<std::size_t>(part)] != graph.load(first.dtype, first.pointer, next))
      return {};
  }
  const auto is_whole = [&](Size bytes) {
    return exact_quotient(bytes, size_of(dtype)).has_value();
  };
  const Linear linear = graph.linear(offset);
  if (!is_whole(linear.constant) || !std::ranges::all_of(linear.addends, is_whole, &Addend::factor))
    return {};
  return graph.load(dtype, first.pointer, offset);
}

/// Whether a run along the last axis of the selection is one along that of its source.
bool keeps_runs(const Selection& selection) {
  const StridedView& view = selection.view;
  if (view.axes.empty() || !selection.through.empty() || selection.is_guarded()) return false;
  const std::size_t last = view.shape.size() - 1;
  const auto varies = [last](const Selection::Lookup& one) {
    return one.first + one.shape.size() > last && !one.shape.empty() && !one.shape.back().is(1);
  };
  return view.axes.back().along == last && view.axes.back().range.step.is(1) &&
         std::ranges::none_of(selection.lookups, varies);
}

/// Whether the last axis of `x` is contiguous in an input, under any slices and look-ups of rows.
bool has_runs_in_memory(Expr x) {
  while (const std::optional<Selection> selection = selection_read_by(x)) {
    if (!keeps_runs(*selection)) return false;
    x = Expr(operand_of(x, 0));
  }
  return std::holds_alternative<Input>(x.node()->rule) &&
         Trace::current().strides_of(x).back().is(1);
}

Mapped narrowing(const Expr& x, DType dtype) {
  return {[dtype, parts = size_of(x.dtype()) / size_of(dtype)](Reader& in, const Coordinates& at) {
    Graph& graph = in.graph();
    Coordinates source = at;
    if (parts > 1) source.back() = at.back() / parts;
    const Term part = parts > 1 ? at.back() % parts : graph.literal(0);
    const Term word = word_of(graph, in.read(0, source), part, opaque_dtype(size_of(dtype)));
    return element_of(graph, {&word, 1}, dtype);
  }};
}

Mapped widening(const Expr& x, DType dtype) {
  const std::int64_t count = size_of(dtype) / size_of(x.dtype());
  const auto read_part = [count](Reader& in, Coordinates at, std::int64_t part) {
    at.back() = at.back() * count + part;
    return in.read(0, at);
  };
  Mapped rule{[=, word = opaque_dtype(size_of(x.dtype()))](Reader& in, const Coordinates& at) {
    Graph& graph = in.graph();
    Terms parts;
    for (std::int64_t part = 0; part < count; ++part) parts.push_back(read_part(in, at, part));
    if (const Term whole = joined_load(graph, parts, dtype)) return whole;
    for (Term& part : parts) part = word_of(graph, part, graph.literal(0), word);
    return element_of(graph, parts, dtype);
  }};
  if (is_known(shape_of(x)) && has_runs_in_memory(x)) {
    rule.priced_as = [=](Reader& in, const Coordinates& at) { return read_part(in, at, 0); };
  }
  return rule;
}

Shape recut_shape(const Expr& x, DType dtype) {
  Shape shape = shape_of(x);
  const std::int64_t from = size_of(x.dtype());
  const std::int64_t to = size_of(dtype);
  if (from == to) return shape;
  if (shape.empty()) {
    fail(ErrorKind::value, "bitcast: x is {}, which has no axis to hold {}; reshape it to [1]",
         type_name(x), name_of(dtype));
  }
  Size& last = shape.back();
  if (last.is(unknown)) return shape;
  if (from < to && last % (to / from) != 0) {
    fail(ErrorKind::value, "bitcast: x is {}, whose last axis does not hold a whole number of {}",
         type_name(x), name_of(dtype));
  }
  last = from < to ? last / (to / from) : extent_product("bitcast", last, from / to);
  return shape;
}

}  // namespace

Expr bitcast(const Expr& x, DType dtype) {
  if (!is_valid(dtype))
    fail(ErrorKind::value, "bitcast: {} is not a dtype", static_cast<int>(dtype));
  if (x.dtype() == dtype) return alias(x);
  const Shape shape = recut_shape(x, dtype);
  const Mapped rule =
      size_of(dtype) > size_of(x.dtype()) ? widening(x, dtype) : narrowing(x, dtype);
  // The parts of complex numbers are the one case in which bytes keep a meaning.
  const auto are_parts = [](DType whole, DType part) {
    return is_complex(whole) && part_of(whole) == part;
  };
  Gradient gradient;
  if (are_parts(dtype, x.dtype()) || are_parts(x.dtype(), dtype)) {
    gradient = linear([from = x.dtype()](const Expr& g) { return bitcast(g, from); });
  }
  return make({"bitcast", dtype, shape, {x}, rule, gradient, SizedBits{}});
}

}  // namespace ixjit
