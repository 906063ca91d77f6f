// A range is planned as calls would plan it: at one point, then at points that fail the guards.

#include <algorithm>
#include <exception>
#include <limits>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "runtime/call/plan_trace.hpp"
#include "runtime/ranges/cover.hpp"
#include "runtime/runtime_state.hpp"

namespace ixjit {
namespace {

/// The default ranges of two names multiply to more than any memory, so a range ends here.
constexpr std::int64_t most_input_bytes = std::int64_t{1} << 40;

/// A longer one tells a reader less than the names in it do.
constexpr std::size_t longest_shown_formula = 80;

class RangePlanner {
 public:
  RangePlanner(const PlanTerms& terms, bool takes_masks)
      : terms_(terms), takes_masks_(takes_masks) {
    for (const ExtentRange& range : terms.extents.ranges()) {
      domain_.add_variable({range.least, range.most});
    }
  }

  std::shared_ptr<Plan::State> run() {
    const InterruptScope interrupts(terms_.function.runtime->interrupt_check);
    const CoverOutcome outcome =
        cover(domain_, inputs_fit(), [this](const Point& point) { return plan_or_blame(point); });
    if (plan_->cases.empty() && first_error_) std::rethrow_exception(first_error_);
    if (outcome.covered != Covered::wholly) refuse(outcome);
    return plan_;
  }

 private:
  std::vector<Condition> inputs_fit() const {
    std::vector<Condition> conditions;
    for (const TensorType& type : terms_.inputs) {
      Polynomial bytes = size_of(type.dtype);
      for (const std::int64_t extent : type.shape) {
        bytes = bytes * (is_named(extent) ? domain_.variable(terms_.extents.find(extent)) : extent);
      }
      const Condition fits{bytes, {.high = most_input_bytes}};
      if (!bytes.is_lost() && !domain_.always_holds(fits)) conditions.push_back(fits);
    }
    return conditions;
  }

  Reliances plan_or_blame(const Point& point) try {
    return plan_at(point);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::runtime || error.kind() == ErrorKind::type) throw;
    fail(error.kind(), "{} (with {}{})", error.what(), terms_.extents.spell(point),
         plan_->cases.empty() ? "" : ", which the ranges include");
  }

  Reliances plan_at(const Point& point) {
    reliances_.clear();
    texts_.emplace_back();
    std::size_t next_variable = terms_.extents.size();
    const auto counter = [&](PlanTrace& trace, Size flags) {
      return count(trace, flags, next_variable++, point);
    };
    PlanTrace trace(terms_, std::span(point).first(terms_.extents.size()),
                    takes_masks_ ? PlanTrace::Counter(counter) : nullptr);
    std::optional<PlanCase> planned = plan_if_valid(trace);
    rely_on_guards(trace, planned ? &*planned : nullptr);
    if (!planned) return reliances_;
    note_sizes(trace, *planned);
    plan_->cases.push_back(std::move(*planned));
    return reliances_;
  }

  /// All that pass the guards of a trace that failed would fail too.
  std::optional<PlanCase> plan_if_valid(PlanTrace& trace) try {
    return trace.plan();
  } catch (const Error& error) {
    const bool is_of_extents = error.kind() == ErrorKind::value || error.kind() == ErrorKind::index;
    if (!terms_.skips_invalid || !is_of_extents) throw;
    if (!first_error_) first_error_ = std::current_exception();
    return std::nullopt;
  }

  /// A mask's count is one more variable, from 0 to its flags.
  Size count(PlanTrace& trace, Size flags, std::size_t variable, const Point& point) {
    rely_on_guards(trace, nullptr);
    if (variable == domain_.box().size()) domain_.add_variable({0, most_input_bytes});
    const Size found = trace.add_variable(
        variable, std::min(variable < point.size() ? point[variable] : 0, flags.hint()),
        fmt::format("count{}", variable - terms_.extents.size()));
    ensure(found >= 0 && found <= flags, "a mask's count is out of range");
    Domain::Import imported(domain_, trace.tape(), trace.variables());
    const Polynomial spare = imported(trace.tape().formula_of(flags)) - domain_.variable(variable);
    reliances_.push_back({{spare, {.low = 0}}, /*is_given=*/true});
    texts_.back().emplace_back();
    return found;
  }

  void rely_on_guards(PlanTrace& trace, PlanCase* planned) {
    Tape& tape = trace.tape();
    Domain::Import imported(domain_, tape, trace.variables());
    const Limits guards = tape.all_guards();
    for (const auto& [core, allowed] : guards.by_core()) {
      const Condition condition{imported(core), allowed};
      if (domain_.always_holds(condition)) continue;
      reliances_.push_back({condition});
      texts_.back().push_back(readable(tape.spell(core), condition.formula));
      if (planned == nullptr || domain_.always_holds({condition.formula, telling_part(allowed)})) {
        continue;
      }
      if (const std::optional<Size> size = tape.size_of(core)) {
        planned->guards.emplace_back(*size, telling_part(allowed));
      }
    }
  }

