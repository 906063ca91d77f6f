#include "tools/workload/race.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fmt/core.h>
#include <thread>
#include <utility>

#include "tools/workload/fill.hpp"

namespace ixjit::tools {

double seconds_of(const Contender& contender) {
  const auto start = std::chrono::steady_clock::now();
  contender();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string spell_seconds(double seconds) {
  if (seconds < 0.9995e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.2f} s", seconds);
}

Contender make_plain_copy(const Runtime& runtime, ThreadTeam& team, std::int64_t bytes) {
  const std::int64_t length = std::max<std::int64_t>(bytes / 2, 1);
  // Both are written, or the source would be the system's one page of zeros.
  const TensorType type{DType::u64, {(length + 7) / 8}};
  const Tensor source = make_tensor(runtime, type, {Fill::Kind::constant, 1}, 0);
  const Tensor destination = make_tensor(runtime, type, {Fill::Kind::constant, 2}, 0);
  if (runtime.device() != Device::cpu()) {
    return [=] { runtime.copy_bytes(destination.data(), source.data(), length); };
  }
  return [=, &team] {
    constexpr std::int64_t line = 64;  // Threads meet between cache lines.
    team.split((length + line - 1) / line, 2 * length, [&](std::int64_t begin, std::int64_t end) {
      std::memcpy(static_cast<char*>(destination.data()) + begin * line,
                  static_cast<const char*>(source.data()) + begin * line,
                  std::min(end * line, length) - begin * line);
    });
  };
}

Race::Race(Runtime runtime, std::vector<Contender> contenders)
    : runtime_(std::move(runtime)),
      contenders_(std::move(contenders)),
      samples_(contenders_.size()) {}

double Race::time_batch(const Contender& contender, std::int64_t calls) const {
  return seconds_of([&] {
    for (std::int64_t call = 0; call < calls; ++call) contender();
    runtime_.synchronize();
  });
}

void Race::run_round() {
  constexpr std::chrono::milliseconds pause{3};  // The last contender's threads stop spinning.
  constexpr double batch_seconds = 200e-6;       // The clock and a GPU's wait vanish in this.
  constexpr double turn_seconds = 15e-3;

  for (std::size_t at = 0; at < contenders_.size(); ++at) {
    std::this_thread::sleep_for(pause);
    // Finding the size of a batch also wakes its threads and warms the caches.
    std::int64_t calls = 1;
    time_batch(contenders_[at], calls);
    std::vector<double> batches;
    for (double spent = 0; spent < turn_seconds;) {
      const double seconds = time_batch(contenders_[at], calls);
      if (seconds < batch_seconds) {
        calls *= 2;
        continue;
      }
      batches.push_back(seconds / static_cast<double>(calls));
      spent += seconds;
    }
    samples_[at].push_back(median(batches));
  }
}

void Race::run() {
  for (int round = 0; round < rounds; ++round) run_round();
}

}  // namespace ixjit::tools
