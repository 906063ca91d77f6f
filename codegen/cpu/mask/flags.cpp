#include "codegen/cpu/mask/flags.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/emit/primitives.hpp"
#include "codegen/cpu/move/regroup.hpp"
#include "codegen/cpu/move/vectors.hpp"
#include "codegen/ir/loops.hpp"

namespace ixjit::cpu {
namespace {

/// Sources with a wider stride have lines that a dense mask skips.
constexpr std::int64_t widest_prefetched_stride = 16;

constexpr std::int64_t bytes_past_word = 2048;

}  // namespace

void describe_rows(Spec& spec, std::vector<Number>& extents) {
  spec.fix(extents.size());
  for (std::size_t depth = 1; depth < extents.size(); ++depth) spec.bake(extents[depth]);
  extents.front() = 0;
}

std::vector<Value> unravel(RoutineBuilder& b, Value position, const std::vector<Number>& extents) {
  std::vector<Value> steps(extents.size());
  Value rest = reinterpret(position, opaque_dtype(size_of(position.dtype)));
  for (std::size_t depth = extents.size(); depth-- > 1;) {
    const Value extent = convert(b.value_of(extents[depth]), rest.dtype);
    const Value outer = rest / extent;
    steps[depth] = reinterpret(rest - outer * extent, position.dtype);
    rest = outer;
  }
  steps.front() = reinterpret(rest, position.dtype);
  return steps;
}

Flags::Flags(std::vector<Number> box, Code computation, Ref result, const CpuTarget& target)
    : extents(std::move(box)), code(std::move(computation)), flag(result) {
  for (const Size extent : extents) elements *= extent;
  lanes = std::min(lanes_for(pruned({code, flag}), target), flags_per_word);
}

void Flags::describe(Spec& spec) {
  describe_rows(spec, extents);
  spec.pass(elements);
  spec.add(code, extents.size() - 1, widest_shuffled_stride);
  spec.fix(flag, lanes);
}

std::string Flags::to_string() const {
  return fmt::format("  for each chunk, in vectors of {}:\n{}    flag = %{}\n", lanes,
                     ixjit::to_string(code, 4), flag);
}

Size Flags::chunks() const { return ceil_div(elements, mask_chunk); }

void Flags::add_phase(std::unique_ptr<Routine> owner, Size other_bytes, Kernel& kernel) const {
  const auto bytes_of_flags = [&](Size count) {
    return bytes_of({.extent = count, .statements = {{code, flag}}});
  };
  const std::int64_t count = typical(elements);
  const Size chunk_bytes =
      ceil_div(bytes_of_flags(count) + typical(other_bytes), ceil_div(count, mask_chunk));
  const Size block = greatest(task_bytes / chunk_bytes, 1);
  kernel.add_phase(std::move(owner), {{chunks(), block}}, bytes_of_flags(elements) + other_bytes);
}

void Flags::for_each_row(const Cursor& outside, Value chunk, const VisitRow& visit) const {
  RoutineBuilder& b = outside.builder();
  const Value first = chunk * mask_chunk;
  const Value last = first + min(b.value_of(elements) - first, mask_chunk);
  if (extents.size() == 1) return visit(outside, first, last);

  const Variable next(first);
  b.repeat([&] {
    const Value position = next.get();
    const std::vector<Value> steps = unravel(b, position, extents);
    const Cursor row = outside.enter(std::span(steps).first(steps.size() - 1));
    const Value begin = steps.back();
    const Value length = min(b.value_of(extents.back()) - begin, last - position);
    visit(row, begin, begin + length);
    next.set(position + length);
    return position + length < last;
  });
}

void Flags::scan(const Cursor& row, Value begin, Value end, const Visit& word,
                 const Visit& single) const {
  RoutineBuilder& b = row.builder();
  const bool has_words = lanes > 1 && !(extents.size() > 1 && extents.back().baked() &&
                                        extents.back() < flags_per_word);
  const Value tail = has_words ? end - ((end - begin) & (flags_per_word - 1)) : begin;
  if (has_words) {
    b.loop(begin, tail, flags_per_word, [&](Value column) {
      Value bits = b.number(0, DType::u64);
      for (int first = 0; first < flags_per_word; first += lanes) {
        Lanes part(row, {LaneLoop::consecutive(column + first, lanes)});
        bits = bits | (bit_mask(truth(part.vector(flag))) << first);
      }
      word(column, bits);
    });
  }
  b.loop(tail, end, 1, [&](Value column) {
    single(column, convert(truth(row.enter(column).value(flag)), DType::i64));
  });
}

void Flags::prefetch_past(const Cursor& row, Value column) const {
  const Cursor element = row.enter(column);
  for (Ref ref = 0; ref < std::ssize(code); ++ref) {
    if (code[ref].op != Op::load) continue;
    const Number& stride = address_of(code, code[ref]).strides.back();
    if (!stride.baked() || stride > widest_prefetched_stride) continue;
    for (std::int64_t at = 0; at < stride * flags_per_word; at += cache_line_bytes) {
      row.builder().prefetch(element.source(ref) + (at + bytes_past_word));
    }
  }
}

}  // namespace ixjit::cpu
