#pragma once

// Timing on a shared machine: contenders take turns over several rounds, and medians count.

#include <cstdint>
#include <functional>
#include <ixjit/runtime.hpp>
#include <string>
#include <vector>

#include "tools/workload/thread_team.hpp"

namespace ixjit::tools {

using Contender = std::function<void()>;

/// The seconds that one call takes.
double seconds_of(const Contender& contender);

double median(std::vector<double> values);

/// A time in the unit that suits it, such as "1.25 ms".
std::string spell_seconds(double seconds);

/// The yardstick: a copy between two reused buffers that reads and writes `bytes` in all. On the
/// CPU it is `memcpy` on the threads of `team`.
Contender make_plain_copy(const Runtime& runtime, ThreadTeam& team, std::int64_t bytes);

class Race {
 public:
  /// Enough rounds for a median that shrugs off a busy neighbour.
  static constexpr int rounds = 7;

  /// Each turn waits for the device of `runtime`.
  Race(Runtime runtime, std::vector<Contender> contenders);

  /// Gives each contender a turn.
  void run_round();

  /// Runs all the rounds.
  void run();

  /// The median time of one call.
  double seconds(std::size_t contender) const { return median(samples_[contender]); }

 private:
  double time_batch(const Contender& contender, std::int64_t calls) const;

  Runtime runtime_;
  std::vector<Contender> contenders_;
  std::vector<std::vector<double>> samples_;
};

}  // namespace ixjit::tools
