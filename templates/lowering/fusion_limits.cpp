#include "templates/lowering/fusion_limits.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/overloaded.hpp"
#include "base/tensor_type.hpp"
#include "codegen/ir/analysis.hpp"
#include "codegen/terms/walks.hpp"

namespace ixjit {
namespace {

/// Fusing recurses once a node.
constexpr std::int64_t deepest_chain = 256;

/// Bold fusion grows with the expression, so that a concat of thousands of tensors fuses.
constexpr std::size_t bold_rules = 1024;
constexpr std::size_t bold_rules_per_node = 8;

/// Terms in one element, shared ones counted each time.
constexpr std::int64_t moderate_terms = 128;
constexpr std::int64_t timid_terms = 16;

constexpr std::size_t longest_statement = 400;
constexpr std::int64_t most_selected_loads = 8;
constexpr std::int64_t most_divisions = 16;

/// A value is stored rather than computed again when it costs about a division, is read this many
/// times over, and its reader is large enough to pay for a launch.
constexpr std::int64_t costly_work = 16;
constexpr std::int64_t many_rereads = 8;
constexpr std::int64_t large_reader = std::int64_t{1} << 16;

/// What one element of a node costs, with or without its operands.
struct Cost {
  std::int64_t terms = 0;
  std::int64_t work = 0;  ///< arithmetic on data, in additions
  std::int64_t depth = 0;
};

/// Runs one rule alone, with a stand-in load for each operand that it reads.
class RuleProbe final : public Reader {
 public:
  explicit RuleProbe(const Node& node) : node_(node) {
    const auto* mapped = std::get_if<Mapped>(&node.rule);
    if (is<Checked>(node)) reads.push_back(&operand_of(node, 0));
    if (mapped == nullptr || is_empty(node.shape)) return;

    Coordinates at;
    for (const std::int64_t extent : node.shape) at.push_back(graph_.loop(extent));
    const Term element = mapped->element(*this, at);
    for (const Term term : terms_under({&element, 1})) tally(graph_[term]);
  }

  Graph& graph() override { return graph_; }

  Term read(std::size_t operand, const Coordinates& at) override {
    const Node& source = operand_of(node_, operand);
    const auto [first, added] = slots_.try_emplace(&source, static_cast<std::uint32_t>(operand));
    const Dims strides = row_major_strides(source.shape);
    Term offset = graph_.literal(0);
    for (std::size_t axis = 0; axis < at.size(); ++axis) offset = offset + at[axis] * strides[axis];
    return graph_.load(source.dtype, {Space::input, first->second}, offset);
  }

  Cost own;
  std::vector<const Node*> reads;  ///< once for each distinct place

 private:
  void tally(const TermData& data) {
    if (data.op == Op::load) {
      reads.push_back(&operand_of(node_, data.pointer.index));
    } else if (data.op != Op::loop && data.op != Op::sum && data.op != Op::constant) {
      ++own.terms;
    }
    const OpTraits& traits = traits_of(data.op);
    if (traits.kind == OpTraits::Kind::arithmetic) own.work += traits.divides ? costly_work / 2 : 1;
  }

  const Node& node_;
  Graph graph_;
  std::unordered_map<const Node*, std::uint32_t> slots_;
};

bool is_long_or_wasteful(const Code& code) {
  const auto selects_a_load = [&](const Instruction& select) {
    return select.op == Op::select &&
           (code[select.operands[1]].op == Op::load || code[select.operands[2]].op == Op::load);
  };
  return code.size() > longest_statement ||
         std::ranges::count_if(code, selects_a_load) > most_selected_loads ||
         std::ranges::count_if(code, is_division, &Instruction::op) > most_divisions;
}

}  // namespace

Cuts choose_cuts(std::span<const Node* const> nodes, Fusion fusion) {
  NodeSet consumed;
  for (const Node* node : nodes) {
    for (const Node* operand : operands_of(*node)) {
      if (is<Mapped>(*operand)) consumed.insert(operand);
    }
  }
  if (consumed.empty()) return {};

  const std::int64_t limit = fusion == Fusion::timid ? timid_terms : moderate_terms;
  Cuts cuts;
  std::unordered_map<const Node*, Cost> costs;
  const auto cut = [&](const Node* node, std::string_view why) {
    cuts.emplace(node, why);
    costs[node] = {.terms = 1};
  };
  for (const Node* node : nodes) {
    const RuleProbe probe(*node);
    Cost cost = probe.own;
    if (probe.reads.empty()) cost.terms += 1;
    for (const Node* read : probe.reads) {
      const std::int64_t elements = element_count(node->shape);
      if (is<Mapped>(*read) && costs[read].work >= costly_work && elements >= large_reader &&
          elements / many_rereads >= element_count(read->shape)) {
        cut(read, "it is costly, and read many times");
      }
      // Capped, since reuse at every level doubles them.
      cost.terms = std::min(cost.terms + costs[read].terms, limit + 1);
      cost.work = std::min(cost.work + costs[read].work, costly_work);
      cost.depth = std::max(cost.depth, costs[read].depth + 1);
    }
    costs[node] = cost;
    if (!consumed.contains(node)) continue;
    if (cost.terms > limit && fusion != Fusion::bold) {
      cut(node, "fused, it would give each element too many pieces or terms");
    } else if (cost.depth > deepest_chain) {
      cut(node, "the chain is very long");
    }
  }
  return cuts;
}

std::size_t most_rules(std::size_t nodes, Fusion fusion) {
  return fusion == Fusion::bold ? bold_rules + bold_rules_per_node * nodes
                                : std::numeric_limits<std::size_t>::max();
}

bool is_unwieldy(const Program& program) {
  bool found = false;
  const auto look = Overloaded{
      [&](const Move& move) {
        for (const Nest& nest : move.nests) {
          for_each_statement(nest, [&](const Statement& statement) {
            found = found || is_long_or_wasteful(statement.code);
          });
        }
      },
      [&](const auto& box) { found = found || is_long_or_wasteful(box.code); },
  };
  for (const Step& step : program.steps) std::visit(look, step.transfer);
  return found;
}

}  // namespace ixjit
