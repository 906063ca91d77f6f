#include "runtime/overlap/layouts.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"

namespace ixjit {
namespace {

/// Results are sorted by address on the stack, this many at a time.
constexpr std::size_t results_per_sort = 512;

/// Operands whose spans meet are compared in pairs. This many take about a second.
constexpr std::size_t most_pairs = std::size_t{1} << 24;

/// Some results' spans, sorted, to find those that meet another span.
class SortedSpans {
 public:
  void add(std::size_t result, std::uintptr_t begin, std::uintptr_t bytes) {
    spans_[count_++] = {begin, begin + bytes, result};
  }

  void sort() {
    if (count_ > 1) std::ranges::sort(spans_.data(), spans_.data() + count_, {}, &Span::begin);
    for (std::size_t at = 1; at < count_; ++at) {
      spans_[at].reach = std::max(spans_[at].reach, spans_[at - 1].reach);
    }
  }

  /// It may also visit some that do not meet it.
  template <class Visit>
  void visit_near(const Placed& operand, Visit visit) const {
    if (operand.span == 0 || count_ == 0) return;
    const std::uintptr_t begin = operand.lowest;
    const std::uintptr_t end = begin + operand.span;
    if (end <= spans_[0].begin || begin >= spans_[count_ - 1].reach) return;
    const Span* first = spans_.data();
    const Span* span = std::ranges::lower_bound(first, first + count_, end, {}, &Span::begin);
    for (; span != first && span[-1].reach > begin; --span) visit(span[-1].result);
  }

 private:
  struct Span {
    std::uintptr_t begin;
    std::uintptr_t reach;  ///< the furthest end of this span and those before it
    std::size_t result;
  };

  std::array<Span, results_per_sort> spans_;
  std::size_t count_ = 0;
};

/// Operands whose Footprints are worked out only if their spans meet.
struct Unprepared {
  std::span<const Placed> operands;

  std::size_t size() const { return operands.size(); }
  Placed operator[](std::size_t at) const { return operands[at]; }
  Footprint footprint(std::size_t at) const { return footprint_of(*operands[at].type); }
};

struct Prepared {
  std::span<const TensorType> types;
  std::span<const Footprint> footprints;
  const void* const* data;

  std::size_t size() const { return types.size(); }
  Placed operator[](std::size_t at) const {
    return {&types[at], data[at], footprints[at].lowest(data[at]), footprints[at].span};
  }
  const Footprint& footprint(std::size_t at) const { return footprints[at]; }
};

template <class Operands>
void sweep(const Operands& inputs, const Operands& results,
           const std::function<void(const Overlap&)>& found) {
  std::size_t pairs = 0;
  const auto meets = [&](std::size_t result, const Operands& others, std::size_t other) {
    if (++pairs > most_pairs) {
      fail(ErrorKind::value,
           "out: too many operands are interleaved in memory to tell which overlap; "
           "pass their common tensor as one");
    }
    return results[result].lowest == others[other].lowest ||
           may_overlap(results.footprint(result), results[result].data, others.footprint(other),
                       others[other].data);
  };

  for (std::size_t first = 0; first < results.size(); first += results_per_sort) {
    SortedSpans spans;
    const std::size_t end = std::min(first + results_per_sort, results.size());
    for (std::size_t result = first; result < end; ++result) {
      const Placed placed = results[result];
      if (placed.span != 0) spans.add(result, placed.lowest, placed.span);
    }
    spans.sort();

    for (std::size_t later = first + 1; later < results.size(); ++later) {
      spans.visit_near(results[later], [&](std::size_t result) {
        if (result < later && meets(result, results, later)) {
          fail(ErrorKind::value, "out {} and out {} may overlap; each needs its own bytes", result,
               later);
        }
      });
    }
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      spans.visit_near(inputs[input], [&](std::size_t result) {
        if (!meets(result, inputs, input)) return;
        found({result, input,
               results[result].data == inputs[input].data &&
                   *results[result].type == *inputs[input].type});
      });
    }
  }
}

}  // namespace

void refuse_self_overlap(std::size_t result, const TensorType& type) {
  if (!may_overlap_itself(type)) return;
  fail(ErrorKind::value, "out {} is {}, whose elements may overlap; each needs its own bytes",
       result, to_string(type));
}

void find_overlaps(std::span<const Placed> inputs, std::span<const Placed> results,
                   const std::function<void(const Overlap&)>& found) {
  sweep(Unprepared{inputs}, Unprepared{results}, found);
}

Layouts::Layouts(std::vector<TensorType> inputs, std::vector<TensorType> results)
    : inputs_(std::move(inputs)), results_(std::move(results)) {
  for (const TensorType& type : inputs_) input_footprints_.push_back(footprint_of(type));
  for (const TensorType& type : results_) {
    refuse_self_overlap(result_footprints_.size(), type);
    result_footprints_.push_back(footprint_of(type));
  }
}

void Layouts::find_overlaps(const void* const* inputs, void* const* results,
                            const std::function<void(const Overlap&)>& found) const {
  sweep(Prepared{inputs_, input_footprints_, inputs},
        Prepared{results_, result_footprints_, results}, found);
}

std::vector<Overlap> Layouts::overlaps(const void* const* inputs, void* const* results) const {
  std::vector<Overlap> all;
  find_overlaps(inputs, results, [&](const Overlap& overlap) { all.push_back(overlap); });
  std::ranges::sort(all, precedes);
  return all;
}

}  // namespace ixjit
