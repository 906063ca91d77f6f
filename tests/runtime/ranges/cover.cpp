#include "runtime/ranges/cover.hpp"

#include <algorithm>
#include <doctest/doctest.h>
#include <numeric>
#include <random>

#include "sizes/replay.hpp"

namespace ixjit {
namespace {

using Planner = std::function<void(std::vector<Size>)>;

struct Covering {
  Covered covered;
  std::vector<Replay> plans;

  bool serves(const Point& point) const {
    return std::ranges::any_of(plans, [&](const Replay& plan) {
      std::vector<std::int64_t> words(plan.words());
      return plan.run(point.data(), words.data());
    });
  }
};

Covering covering(const Box& box, const Planner& planner) {
  Domain domain;
  for (const Interval& range : box) domain.add_variable(range);
  std::vector<std::size_t> variables(box.size());
  std::iota(variables.begin(), variables.end(), 0);

  std::vector<Replay> plans;
  const auto plan_at = [&](const Point& point) {
    Tape tape;
    const Tape::Recording recording(tape);
    std::vector<Size> inputs;
    for (const std::int64_t value : point) inputs.push_back(tape.input(value, "n"));
    planner(inputs);
    plans.emplace_back(tape, std::span<const Size>());
    Domain::Import imported(domain, tape, variables);
    Reliances reliances;
    for (const auto& [core, allowed] : tape.all_guards().by_core()) {
      reliances.push_back({{imported(core), allowed}});
    }
    return reliances;
  };
  const Covered covered = cover(domain, {}, plan_at).covered;
  return {covered, std::move(plans)};
}

Planner random_planner(std::uint32_t seed) {
  return [seed](std::vector<Size> values) {
    std::mt19937 random(seed);
    const auto pick = [&]() -> Size {
      return random() % 4 == 0 ? Size(random() % 20) : values[random() % values.size()];
    };
    for (int step = 0; step < 9; ++step) {
      const Size a = pick();
      const Size b = pick();
      const auto kind = random() % 8;
      values.push_back(kind == 0   ? a + b
                       : kind == 1 ? a - b
                       : kind == 2 ? (step < 4 ? a * b : a)
                       : kind == 3 ? least(a, b)
                       : kind == 4 ? (b > 0 ? floor_div(a, b) : b)
                       : kind == 5 ? (a == b ? a : b + 1)
                                   : (a < b ? a : b - 3));
    }
  };
}

constexpr Interval widest{1, INT32_MAX};

}  // namespace

TEST_CASE("every point of a covered range passes the guards of some plan") {
  std::size_t most_plans = 0;
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const Covering found = covering({{0, 12}, {1, 9}, {3, 20}}, random_planner(seed));
    REQUIRE(found.covered == Covered::wholly);
    most_plans = std::max(most_plans, found.plans.size());
    int missed = 0;
    for (std::int64_t at = 0; at < std::int64_t{13} * 9 * 18; ++at) {
      missed += found.serves({at % 13, 1 + at / 13 % 9, 3 + at / 13 / 9}) ? 0 : 1;
    }
    CHECK(missed == 0);
  }
  CHECK(most_plans > 8);
}

TEST_CASE("a wide range takes one plan for each way that its guards can go") {
  const Covering found = covering({widest, widest}, [](const std::vector<Size>& n) {
    const Size bytes = n[0] * n[1] * 160;
    if (bytes <= 1 << 18) return;
    // True, but only to one who knows the range.
    CHECK(ceil_div(bytes, 4096) > least(n[0], 8));
    if (n[0] < n[1]) CHECK(n[0] != n[1] + 1);
  });
  CHECK(found.covered == Covered::wholly);
  CHECK(found.plans.size() == 3);
  for (const Point& point : {Point{1, 1638}, {1639, 1}, {70000, 70000}, {3, INT32_MAX}}) {
    CHECK(found.serves(point));
  }
}

TEST_CASE("conditions that some point meets never clash") {
  const Box box{{0, 12}, {1, 9}, {3, 20}};
  for (std::uint32_t seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    Domain domain;
    for (const Interval& range : box) domain.add_variable(range);
    Tape tape;
    const Tape::Recording recording(tape);
    const Point point{seed % 13, 1 + seed / 13 % 9, 3 + seed / 7 % 18};
    std::vector<Size> n;
    for (const std::int64_t value : point) n.push_back(tape.input(value, "n"));
    n.push_back(n[1] * floor_mod(n[2], 4) - least(n[0], n[1]));
    random_planner(seed)(n);
    const std::vector<std::size_t> variables{0, 1, 2};
    Domain::Import imported(domain, tape, variables);
    std::vector<Condition> conditions;
    for (const auto& [core, allowed] : tape.all_guards().by_core()) {
      conditions.push_back({imported(core), allowed});
    }
    CHECK_FALSE(domain.clash(conditions, domain.facts_of(conditions, box)));
  }
}

TEST_CASE("one threshold in two spellings leaves no gap to search") {
  const Covering found = covering({widest, widest}, [](const std::vector<Size>& n) {
    if (n[0] < 2) return;
    if (n[1] * greatest(24, 8 * n[0] + 8) > std::int64_t{1} << 35) {
      CHECK(n[1] * n[0] + n[1] > std::int64_t{1} << 32);
    }
    if (n[1] < 1000) CHECK(n[1] * floor_mod(n[0], 8) < 7000);
  });
  CHECK(found.covered == Covered::wholly);
}

TEST_CASE("a pin is covered value by value, up to a limit") {
  const Planner pinning = [](const std::vector<Size>& n) { CHECK(std::int64_t{n[0]} > 0); };
  CHECK(covering({{5, 36}}, pinning).plans.size() == 32);
  const Covering endless = covering({widest}, pinning);
  CHECK(endless.covered == Covered::too_many_plans);
  CHECK(endless.plans.size() == most_plans_in_range);
}

TEST_CASE("a guard that no proof reaches is tried at samples") {
  const Planner opaque = [](const std::vector<Size>& n) {
    static_cast<void>(applied([](std::int64_t a, std::int64_t) { return a / 1000; }, n[0]) <= 70);
  };
  const Covering found = covering({widest}, opaque);
  CHECK(found.covered == Covered::wholly);
  CHECK(found.plans.size() == 2);
  CHECK(found.serves({5'000'000}));
}

}  // namespace ixjit
