#include "codegen/cuda/emit/evaluation.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "codegen/cuda/emit/primitives.hpp"
#include "codegen/terms/expansions.hpp"

namespace ixjit::cuda {
namespace {

Text plus(const Text& base, std::int64_t offset) {
  return offset == 0 ? base : fmt::format("{} + {}", base, offset);
}

/// Elements that are stored at constant offsets from one base.
struct StoreGroup {
  Text base;
  DType dtype;
  const Access* access;
  std::map<std::int64_t, Text> values = {};
};

/// Stores the widest word that starts at `offset` and is wholly written. Gives its size.
std::int64_t store_word(Source& source, const StoreGroup& group, std::int64_t offset) {
  const std::int64_t size = size_of(group.dtype);
  const auto first = group.values.find(offset);
  for (std::int64_t word = group.access->word; word > size; word /= 2) {
    const auto last = group.values.lower_bound(offset + word);
    if (offset % word != 0 || std::distance(first, last) != word / size) continue;
    Text elements;
    for (auto each = first; each != last; ++each) {
      elements += (each == first ? "" : ", ") + each->second;
    }
    source.line("store<Pack<{}, {}>, {}>({}, {{{{{}}}}});", type_of(group.dtype), word / size, word,
                plus(group.base, offset), elements);
    return word;
  }
  source.line("store<{}, {}>({}, {});", type_of(group.dtype), group.access->alignment,
              plus(group.base, offset), first->second);
  return size;
}

}  // namespace

Evaluation::Evaluation(Source& source, const Tile& tile, std::vector<Coordinates> origins)
    : source_(source),
      tile_(tile),
      code_(tile.code),
      origins_(std::move(origins)),
      dependencies_(dependencies(tile.code)),
      values_(tile.code.size()) {}

std::vector<Evaluation::Point> Evaluation::points_over(LoopSet loops) const {
  const std::vector<std::int64_t>& steps = tile_.steps;
  std::vector<Point> points;
  for (std::size_t origin = 0; origin < origins_.size(); ++origin) {
    Point point{origin, std::vector<std::int64_t>(steps.size())};
    const auto advance = [&] {
      for (std::size_t loop = steps.size(); loop-- > 0;) {
        if ((loops & loop_bit(loop)) != 0 && ++point.steps[loop] < steps[loop]) return true;
        point.steps[loop] = 0;
      }
      return false;
    };
    do points.push_back(point);
    while (advance());
  }
  return points;
}

const Text& Evaluation::at(Ref ref, const Point& point) const {
  auto index = static_cast<std::int64_t>(point.origin);
  for (std::size_t loop = 0; loop < point.steps.size(); ++loop) {
    if ((dependencies_[ref] & loop_bit(loop)) == 0) continue;
    index = index * tile_.steps[loop] + point.steps[loop];
  }
  return values_[ref][index];
}

std::vector<Text> Evaluation::values_over(Ref ref, LoopSet loops) {
  evaluate(ref);
  std::vector<Text> values;
  for (const Point& point : points_over(loops)) values.push_back(at(ref, point));
  return values;
}

void Evaluation::evaluate_operands(Ref ref) {
  const Instruction& instruction = code_[ref];
  for_each_operand(instruction.op == Op::load ? address_of(code_, instruction) : instruction,
                   [&](Ref operand) { evaluate(operand); });
}

void Evaluation::evaluate(Ref ref) {
  if (!values_[ref].empty()) return;
  evaluate_operands(ref);
  for (const Point& point : points_over(dependencies_[ref])) {
    values_[ref].push_back(compute(ref, point));
  }
}

Text Evaluation::compute(Ref ref, const Point& point) {
  const Instruction& instruction = code_[ref];
  const DType dtype = tile_.narrow[ref] ? DType::i32 : instruction.dtype;
  const auto named = [&](const Text& expression) {
    return source_.let(type_of(dtype), expression);
  };
  if (instruction.op == Op::sum) return named(sum(ref, point));
  if (instruction.op == Op::load) return named(load(ref, point));
  if (instruction.op == Op::constant)
    return named(constant(dtype, instruction.bits[0], instruction.bits[1]));

  const auto operand = [&](std::size_t k) {
    return instruction.operands[k] == no_ref ? Text() : at(instruction.operands[k], point);
  };
  const DType from = code_[instruction.operands[0]].dtype;
  const Text bound = text_of(instruction.bound);
  switch (instruction.op) {
    case Op::quotient:
    case Op::remainder:
      return cuda::evaluate(source_, formula_of(instruction, dtype), operand(0), bound);
    case Op::clamp:
      return named(fmt::format("clamp<{}>({}, {})", type_of(from), operand(0), bound));
    case Op::wrap:  // the Graph has made a remainder of all but a u64
      return named(fmt::format("{0} < u64({1}) ? {0} : {0} % u64({1})", operand(0), bound));
    case Op::check:
      return named(fmt::format("checker.check<{}>({}, {}, {})", type_of(from), operand(0), bound,
                               operand(1)));
    case Op::within:
      return named(fmt::format("u64({}) < u64({})", operand(0), bound));
    case Op::select:
      return named(fmt::format("{} ? {} : {}", operand(0), operand(1), operand(2)));
    default:
      return cuda::evaluate(source_, formula_of(instruction, from), operand(0), operand(1));
  }
}

/// Unsigned arithmetic wraps, so a sum that fits in 32 bits needs only the low 32 of its terms.
Text Evaluation::sum(Ref ref, const Point& point) const {
  const Instruction& sum = code_[ref];
  const bool narrow = tile_.narrow[ref];
  const std::string_view bits = narrow ? "32" : "64";
  const auto number = [&](const Number& factor) {
    const bool is_plain =
        factor.baked() && factor >= 0 && factor <= std::numeric_limits<std::int32_t>::max();
    return is_plain ? text_of(factor) : fmt::format("u{}({})", bits, text_of(factor));
  };
  Text terms = sum.offset.is(0) ? "" : number(sum.offset);
  const auto add = [&](const Text& term, const Number& factor) {
    if (factor.is(0) || term == "0") return;
    terms += fmt::format("{}u{}({})", terms.empty() ? "" : " + ", bits, term);
    if (!factor.is(1)) terms += " * " + number(factor);
  };
  const Coordinates& origin = origins_[point.origin];
  for (std::size_t loop = 0; loop < sum.strides.size(); ++loop) {
    const std::int64_t step = point.steps[loop];
    add(loop < origin.size() ? plus(origin[loop], step) : std::to_string(step), sum.strides[loop]);
  }
  for (const Multiple& addend : sum.addends) add(at(addend.of, point), addend.factor);
  return fmt::format("i{}({})", bits, terms.empty() ? "0" : terms);
}

Evaluation::Location Evaluation::locate(Ref ref, Point point) {
  const Access& access = tile_.accesses[ref];
  const Instruction& anchor = code_[access.anchor];
  const Instruction& address = address_of(code_, anchor);
  const LoopSet looked_up = lookup_dependencies(address, dependencies_);
  std::int64_t offset = access.offset;
  for (std::size_t loop = 0; loop < point.steps.size(); ++loop) {
    if (access.steps[loop] == 0 || (looked_up & loop_bit(loop)) != 0) continue;
    offset += access.steps[loop] * std::exchange(point.steps[loop], 0);
  }
  const Text base = fmt::format("{} + {}", text_of(anchor.address), sum(anchor.operands[0], point));
  return {source_.let("char*", base), offset};
}

Text Evaluation::load(Ref ref, const Point& point) {
  const Access& access = tile_.accesses[ref];
  const std::string_view type = type_of(code_[ref].dtype);
  const std::int64_t size = size_of(code_[ref].dtype);
  const auto [base, offset] = locate(ref, point);
  for (std::int64_t word = access.word; word > size; word /= 2) {
    const std::int64_t start = offset / word * word;
    if (start + word > access.span) continue;
    const Text pack = source_.let("auto", fmt::format("load<Pack<{}, {}>, {}>({})", type,
                                                      word / size, word, plus(base, start)));
    return fmt::format("{}.at[{}]", pack, (offset - start) / size);
  }
  return fmt::format("load<{}, {}>({})", type, access.alignment, plus(base, offset));
}

Text Evaluation::address(Ref place) {
  evaluate_operands(place);
  const auto [base, offset] = locate(place, points_over(0).front());
  return plus(base, offset);
}

void Evaluation::store(std::span<const Write> writes) {
  std::vector<StoreGroup> groups;
  for (const auto& [place, values] : writes) {
    evaluate_operands(place);
    const std::vector<Point> points = points_over(dependencies_[place]);
    for (std::size_t k = 0; k < points.size(); ++k) {
      const Location location = locate(place, points[k]);
      auto group = std::ranges::find(groups, location.base, &StoreGroup::base);
      if (group == groups.end()) {
        group = groups.insert(group, {location.base, code_[place].dtype, &tile_.accesses[place]});
      }
      group->values.emplace(location.offset, values[k]);
    }
  }
  for (const StoreGroup& group : groups) {
    std::int64_t done = 0;
    for (const auto& [offset, value] : group.values) {
      if (offset >= done) done = offset + store_word(source_, group, offset);
    }
  }
}

void Evaluation::store(Ref place, std::vector<Text> values) {
  const Write write{place, std::move(values)};
  store({&write, 1});
}

}  // namespace ixjit::cuda
