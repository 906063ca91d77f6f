#include "tools/cache_difference.hpp"

#include <algorithm>
#include <cctype>
#include <fmt/core.h>
#include <sstream>

namespace ixjit::tools {
namespace {

std::vector<std::string> lines_in(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// With each number, baked or passed, as one mark.
std::string pattern_of(const std::string& spec) {
  std::string pattern;
  for (const char letter : spec) {
    const bool is_of_number =
        letter == '$' || std::isdigit(static_cast<unsigned char>(letter)) != 0;
    if (!is_of_number || !pattern.ends_with('#')) pattern += is_of_number ? '#' : letter;
  }
  return pattern;
}

/// After a line that differs it goes on at the nearest pair that agrees.
std::vector<std::string> merged(const std::vector<std::string>& a,
                                const std::vector<std::string>& b) {
  constexpr std::size_t farthest = 64;
  std::vector<std::string> lines;
  std::size_t i = 0;
  std::size_t j = 0;
  const auto nearest_pair = [&]() -> std::pair<std::size_t, std::size_t> {
    for (std::size_t distance = 0; distance <= farthest; ++distance) {
      for (std::size_t step = 0; step <= distance; ++step) {
        const std::size_t x = i + step;
        const std::size_t y = j + distance - step;
        if (x < a.size() && y < b.size() && a[x] == b[y]) return {x, y};
      }
    }
    return {std::min(i + farthest, a.size()), std::min(j + farthest, b.size())};
  };
  while (i < a.size() || j < b.size()) {
    const auto [x, y] = nearest_pair();
    if (x == i && y == j) {
      lines.push_back("  " + a[i++]);
      ++j;
    }
    while (i < x) lines.push_back("- " + a[i++]);
    while (j < y) lines.push_back("+ " + b[j++]);
  }
  return lines;
}

std::string reason_for(const CacheEntry& a, const CacheEntry& b) {
  if (a.key == b.key) return "They are one kernel.";
  if (a.target != b.target)
    return fmt::format("Their targets differ: {} and {}.", a.target, b.target);
  if (a.spec == b.spec) {
    return "Their specs are the same, so they are of different versions of ixjit or its compiler, "
           "or for CPUs of one name with different features.";
  }
  if (a.schedule != b.schedule)
    return fmt::format("Their schedules differ: '{}' and '{}'.", a.schedule, b.schedule);
  if (pattern_of(a.spec) != pattern_of(b.spec)) return "Their loops or their code differ.";
  if (std::ranges::count(a.spec, '$') == std::ranges::count(b.spec, '$')) {
    return "They differ only in numbers that are baked in, such as extents, strides or widths.";
  }
  return "One is passed numbers, which start with $, that the other has baked in.";
}

}  // namespace

KernelDifference difference_of(const CacheEntry& a, const CacheEntry& b) {
  if (a.spec == b.spec) return {reason_for(a, b), {}};
  return {reason_for(a, b), merged(lines_in(a.spec), lines_in(b.spec))};
}

}  // namespace ixjit::tools
