#include "tools/cache_listing.hpp"

#include <algorithm>
#include <cstdlib>
#include <fmt/format.h>
#include <map>
#include <set>
#include <sstream>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tools/cache_output.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::tools {
namespace {

constexpr std::size_t key_digits = 12;
constexpr std::string_view before_types = " on ";

/// That of a pipe is unknown, so it gets a wide terminal's.
std::size_t terminal_width() {
  constexpr int least = 50;
  constexpr int usual = 120;
  winsize size{};
  const char* variable = std::getenv("COLUMNS");
  int columns = variable != nullptr ? std::atoi(variable) : 0;
  if (columns <= 0 && ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) columns = size.ws_col;
  return std::max(columns > 0 ? columns : usual, least);
}

/// Breaks at spaces, or within a word that is too long. Each later line is indented.
void print_wrapped(std::string line, std::size_t indent, std::size_t width) {
  while (line.size() > width) {
    const std::size_t space = line.rfind(' ', width);
    const std::size_t cut = space != std::string::npos && space > indent ? space : width;
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ', cut - 1) + 1));
    line = std::string(indent, ' ') +
           line.substr(std::min(line.find_first_not_of(' ', cut), line.size()));
  }
  fmt::print("{}\n", line);
}

struct Kernels {
  std::string expression;
  std::vector<const CacheEntry*> entries = {};
  std::uint64_t bytes = 0;
};

/// Its origin is an expression and types, but a function may have no tensors.
std::pair<std::string, std::string> expression_and_types(const CacheEntry& entry) {
  if (!entry.damage.empty()) return {"damaged entries", entry.damage};
  const std::size_t at = entry.origin.rfind(before_types);
  if (at == std::string::npos) return {entry.origin, ""};
  return {entry.origin.substr(0, at), entry.origin.substr(at + before_types.size())};
}

std::vector<Kernels> by_expression(const std::vector<CacheEntry>& entries) {
  std::vector<Kernels> groups;
  std::map<std::string, std::size_t> places;
  for (const CacheEntry& entry : entries) {
    const auto [found, is_new] = places.emplace(expression_and_types(entry).first, groups.size());
    if (is_new) groups.push_back({found->first});
    groups[found->second].entries.push_back(&entry);
    groups[found->second].bytes += entry.bytes;
  }
  return groups;
}

}  // namespace

void print_listing(const std::vector<CacheEntry>& entries, bool largest_first) {
  std::vector<Kernels> groups = by_expression(entries);
  if (largest_first) {
    std::ranges::stable_sort(groups, std::greater{},
                             [](const Kernels& each) { return each.entries.size(); });
  }
  std::set<std::string> targets;
  for (const CacheEntry& entry : entries) {
    if (!entry.target.empty()) targets.insert(entry.target);
  }

  Table table = {{"KEY", "SIZE", "COMPILE", "LAST USE"}};
  std::uint64_t bytes = 0;
  for (const Kernels& group : groups) {
    bytes += group.bytes;
    for (const CacheEntry* entry : group.entries) {
      table.push_back({entry->key.substr(0, key_digits), spell_bytes(entry->bytes),
                       fmt::format("{:.1f} ms", compile_milliseconds(*entry)),
                       spell_age(entry->last_use)});
    }
  }
  std::istringstream rows(aligned(table, 1));
  const std::size_t width = terminal_width();
  const auto print_row = [&](const std::string& rest) {
    std::string facts;
    std::getline(rows, facts);
    const std::size_t column = facts.size() + 4;
    print_wrapped(fmt::format("  {}  {}", facts, rest), 2 * column <= width ? column : 6, width);
  };

  if (!entries.empty())
    print_row(targets.size() > 1 ? "TYPES: SCHEDULE, TARGET" : "TYPES: SCHEDULE");
  for (const Kernels& group : groups) {
    print_wrapped(fmt::format("{}  ({}, {})", group.expression,
                              spell_count(group.entries.size(), "kernel", "kernels"),
                              spell_bytes(group.bytes)),
                  1, width);
    for (const CacheEntry* entry : group.entries) {
      const std::string types = expression_and_types(*entry).second;
      print_row(entry->damage.empty()
                    ? fmt::format("{}{}{}{}", types, types.empty() ? "" : ": ", entry->schedule,
                                  targets.size() > 1 ? ", for " + entry->target : "")
                    : types);
    }
  }
  print_wrapped(
      fmt::format("{} of {}{}{}, {}", spell_count(entries.size(), "kernel", "kernels"),
                  spell_count(groups.size(), "expression", "expressions"),
                  targets.empty() ? "" : " for ", fmt::join(targets, " and "), spell_bytes(bytes)),
      1, width);
}

}  // namespace ixjit::tools
