#include "runtime/ranges/cover.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>

#include "base/interrupt.hpp"

namespace ixjit {
namespace {

/// A guard with an end beyond this keeps arithmetic from overflowing.
constexpr Interval::Wide largest_telling_end = Interval::Wide{1} << 36;

/// The boxes that all searches together may look at: a second or two. Usual ranges take hundreds.
constexpr int most_boxes = 50'000;

/// Where the search fails, a range with up to this many points has each one tried. That takes
/// a few seconds at most.
constexpr double most_tried_points = 1 << 18;
constexpr int boxes_before_trying_points = 5'000;

double points_in(const Box& box) {
  double points = 1;
  for (const Interval& range : box) points *= static_cast<double>(range.high - range.low + 1);
  return points;
}

/// False after the last.
bool advance(Point& point, const Box& box) {
  for (std::size_t at = point.size(); at-- > 0;) {
    const bool wraps = point[at] == box[at].high;
    point[at] = wraps ? static_cast<std::int64_t>(box[at].low) : point[at] + 1;
    if (!wraps) return true;
  }
  return false;
}

Point least_corner(const Box& box) {
  Point corner;
  for (const Interval& range : box) corner.push_back(static_cast<std::int64_t>(range.low));
  return corner;
}

double ratio_of(const Interval& range) {
  return static_cast<double>(range.high + 1) / static_cast<double>(range.low + 1);
}

/// No proof reaches a guard on a float, such as `1 / t`. It is tried at each small value, and then
/// at steps of up to a quarter.
bool is_sampled(const Interval& range) { return range.low > 256 && ratio_of(range) < 1.25; }

/// By magnitude, since thresholds lie at every scale.
Interval::Wide middle_of(const Interval& range) {
  if (ratio_of(range) < 4) return (range.low + range.high) / 2;
  return (range.low + 1) * static_cast<std::int64_t>(std::sqrt(ratio_of(range))) - 1;
}

class Coverer {
 public:
  Coverer(const Domain& domain, const std::function<Reliances(const Point&)>& plan_at)
      : domain_(domain), plan_at_(plan_at) {}

  /// A plan that serves `point` covers `region` but for where one of its guards fails. Each such
  /// part is then covered in turn.
  void cover(std::vector<Condition> region, const Point& point) {
    const std::optional<std::size_t> plan = plan_for(point);
    if (!plan) {
      outcome_.covered = Covered::too_many_plans;
      return;
    }
    for (std::size_t at = 0; at < plans_[*plan].size() && goes_on(); ++at) {
      const auto& [condition, is_given] = plans_[*plan][at];
      const Interval wanted = is_given ? Interval{} : telling_part(condition.allowed);
      for (const bool below : {true, false}) {
        const Interval kept = below ? Interval{.low = wanted.low} : Interval{.high = wanted.high};
        if (!goes_on() || Interval{}.is_inside(kept) ||
            domain_.proves({condition.formula, kept}, region, point)) {
          continue;
        }
        outcome_ = {Covered::wholly, *plan, at};
        std::vector<Condition> rest = region;
        rest.push_back({condition.formula, below ? Interval{.high = wanted.low - 1}
                                                 : Interval{.low = wanted.high + 1}});
        if (const std::optional<Point> found = find(rest)) cover(std::move(rest), *found);
      }
      region.push_back(condition);
    }
  }

  /// A small point that meets the conditions. None if there is none, or if it has to give up.
  std::optional<Point> find(std::span<const Condition> conditions) {
    for (std::vector<Box> boxes{domain_.box()}; !boxes.empty();) {
      if (++boxes_seen_ > boxes_worth_seeing()) {
        outcome_.covered = Covered::undecided;
        return std::nullopt;
      }
      poll_interrupt();
      Box box = std::move(boxes.back());
      boxes.pop_back();
      Point corner = least_corner(box);
      const Condition* broken = domain_.first_broken(conditions, corner);
      if (broken == nullptr) return corner;
      if (!narrow(box, conditions)) continue;
      if (least_corner(box) != corner) {
        boxes.push_back(std::move(box));
        continue;
      }

      const auto [variables, is_opaque] = domain_.dependence_of(broken->formula);
      const auto widest = std::ranges::max_element(
          variables, {}, [&](std::size_t at) { return ratio_of(box[at]); });
      if (widest == variables.end() || box[*widest].low == box[*widest].high) continue;
      if (is_opaque && is_sampled(box[*widest])) continue;
      const Interval::Wide middle = middle_of(box[*widest]);
      boxes.emplace_back(box)[*widest].low = middle + 1;
      boxes.emplace_back(box)[*widest].high = middle;
    }
    return std::nullopt;
  }

