#include "runtime/ranges/named_extents.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"

namespace ixjit {
namespace {

/// Each takes a few proofs about all the others.
constexpr std::size_t most_names = 1024;

}  // namespace

NamedExtents::NamedExtents(std::span<const TensorType> types, std::span<const ExtentRange> given) {
  std::map<std::int64_t, std::size_t> places;
  for (const TensorType& type : types) {
    for (const Dims* numbers : {&type.shape, &type.strides}) {
      for (const std::int64_t number : *numbers) {
        if (!is_named(number) || !places.try_emplace(number, ranges_.size()).second) continue;
        ranges_.push_back({std::string(extent_name(number))});
      }
    }
  }
  places_.assign(places.begin(), places.end());
  if (size() > most_names) {
    fail(ErrorKind::value, "plan: the types have {} names; the limit is {}", size(), most_names);
  }

  std::vector<bool> is_set(size());
  for (const ExtentRange& range : given) {
    const auto own = std::ranges::find(ranges_, range.name, &ExtentRange::name);
    if (own == ranges_.end()) {
      fail(ErrorKind::value, "plan: extents gives a range for '{}', but no type has that name",
           range.name);
    }
    const auto place = static_cast<std::size_t>(own - ranges_.begin());
    if (is_set[place]) fail(ErrorKind::value, "plan: extents gives two ranges for {}", range.name);
    if (range.least < 0 || range.least > range.most) {
      fail(ErrorKind::value, "plan: the range of {} is {} to {}; it must have 0 <= least <= most",
           range.name, range.least, range.most);
    }
    is_set[place] = true;
    *own = range;
  }
}

std::size_t NamedExtents::find(std::int64_t number) const {
  if (number >= unknown) return size();
  const auto found = std::ranges::lower_bound(places_, std::pair(number, std::size_t{0}));
  return found != places_.end() && found->first == number ? found->second : size();
}

void NamedExtents::check(std::span<const std::int64_t> values, std::string_view caller) const {
  if (values.size() != size()) {
    std::string names;
    for (const ExtentRange& range : ranges_) names += (names.empty() ? ": " : ", ") + range.name;
    fail(ErrorKind::value, "{}: got {} extent{}, but the plan names {}{}", caller, values.size(),
         values.size() == 1 ? "" : "s", size(), names);
  }
  for (std::size_t at = 0; at < size(); ++at) {
    const auto& [name, least, most] = ranges_[at];
    if (values[at] >= least && values[at] <= most) continue;
    fail(ErrorKind::value,
         "{}: {} is {}, but the plan is for {} to {}; plan a wider range, or call the function",
         caller, name, values[at], least, most);
  }
}

Dims NamedExtents::filled(Dims numbers, std::span<const std::int64_t> values) const {
  for (std::int64_t& number : numbers) {
    if (const std::size_t place = find(number); place < size()) number = values[place];
  }
  return numbers;
}

std::string NamedExtents::spell(std::span<const std::int64_t> values) const {
  std::string text;
  for (std::size_t at = 0; at < size(); ++at) {
    text += fmt::format("{}{}={}", at == 0 ? "" : ", ", ranges_[at].name, values[at]);
  }
  return text;
}

}  // namespace ixjit
