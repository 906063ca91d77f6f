#include "codegen/terms/walks.hpp"

#include <algorithm>
#include <unordered_set>

namespace ixjit {

std::vector<Term> terms_under(std::span<const Term> roots) {
  std::vector<Term> found;
  std::unordered_set<std::uint32_t> seen;
  const auto reach = [&](Term term) {
    if (term && seen.insert(term.id).second) found.push_back(term);
  };
  std::ranges::for_each(roots, reach);
  // NOLINTNEXTLINE(modernize-loop-convert): the vector grows as it is walked.
  for (std::size_t next = 0; next < found.size(); ++next) {
    const TermData& data = (*found[next].graph)[found[next]];
    std::ranges::for_each(data.operands, reach);
    for (const Addend& addend : data.addends) reach(addend.term);
  }
  std::ranges::sort(found, {}, &Term::id);
  return found;
}

Term Substitution::operator()(Term term) {
  if (!term) return term;
  if (const auto found = done_.find(term.id); found != done_.end()) return found->second;
  const Term rewritten = rewrite(term);
  done_.emplace(term.id, rewritten);
  return rewritten;
}

Term Substitution::rewrite(Term term) {
  Graph& graph = *term.graph;
  const TermData& data = graph[term];
  if (data.op == Op::sum) {
    std::vector<Addend> addends = data.addends;
    for (Addend& addend : addends) addend.term = (*this)(addend.term);
    return addends == data.addends ? term : graph.sum(data.number, addends);
  }
  if (data.op == Op::select) {
    const TermData& condition = graph[(*this)(data.operands[0])];
    if (condition.op == Op::constant) {
      return (*this)(data.operands[condition.bits.low != 0 ? 1 : 2]);
    }
  }
  std::array<Term, 3> operands = data.operands;
  for (Term& operand : operands) operand = (*this)(operand);
  return operands == data.operands ? term : graph.rebuild(data, operands);
}

}  // namespace ixjit