  /// Needs no proof, so formulas may be as tangled as they like.
  void try_each_point(std::span<const Condition> given) {
    const Box box = domain_.box();
    Point point = least_corner(box);
    std::optional<std::size_t> plan = 0;
    do {
      poll_interrupt();
      if (domain_.first_broken(conditions_[*plan], point) == nullptr) continue;
      if (domain_.first_broken(given, point) == nullptr) plan = plan_for(point);
    } while (plan && advance(point, box));
    // A plan may have added a variable, whose values were not tried.
    if (domain_.box().size() == box.size()) {
      outcome_.covered = plan ? Covered::wholly : Covered::too_many_plans;
    }
  }

  const CoverOutcome& outcome() const { return outcome_; }

 private:
  bool goes_on() const { return outcome_.covered == Covered::wholly; }

  double boxes_worth_seeing() const {
    const double points = points_in(domain_.box());
    return points > most_tried_points ? most_boxes : boxes_before_trying_points;
  }

  /// False if no point of `box` can meet the conditions.
  bool narrow(Box& box, std::span<const Condition> conditions) const {
    const Facts facts = domain_.facts_of(conditions, box);
    const auto is_void = [](const Interval& values) { return values.low > values.high; };
    for (std::size_t at = 0; at < box.size(); ++at) {
      box[at] = facts.bounds(domain_.variable(at));
      if (is_void(box[at])) return false;
    }
    // Facts that contradict each other on a product may still give it bounds. The box alone cannot.
    const Facts of_box = domain_.facts_of({}, box);
    const auto is_unmet = [&](const Condition& condition) {
      const auto& [formula, allowed] = condition;
      return is_void(facts.bounds(formula) & of_box.bounds(formula) & allowed);
    };
    return std::ranges::none_of(conditions, is_unmet) && !domain_.clash(conditions, facts);
  }

  std::optional<std::size_t> plan_for(const Point& point) {
    for (std::size_t plan = 0; plan < plans_.size(); ++plan) {
      if (domain_.first_broken(conditions_[plan], point) == nullptr) return plan;
    }
    if (plans_.size() == most_plans_in_range) return std::nullopt;
    std::vector<Condition> conditions;
    for (const Reliance& one : plans_.emplace_back(plan_at_(point))) {
      conditions.push_back(one.condition);
    }
    conditions_.push_back(std::move(conditions));
    return plans_.size() - 1;
  }

  const Domain& domain_;
  const std::function<Reliances(const Point&)>& plan_at_;
  std::deque<Reliances> plans_;
  std::vector<std::vector<Condition>> conditions_;  ///< the same, bare
  int boxes_seen_ = 0;
  CoverOutcome outcome_;
};

}  // namespace

Interval telling_part(Interval allowed) {
  if (allowed.low == allowed.high) return allowed;
  return {allowed.low <= -largest_telling_end ? -Interval::endless : allowed.low,
          allowed.high >= largest_telling_end ? Interval::endless : allowed.high};
}

CoverOutcome cover(const Domain& domain, std::vector<Condition> given,
                   const std::function<Reliances(const Point&)>& plan_at) {
  Coverer coverer(domain, plan_at);
  const Point corner = least_corner(domain.box());
  // A range that starts beyond them is meant to.
  if (domain.first_broken(given, corner) != nullptr) given.clear();
  coverer.cover(given, corner);
  if (coverer.outcome().covered == Covered::undecided &&
      points_in(domain.box()) <= most_tried_points) {
    coverer.try_each_point(given);
  }
  return coverer.outcome();
}

}  // namespace ixjit
