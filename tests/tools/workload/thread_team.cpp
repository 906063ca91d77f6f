#include "tools/workload/thread_team.hpp"

#include <algorithm>
#include <doctest/doctest.h>
#include <vector>

namespace ixjit::tools {
namespace {

TEST_CASE("a team runs each item once, whichever of its threads have a core") {
  constexpr int rounds = 2000;
  ThreadTeam team(5);
  std::vector<int> runs(101);
  for (int round = 0; round < rounds; ++round) {
    const std::int64_t bytes = std::int64_t{round % 8} << 16;
    team.split(std::ssize(runs), bytes, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t item = begin; item < end; ++item) ++runs[item];
    });
  }
  CHECK(std::ranges::count(runs, rounds) == std::ssize(runs));
}

}  // namespace
}  // namespace ixjit::tools
