#include "tools/bench/sweep.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <fmt/core.h>
#include <optional>

#include "tools/commands.hpp"

namespace ixjit::tools {
namespace {

/// Each takes about a third of a second, so more is surely a slip.
constexpr std::size_t most_sweep_points = 10000;

void limit_points(std::size_t count) {
  if (count <= most_sweep_points) return;
  throw UsageError(fmt::format("the sweep has more than {} points", most_sweep_points));
}

Choices split_at_bars(std::string_view list) {
  Choices items;
  for (std::size_t start = 0; start <= list.size(); start += items.back().size() + 1) {
    items.emplace_back(list.substr(start, list.find('|', start) - start));
  }
  return items;
}

void append_range(const std::string& range, Choices& values) {
  std::string_view rest = range;
  const auto number_after = [&](std::string_view mark) -> std::optional<std::int64_t> {
    std::int32_t number = 0;
    if (!rest.starts_with(mark)) return std::nullopt;
    const auto [end, error] = std::from_chars(rest.begin() + mark.size(), rest.end(), number);
    if (error != std::errc{}) return std::nullopt;
    rest.remove_prefix(end - rest.begin());
    return number;
  };
  const auto first = number_after("");
  const auto last = number_after("..");
  const std::int64_t factor = number_after("*").value_or(1);
  const std::int64_t step = factor != 1 ? 0 : number_after("+").value_or(1);
  if (!first || !last || !rest.empty() || *first > *last || factor < 1 ||
      *first * factor + step <= *first) {
    throw UsageError(fmt::format(
        "'{}' is not a range that rises, such as 1..8, 0..100+25 or 64..4096*2", range));
  }
  for (std::int64_t value = *first; value <= *last; value = value * factor + step) {
    values.push_back(std::to_string(value));
    limit_points(values.size());
  }
}

}  // namespace

std::vector<Choices> combinations(const std::vector<Choices>& choices) {
  std::vector<Choices> lists(1);
  for (const Choices& choice : choices) {
    limit_points(lists.size() * choice.size());
    std::vector<Choices> longer;
    for (const Choices& list : lists) {
      for (const std::string& item : choice) longer.emplace_back(list).push_back(item);
    }
    lists = std::move(longer);
  }
  return lists;
}

Choices expand_type(std::string_view type) {
  // A choice is a dtype, an extent or a stride. Each of its options carries the mark that ends it.
  std::vector<Choices> choices(1);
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
  Choices types;
  for (const Choices& parts : combinations(choices)) {
    std::string& joined = types.emplace_back();
    for (const std::string& part : parts) joined += part;
  }
  return types;
}

Choices expand_values(std::string_view values) {
  Choices expanded;
  for (const std::string& item : split_at_bars(values)) {
    if (item.empty()) throw UsageError(fmt::format("'{}' has an empty choice", values));
    item.find("..") == std::string::npos ? expanded.push_back(item) : append_range(item, expanded);
  }
  return expanded;
}

Choices expand_fill(std::string_view fill) {
  Choices expanded;
  std::string kind;
  for (const std::string& item : split_at_bars(fill)) {
    const std::size_t after_colon = item.find(':') + 1;
    if (after_colon != 0 || item == "sorted") kind = item.substr(0, after_colon);
    for (const std::string& value : expand_values(item.substr(after_colon)))
      expanded.push_back(kind + value);
  }
  return expanded;
}

std::string with_values(std::string_view text, const std::map<std::string, std::string>& values) {
  const auto is_of_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  std::string replaced;
  while (!text.empty()) {
    const auto length = std::ranges::find_if_not(text, is_of_word) - text.begin();
    const std::string word(text.substr(0, std::max<std::size_t>(length, 1)));
    const auto found = values.find(word);
    replaced += found != values.end() ? found->second : word;
    text.remove_prefix(word.size());
  }
  return replaced;
}

}  // namespace ixjit::tools
