#include "tools/cache_output.hpp"

#include <array>
#include <charconv>
#include <fmt/core.h>

#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

struct TimeUnit {
  std::string_view name;
  std::chrono::seconds length;
};

constexpr std::array<TimeUnit, 5> time_units = {{{"w", std::chrono::weeks(1)},
                                                 {"d", std::chrono::days(1)},
                                                 {"h", std::chrono::hours(1)},
                                                 {"min", std::chrono::minutes(1)},
                                                 {"s", std::chrono::seconds(1)}}};

}  // namespace

void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

double compile_milliseconds(const CacheEntry& entry) {
  return std::chrono::duration<double, std::milli>(entry.compile_time).count();
}

std::string spell_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  std::size_t prefix = 0;
  auto amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1024; amount /= 1024) ++prefix;
  return fmt::format("{:.1f} {}iB", amount, "KMGTPE"[prefix]);
}

std::string spell_count(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string spell_age(std::chrono::system_clock::time_point time) {
  const auto age = std::chrono::system_clock::now() - time;
  for (const TimeUnit& unit : time_units) {
    if (age >= unit.length) return fmt::format("{} {} ago", age / unit.length, unit.name);
  }
  return "just now";
}

std::chrono::seconds parse_age(std::string_view text) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::string_view name(end, text.data() + text.size());
  for (const TimeUnit& unit : time_units) {
    const bool named = name == unit.name || name == unit.name.substr(0, 1);
    if (error == std::errc() && named) return count * unit.length;
  }
  refuse("'{}' is not an age; write one as 90s, 30m, 12h, 30d or 2w", text);
}

}  // namespace ixjit::tools
