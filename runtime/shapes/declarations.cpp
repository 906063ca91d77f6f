#include "runtime/shapes/declarations.hpp"

#include <algorithm>
#include <mutex>
#include <tuple>

namespace ixjit {
namespace {

constexpr std::string_view declarations_format = "declarations 1";

/// Thousands of usual declarations. A list that is full drops its oldest.
constexpr std::size_t most_list_words = std::size_t{32} << 10;

constexpr std::size_t most_lists_bytes = std::size_t{4} << 20;
constexpr std::size_t owner_words = 2;

std::size_t weight_of(const RecordWords& list) {
  return sizeof(Lru<RecordWords>::Item) + std::span(list).size_bytes();
}

bool has(const RecordWords& list, const RecordWords& declaration) {
  for (std::size_t at = 0; at + declaration.size() <= list.size(); at += declaration.size()) {
    if (std::ranges::equal(std::span(list).subspan(at, declaration.size()), declaration)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Declarations::add(const Digest& owner, std::span<const OpenType> inputs) {
  std::vector<TensorType> types;
  RecordWords declaration{owner.high, owner.low};
  for (const OpenType& input : inputs) {
    const bool is_fixed = std::ranges::count(input.varies, true) == 0;
    const std::vector<std::int64_t> numbers =
        numbers_of(types.emplace_back(is_fixed ? as_signed(input.type) : input.type));
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      const bool varies = at < input.varies.size() && input.varies[at];
      declaration.push_back(varies ? 1 : 0);
      declaration.push_back(varies ? 0 : static_cast<std::uint64_t>(numbers[at]));
    }
  }

  const Digest kind = kind_of(types);
  const std::lock_guard lock(mutex_);
  // Another process may have added to it.
  RecordWords stored = load_record(folder_, declarations_format, kind);
  const bool is_stored = has(stored, declaration);
  RecordWords& list = list_of(kind);
  if (!stored.empty() && stored.size() % declaration.size() == 0) list = std::move(stored);
  if (!has(list, declaration)) {
    if (list.size() > most_list_words) {
      list.erase(list.begin(), list.begin() + std::ssize(declaration));
    }
    list.insert(list.end(), declaration.begin(), declaration.end());
  }
  lists_.reweigh(kind.low, weight_of(list));
  if (!is_stored) store_record(folder_, declarations_format, kind, list);
}

std::optional<Declarations::Declared> Declarations::find(const Digest& owner,
                                                         std::span<const TensorType> inputs) {
  const Digest kind = kind_of(inputs);
  const std::lock_guard lock(mutex_);
  const RecordWords& list = list_of(kind);
  if (list.empty()) return std::nullopt;
  RecordWords numbers;
  for (const TensorType& type : inputs) {
    for (const std::int64_t number : numbers_of(type)) {
      numbers.push_back(static_cast<std::uint64_t>(number));
    }
  }

  // One's own widest, for it needs the fewest plans. Else the narrowest, which costs no speed.
  const auto rank = [](const Declared& declared) {
    const auto open = std::ranges::count(declared.varies, true);
    return std::tuple(declared.is_own, declared.is_own ? open : -open);
  };
  std::optional<Declared> best;
  const std::size_t width = owner_words + 2 * numbers.size();
  for (std::size_t start = 0; start + width <= list.size(); start += width) {
    Declared declared{.varies = {}, .is_own = Digest{list[start], list[start + 1]} == owner};
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      const std::uint64_t* pair = &list[start + owner_words + 2 * at];
      if (pair[0] == 0 && pair[1] != numbers[at]) break;
      declared.varies.push_back(pair[0] != 0);
    }
    if (declared.varies.size() < numbers.size()) continue;
    if (!best || rank(declared) > rank(*best)) best = std::move(declared);
  }
  return best;
}

RecordWords& Declarations::list_of(const Digest& kind) {
  if (RecordWords* known = lists_.use(kind.low)) return *known;
  RecordWords list = load_record(folder_, declarations_format, kind);
  const std::size_t bytes = weight_of(list);
  lists_.trim(most_lists_bytes);
  lists_.add(kind.low, std::move(list), bytes);
  return *lists_.use(kind.low);
}

Digest kind_of(std::span<const TensorType> types) {
  RecordWords words;
  for (const TensorType& type : types) {
    words.insert(words.end(),
                 {static_cast<std::uint64_t>(type.dtype), type.shape.size(), type.strides.size()});
  }
  return digest_of(words);
}

}  // namespace ixjit
