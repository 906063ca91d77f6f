#include "codegen/cpu/flags.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

#include "codegen/cpu/casts.hpp"
#include "codegen/cpu/lanes.hpp"
#include "codegen/cpu/vectors.hpp"
#include "codegen/loops.hpp"

namespace ixjit::cpu {

Flags::Flags(std::vector<Number> box, Code computation, Ref result, const CpuTarget& target)
    : extents(std::move(box)), code(std::move(computation)), flag(result) {
  for (const std::int64_t extent : extents) elements.value *= extent;
  Statement alone{.value = flag};
  alone.code = needed_by(code, {&alone.value, 1});
  lanes = std::min(lanes_for(alone, target), flags_per_word);
}

void Flags::describe(Spec& spec) {
  spec.fix(extents.size());
  for (std::size_t depth = 1; depth < extents.size(); ++depth) spec.bake(extents[depth], "extent");
  extents.front() = 0;
  spec.pass(elements);
  spec.add(code, extents.size() - 1, 1, widest_shuffled_stride);
  spec.fix(flag);
  spec.fix(lanes);
}

std::string Flags::to_string() const {
  return fmt::format("  for each chunk, in vectors of {}:\n{}    flag = %{}\n", lanes,
                     ixjit::to_string(code, 4), flag);
}

void Flags::for_each_row(const Cursor& outside, Value chunk, const VisitRow& visit) const {
  RoutineBuilder& b = outside.builder();
  const Value first = chunk * mask_chunk;
  const Value last = first + min(b.value_of(elements) - first, mask_chunk);
  if (extents.size() == 1) return visit(outside, first, last);

  const Variable next(first);
  b.repeat([&] {
    const Value position = next.get();
    std::vector<Value> indices(extents.size());
    Value rest = reinterpret(position, DType::u64);
    for (std::size_t depth = extents.size(); depth-- > 1;) {
      indices[depth] = rest % b.value_of(extents[depth]);
      rest = rest / b.value_of(extents[depth]);
    }
    indices.front() = rest;

    Cursor row = outside;
    for (std::size_t depth = 0; depth + 1 < extents.size(); ++depth) {
      row = row.enter(reinterpret(indices[depth], DType::i64));
    }
    const Value begin = reinterpret(indices.back(), DType::i64);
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

}  // namespace ixjit::cpu
