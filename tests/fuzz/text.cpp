#include <algorithm>
#include <array>
#include <cctype>
#include <ixjit/internal/calls.hpp>
#include <sstream>
#include <vector>

#include "tests/fuzz/targets.hpp"

namespace fuzz {
namespace {

using ixjit::TensorType;

/// The types are used in turn, so that an expression may gain an operand and still be traced.
std::vector<TensorType> types_for(const ixjit::Function& function, std::string_view line) {
  std::vector<TensorType> listed;
  std::istringstream words{std::string(line)};
  for (std::string word; words >> word;) listed.push_back(ixjit::parse_type(word));
  std::vector<TensorType> types;
  while (!listed.empty() && types.size() < function.operands().size()) {
    types.push_back(listed[types.size() % listed.size()]);
  }
  return types;
}

bool agrees(const TensorType& inferred, const TensorType& planned) {
  const auto same_or_unknown = [](std::int64_t guess, std::int64_t extent) {
    return guess == extent || guess == ixjit::unknown;
  };
  return inferred.dtype == planned.dtype &&
         std::ranges::equal(inferred.shape, planned.shape, same_or_unknown);
}

/// Where a run of digits or a name starts, for each that `wanted` accepts by its first letter.
template <class Wanted>
std::vector<std::size_t> words_in(std::string_view text, Wanted wanted) {
  const auto in_word = [&](std::size_t at) {
    return std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_';
  };
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (wanted(text[at]) && (at == 0 || !in_word(at - 1))) starts.push_back(at);
  }
  return starts;
}

}  // namespace

void read_text(std::string_view input) {
  const std::size_t line_end = std::min(input.find('\n'), input.size());
  const ixjit::Function function = dry_runtime().jit(input.substr(line_end));
  const std::vector<TensorType> types = types_for(function, input.substr(0, line_end));
  const std::vector<TensorType> inferred = function.infer(types);

  const auto plan = [&](const ixjit::PlanOptions& options) {
    const ixjit::Plan made = function.plan(types, options);
    expect(std::ranges::equal(inferred, made.results(), agrees), "infer gives the plan's types");
    made.explain("transfer");
  };
  if (is_refused([&] { plan({}); })) return ixjit::precompile(function, types);
  if (inferred.size() == 1 && !types.empty() && agrees(inferred[0], types[0])) {
    plan({.in_place = {0}});
  }
}

std::string with_another_number(std::string text, std::minstd_rand& random) {
  std::vector<std::size_t> starts =
      words_in(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  std::ranges::reverse(starts);  // so that a change moves none that is yet to come
  if (starts.empty()) return text;
  const std::size_t start = starts[random() % starts.size()];
  const std::size_t length = text.find_first_not_of("0123456789", start) - start;
  const std::uint64_t power_of_two = std::uint64_t{1} << random() % 64;
  const std::array<std::uint64_t, 3> numbers{random() % 5, random() % 300,
                                             power_of_two + random() % 3 - 1};
  const std::string sign = random() % 8 == 0 ? "-" : "";
  if (random() % 2 == 0) {
    return text.replace(start, length, sign + std::to_string(numbers.at(random() % 3)));
  }
  // Extents must often agree, so every copy of the number changes.
  const std::string old = text.substr(start, length);
  const std::string fresh = std::to_string(numbers.at(random() % 3));
  for (const std::size_t at : starts) {
    if (text.substr(at, text.find_first_not_of("0123456789", at) - at) == old) {
      text.replace(at, old.size(), fresh);
    }
  }
  return text;
}

std::string with_operand_replaced(std::string outer, std::string_view inner,
                                  std::minstd_rand& random) {
  const std::vector<std::size_t> starts =
      words_in(outer, [](char letter) { return letter == 'x'; });
  if (starts.empty()) return outer;
  inner.remove_prefix(inner.find('\n') + 1);
  return outer.replace(starts[random() % starts.size()], 1, "(" + std::string(inner) + ")");
}

}  // namespace fuzz
