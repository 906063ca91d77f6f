#include "tools/sweep.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <string_view>

#include "tools/commands.hpp"

namespace ixjit::tools {
namespace {

/// Each takes about a third of a second, so more is surely a slip.
constexpr std::size_t most_sweep_points = 10000;

/// Every list that takes one item from each of `choices`.
std::vector<std::vector<std::string>> combinations(
    const std::vector<std::vector<std::string>>& choices) {
  std::vector<std::vector<std::string>> lists(1);
  for (const std::vector<std::string>& choice : choices) {
    if (lists.size() * choice.size() > most_sweep_points) {
      throw UsageError(fmt::format("the sweep has more than {} points", most_sweep_points));
    }
    std::vector<std::vector<std::string>> longer;
    for (const std::vector<std::string>& list : lists) {
      for (const std::string& item : choice) longer.emplace_back(list).push_back(item);
    }
    lists = std::move(longer);
  }
  return lists;
}

std::vector<std::string> expand_type(std::string_view type) {
  // A choice is a dtype, an extent or a stride. Each of its options carries the mark that ends it.
  std::vector<std::vector<std::string>> choices(1);
  for (bool more = true; more;) {
    const std::size_t end = std::min(type.find_first_of("|[]{},"), type.size());
    choices.back().emplace_back(type.substr(0, end));
    more = end < type.size();
    if (more && type[end] != '|') {
      for (std::string& option : choices.back()) option += type[end];
      choices.emplace_back();
    }
    type.remove_prefix(more ? end + 1 : end);
  }
  std::vector<std::string> types;
  for (const std::vector<std::string>& parts : combinations(choices)) {
    std::string& joined = types.emplace_back();
    for (const std::string& part : parts) joined += part;
  }
  return types;
}

}  // namespace

std::vector<std::vector<std::string>> expand_sweep(const std::vector<std::string>& types) {
  std::vector<std::vector<std::string>> choices;
  for (const std::string& type : types) choices.push_back(expand_type(type));
  return combinations(choices);
}

}  // namespace ixjit::tools