  std::string readable(std::string text, const Polynomial& formula) const {
    if (text.size() <= longest_shown_formula) return text;
    const std::vector<ExtentRange>& ranges = terms_.extents.ranges();
    std::string names;
    for (const std::size_t variable : domain_.dependence_of(formula).variables) {
      if (names.size() > longest_shown_formula) return "a formula of " + names + " and others";
      names += names.empty() ? "" : ", ";
      names += variable < ranges.size() ? ranges[variable].name : "a mask's count";
    }
    return "a formula of " + names;
  }

  /// Widens what the Plan says of all runs, to take in those of one more case.
  void note_sizes(PlanTrace& trace, const PlanCase& planned) {
    Domain::Import imported(domain_, trace.tape(), trace.variables());
    const auto formula_of = [&](Size size) { return imported(trace.tape().formula_of(size)); };
    const Polynomial workspace = formula_of(planned.stage.executable().workspace_bytes());
    std::vector<std::vector<Polynomial>> shapes;
    for (const SizedType& type : trace.result_types()) {
      shapes.emplace_back();
      for (const Size extent : type.shape) shapes.back().push_back(formula_of(extent));
    }
    std::vector<Condition> conditions;
    for (const Reliance& reliance : reliances_) conditions.push_back(reliance.condition);
    const Facts facts = domain_.facts_of(conditions, domain_.box());

    const auto most =
        static_cast<std::int64_t>((facts.bounds(workspace) & Interval::of_i64()).high);
    plan_->workspace_bytes = std::max(plan_->workspace_bytes, Stage::with_room_to_align(most));
    note_results(trace, shapes, facts);
  }

  void note_results(const PlanTrace& trace, const std::vector<std::vector<Polynomial>>& shapes,
                    const Facts& facts) {
    const std::vector<SizedType>& types = trace.result_types();
    const auto is_like = [](const SizedType& ours, const TensorType& theirs) {
      return ours.dtype == theirs.dtype && ours.shape.size() == theirs.shape.size();
    };
    if (plan_->cases.empty()) {
      for (const SizedType& type : types) plan_->results.push_back({type.dtype, type.shape.hint()});
    } else if (!takes_masks_ && !std::ranges::equal(types, plan_->results, is_like)) {
      fail(ErrorKind::value,
           "plan: the function gives results of another number, dtype or rank than elsewhere");
    }
    for (std::size_t result = 0, at = 0; result < types.size() && !takes_masks_; ++result) {
      for (std::size_t axis = 0; axis < shapes[result].size(); ++axis, ++at) {
        std::int64_t& extent = plan_->results[result].shape[axis];
        if (plan_->cases.empty()) spellings_.push_back(all_spellings(extent));
        std::erase_if(spellings_[at], [&](std::int64_t spelling) {
          const std::size_t name = terms_.extents.find(spelling);
          const Polynomial meant = name < terms_.extents.size() ? domain_.variable(name) : spelling;
          return !facts.bounds(shapes[result][axis] - meant).is_inside(Interval::of(0));
        });
        extent = spellings_[at].empty() ? unknown : spellings_[at].front();
      }
    }
  }

  std::vector<std::int64_t> all_spellings(std::int64_t extent) const {
    std::vector<std::int64_t> spellings;
    for (const ExtentRange& range : terms_.extents.ranges()) {
      if (range.least == extent) spellings.push_back(named_extent(range.name));
    }
    spellings.push_back(extent);
    return spellings;
  }

  [[noreturn]] void refuse(const CoverOutcome& outcome) const {
    const std::string& formula = texts_[outcome.plan][outcome.reliance];
    if (outcome.covered == Covered::too_many_plans) {
      fail(ErrorKind::value,
           "plan: the ranges take more than {} plans, since what is compiled depends on the value "
           "of {}; narrow them, or write that extent as a number",
           most_plans_in_range, formula);
    }
    fail(ErrorKind::value,
         "plan: cannot prove that {} plans cover the ranges, since they depend on {}; narrow them",
         plan_->cases.size(), formula);
  }

  const PlanTerms& terms_;
  bool takes_masks_;
  std::exception_ptr first_error_;
  Domain domain_;
  std::shared_ptr<Plan::State> plan_ = std::make_shared<Plan::State>();
  Reliances reliances_;                               ///< of the case that is being planned
  std::vector<std::vector<std::string>> texts_;       ///< the formula of each, by case
  std::vector<std::vector<std::int64_t>> spellings_;  ///< that fit each extent of a result so far
};

}  // namespace

std::shared_ptr<Plan::State> plan_range(const PlanTerms& terms, bool takes_masks) {
  return RangePlanner(terms, takes_masks).run();
}

}  // namespace ixjit
