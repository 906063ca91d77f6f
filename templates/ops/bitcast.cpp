// The same bytes as another dtype. They pass through unsigned integers of up to 8 bytes: *words*.

#include "base/fail.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/shape.hpp"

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
  const auto element = [from = size_of(x.dtype()), dtype](Reader& in, const Coordinates& at) {
    Graph& graph = in.graph();
    const std::int64_t to = size_of(dtype);
    const DType word = opaque_dtype(std::min(from, to));
    Coordinates source = at;
    Terms words;
    if (from > to) {
      source.back() = at.back() / (from / to);
      words.push_back(word_of(graph, in.read(0, source), at.back() % (from / to), word));
    }
    for (std::int64_t part = 0; part < to / from; ++part) {
      if (to > from) source.back() = at.back() * (to / from) + part;
      words.push_back(word_of(graph, in.read(0, source), graph.literal(0), word));
    }
    return element_of(graph, words, dtype);
  };
  // The parts of complex numbers are the one case in which bytes keep a meaning.
  const auto are_parts = [](DType whole, DType part) {
    return is_complex(whole) && part_of(whole) == part;
  };
  Gradient gradient;
  if (are_parts(dtype, x.dtype()) || are_parts(x.dtype(), dtype)) {
    gradient = linear([from = x.dtype()](const Expr& g) { return bitcast(g, from); });
  }
  return make(
      {"bitcast", dtype, recut_shape(x, dtype), {x}, Mapped{element}, gradient, SizedBits{}});
}

}  // namespace ixjit
