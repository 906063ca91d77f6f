// The Transfer IR as text.

#include <algorithm>
#include <array>
#include <fmt/core.h>

#include "codegen/ir/analysis.hpp"
#include "codegen/ir/scatter.hpp"

namespace ixjit {
namespace {

std::string line(int indent, std::string_view text) {
  return fmt::format("{:{}}{}\n", "", indent, text);
}

std::string loop_line(int indent, std::size_t depth, const Number& extent, std::string_view note) {
  return line(indent, fmt::format("for i{} in {}:{}", depth, to_string(extent), note));
}

std::string sum_text(const Instruction& sum) {
  std::string text;
  const auto add = [&](const Number& factor, const std::string& name) {
    if (factor.is(0)) return;
    text += text.empty() ? "" : " + ";
    text += factor.is(1) && !name.empty() ? "" : to_string(factor) + (name.empty() ? "" : "*");
    text += name;
  };
  for (std::size_t depth = 0; depth < sum.strides.size(); ++depth) {
    add(sum.strides[depth], fmt::format("i{}", depth));
  }
  for (const Multiple& addend : sum.addends) add(addend.factor, fmt::format("%{}", addend.of));
  add(sum.offset, "");
  return text.empty() ? "0" : text;
}

std::string access_text(const Address& address, const Instruction& sum) {
  return fmt::format("{}[{}]", to_string(address), sum_text(sum));
}

std::string instruction_text(const Code& code, const Instruction& instruction) {
  if (instruction.op == Op::sum) return sum_text(instruction);
  if (instruction.op == Op::load && instruction.address.pointer.same_tensor(total_of_fold))
    return "total";
  std::string text = fmt::format("{}.{}", name_of(instruction.op), name_of(instruction.dtype));
  if (instruction.op == Op::load) {
    return text + ' ' + access_text(instruction.address, address_of(code, instruction));
  }
  if (instruction.op == Op::constant) {
    const auto& [low, high] = instruction.bits;
    if (!low.baked()) return text + ' ' + to_string(low);
    text += fmt::format(" {:#x}", static_cast<std::uint64_t>(low.hint()));
    return high.is(0) ? text
                      : text + fmt::format(" {:#x}", static_cast<std::uint64_t>(high.hint()));
  }
  for_each_operand(instruction, [&](Ref operand) { text += fmt::format(" %{}", operand); });
  const bool has_bound = traits_of(instruction.op).kind == OpTraits::Kind::bounded;
  return has_bound ? text + " by " + to_string(instruction.bound) : text;
}

/// Writes the loops of a box, and leaves `indent` inside them.
std::string box_text(const std::vector<Number>& extents, int& indent) {
  std::string text;
  for (std::size_t depth = 0; depth < extents.size(); ++depth, indent += 2) {
    text += loop_line(indent, depth, extents[depth], "");
  }
  return text;
}

std::string transfer_text(const Move& move) {
  std::string text = "move\n";
  for (const Nest& nest : move.nests) text += to_string(nest, 2, 0);
  return text;
}

std::string transfer_text(const Scatter& scatter) {
  const Reduction& reduction = scatter.reduction;
  std::string text =
      fmt::format("scatter{}{}{}\n", reduction.include_self ? "" : ", without self",
                  reduction.unique ? ", unique" : "", scatter.checks_first ? ", checks first" : "");
  int indent = 2;
  for (std::size_t depth = 0; const Scatter::Loop& loop : scatter.loops) {
    text += loop_line(indent, depth++, loop.extent, loop.ordered ? "  # in order" : "");
    indent += 2;
  }
  const std::string guard = scatter.guard == no_ref ? "" : fmt::format("if %{}: ", scatter.guard);
  return text + to_string(scatter.code, indent) +
         line(indent, fmt::format("{}{} {}= %{}", guard,
                                  access_text(scatter.destination, destination_sum(scatter)),
                                  name_of(reduction.reduce), scatter.value));
}

std::string transfer_text(const Count& count) {
  int indent = 2;
  const std::string loops = box_text(count.extents, indent);
  return "count\n" + loops + to_string(count.code, indent) +
         line(indent, fmt::format("tally %{} in {}", count.flag, to_string(count.table)));
}

std::string transfer_text(const Compact& compact) {
  int indent = 2;
  std::string text = fmt::format("compact, ranked by {}, at most {}\n", to_string(compact.table),
                                 to_string(compact.limit));
  text += box_text(compact.extents, indent);
  text += to_string(compact.code, indent);
  for (const Compact::Output& output : compact.outputs) {
    text += line(indent, fmt::format("if %{}: {}[rank] = %{}", compact.flag,
                                     to_string(output.destination), output.value));
  }
  return text;
}

std::string transfer_text(const Fold& fold) {
  const auto& [reduce, ways, is_running, has_initial, chunk] = fold.grouping;
  std::string text =
      fmt::format("fold, in {} way{} and chunks of {}\n", ways, ways == 1 ? "" : "s", chunk.hint());
  int indent = 2;
  text += box_text({fold.extents.begin(), fold.extents.end() - 1}, indent);
  text += loop_line(
      indent, fold.folded(), fold.extents.back(),
      fold.has_segments() ? fmt::format("  # from %{} to %{}", fold.begin, fold.end) : "");
  text += to_string(fold.code, indent + 2);
  text += line(indent + 2, fmt::format("total {}= %{}", name_of(reduce), fold.value));
  if (fold.if_empty != no_ref)
    text += line(indent, fmt::format("with no steps: total = %{}", fold.if_empty));
  if (has_initial) text += line(indent, "# also with a total of 0, at a step of -1");
  return text + to_string(fold.finish, is_running ? indent + 2 : indent);
}

std::string transfer_text(const Sort& sort) {
  return fmt::format("sort into {}\n", to_string(sort.order)) + loop_line(2, 0, sort.extent, "") +
         to_string(sort.code, 4) +
         line(4, fmt::format("by %{}, of {} keys", sort.key, to_string(sort.keys)));
}

}  // namespace

std::string to_string(const Number& number) {
  return number.baked() ? std::to_string(number.hint()) : fmt::format("${}", number.slot);
}

std::string to_string(const Address& address) {
  if (address.slot != no_slot) return fmt::format("pointer{}", address.slot);
  constexpr std::array spaces{"input", "result", "workspace", "constant"};
  const auto& [space, index, offset] = address.pointer;
  const std::string name = fmt::format("{}{}", spaces.at(static_cast<std::size_t>(space)), index);
  return offset.is(0) ? name : fmt::format("({}{:+})", name, offset.hint());
}

std::string to_string(const Code& code, int indent) {
  std::string text;
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    if (code[ref].is_address) continue;
    text += line(indent, fmt::format("%{} = {}", ref, instruction_text(code, code[ref])));
  }
  return text;
}

std::string to_string(const Statement& statement, int indent) {
  const Code& code = statement.code;
  if (statement.at == no_ref) return to_string(code, indent);
  const std::string target = access_text(statement.destination, code[statement.at]);
  const bool is_simple =
      std::ranges::count_if(code, [](const Instruction& i) { return !i.is_address; }) == 1;
  if (is_simple) {
    return line(indent, target + " = " + instruction_text(code, code[statement.value]));
  }
  return to_string(code, indent) + line(indent, fmt::format("{} = %{}", target, statement.value));
}

std::string to_string(const Nest& nest, int indent, int depth) {
  std::string text = loop_line(indent, static_cast<std::size_t>(depth), nest.extent, "");
  for (const Statement& statement : nest.statements) text += to_string(statement, indent + 2);
  for (const Nest& inner : nest.inner) text += to_string(inner, indent + 2, depth + 1);
  return text;
}

std::string to_string(const Transfer& transfer) {
  return std::visit([](const auto& kind) { return transfer_text(kind); }, transfer);
}

}  // namespace ixjit
