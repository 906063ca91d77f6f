#include "runtime/shapes/declarations.hpp"

#include <algorithm>
#include <mutex>
#include <tuple>

#include "base/tensor_type.hpp"
#include "jit/bundle.hpp"

namespace ixjit {
namespace {

constexpr std::string_view declarations_format = "declarations 2";

/// Thousands of usual declarations. A list that is full drops its oldest.
constexpr std::size_t most_list_words = std::size_t{32} << 10;

constexpr std::size_t most_lists_bytes = std::size_t{4} << 20;
constexpr std::size_t owner_words = 2;
constexpr std::size_t words_per_number = 3;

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

/// One whose ranges hold the numbers. Of those, one's own widest, for it needs the fewest plans.
/// Else the narrowest, which costs no speed.
std::optional<Declarations::Declared> best_of(const RecordWords& list, const Digest& owner,
                                              std::span<const std::int64_t> numbers) {
  std::optional<Declarations::Declared> best;
  std::tuple<bool, bool, std::ptrdiff_t> best_rank;
  const std::size_t width = owner_words + words_per_number * numbers.size();
  for (std::size_t start = 0; start + width <= list.size(); start += width) {
    const bool is_own = Digest{list[start], list[start + 1]} == owner;
    std::vector<bool> varies;
    bool holds_all = true;
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      const std::uint64_t* words = &list[start + owner_words + words_per_number * at];
      const auto number = static_cast<std::uint64_t>(numbers[at]);
      const bool holds = number >= words[1] && number <= words[2];
      if (words[0] == 0 && !holds) break;
      holds_all &= holds;
      varies.push_back(words[0] != 0);
    }
    const std::ptrdiff_t open = std::ranges::count(varies, true);
    const std::tuple rank(is_own, holds_all, is_own ? open : -open);
    if (varies.size() < numbers.size() || (best && rank <= best_rank)) continue;
    best = {std::move(varies), is_own};
    best_rank = rank;
  }
  return best;
}

}  // namespace

void Declarations::add(const Digest& owner, std::span<const TensorType> inputs,
                       std::span<const ExtentRange> extents) {
  std::vector<TensorType> types;
  RecordWords declaration{owner.high, owner.low};
  for (const TensorType& input : inputs) {
    for (const std::int64_t number :
         numbers_of(types.emplace_back(has_names(input) ? input : as_signed(input)))) {
      const auto range = std::ranges::find(extents, extent_name(number), &ExtentRange::name);
      const bool varies = range != extents.end();
      declaration.push_back(varies ? 1 : 0);
      declaration.push_back(static_cast<std::uint64_t>(varies ? range->least : number));
      declaration.push_back(static_cast<std::uint64_t>(varies ? range->most : number));
    }
  }

  const Digest kind = kind_of(types);
  if (Bundle* gathered = cache_.gathered()) {
    RecordWords& list = gathered->declarations[kind];
    if (!has(list, declaration)) list.insert(list.end(), declaration.begin(), declaration.end());
  }
  const std::lock_guard lock(mutex_);
  // Another process may have added to it.
  RecordWords stored = load_record(cache_.folder(), declarations_format, kind);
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
  if (!is_stored) store_record(cache_.folder(), declarations_format, kind, list);
}

std::optional<Declarations::Declared> Declarations::find(const Digest& owner,
                                                         std::span<const TensorType> inputs) {
  const Digest kind = kind_of(inputs);
  std::vector<std::int64_t> numbers;
  for (const TensorType& type : inputs)
    std::ranges::copy(numbers_of(type), std::back_inserter(numbers));
  const auto& bundled = cache_.bundle().declarations;
  if (const auto list = bundled.find(kind); list != bundled.end()) {
    if (std::optional<Declared> best = best_of(list->second, owner, numbers)) {
      best->is_bundled = true;
      return best;
    }
  }
  const std::lock_guard lock(mutex_);
  return best_of(list_of(kind), owner, numbers);
}

RecordWords& Declarations::list_of(const Digest& kind) {
  if (RecordWords* known = lists_.use(kind.low)) return *known;
  RecordWords list = load_record(cache_.folder(), declarations_format, kind);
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
