#include "codegen/terms/walks.hpp"

#include <algorithm>
#include <unordered_set>

#include "sizes/proofs.hpp"

namespace ixjit {
namespace {

/// Gives no term for one that is void.
class VoidRemoval {
 public:
  explicit VoidRemoval(std::span<const Term> loops) : extents_(extents_of(loops)) {}

  Term operator()(Term term) {
    if (!(*term.graph)[term].may_be_void) return term;
    if (const auto found = done_.find(term.id); found != done_.end()) return found->second;
    const Term rewritten = rewrite(term);
    return done_[term.id] = rewritten;
  }

 private:
  Term rewrite(Term term) {
    Graph& graph = *term.graph;
    const TermData& data = graph[term];
    if (data.op == Op::clamp && is_empty(data.bound)) return {};
    if (data.op == Op::sum) {
      std::vector<Addend> addends = data.addends;
      for (Addend& addend : addends) {
        addend.term = (*this)(addend.term);
        if (!addend.term) return {};
      }
      std::erase_if(addends, [](const Addend& addend) { return addend.factor.is(0); });
      return addends == data.addends ? term : graph.sum(data.number, addends);
    }
    std::array<Term, 3> operands = data.operands;
    for (Term& operand : operands) operand = operand ? (*this)(operand) : operand;
    const auto [condition, if_true, if_false] = operands;
    if (data.op == Op::select && condition && !(if_true && if_false)) {
      return if_true ? if_true : if_false;
    }
    if (std::ranges::count(operands, Term{}) > std::ranges::count(data.operands, Term{})) return {};
    return operands == data.operands ? term : graph.rebuild(data, operands);
  }

  bool is_empty(Size extent) const {
    const Supposition running(extents_);
    return extent <= 0;
  }

  std::vector<Size> extents_;
  std::unordered_map<std::uint32_t, Term> done_;
};

}  // namespace

std::vector<Size> extents_of(std::span<const Term> loops) {
  std::vector<Size> extents;
  for (const Term loop : loops) {
    if ((*loop.graph)[loop].op == Op::loop) extents.push_back((*loop.graph)[loop].bound);
  }
  return extents;
}

Term without_voids(Term term, std::span<const Term> loops) {
  Graph& graph = *term.graph;
  if (!graph[term].may_be_void) return term;
  const Term kept = VoidRemoval(loops)(term);
  return kept ? kept : graph.constant(graph[term].dtype, {});
}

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
    const std::optional<bool> truth = graph.decided((*this)(data.operands[0]));
    if (truth) return (*this)(data.operands[*truth ? 1 : 2]);
  }
  std::array<Term, 3> operands = data.operands;
  for (Term& operand : operands) operand = (*this)(operand);
  return operands == data.operands ? term : graph.rebuild(data, operands);
}

}  // namespace ixjit
