#include "runtime/shapes/families.hpp"

#include <algorithm>
#include <mutex>

#include "runtime/shapes/record.hpp"

namespace ixjit {
namespace {

/// The rest of a budget of eight compiles is for the schedules that a sequence passes through.
constexpr int most_baked_plans = 3;

/// A family that is forgotten costs its few compiles again.
constexpr std::size_t most_accounts = 4096;

/// A few tenths of a second at memory's speed, against milliseconds for a compile.
constexpr std::size_t hot_bytes = std::size_t{2} << 30;

/// However large its tensors, a step of a sequence that comes only a few times is not hot.
constexpr std::size_t least_hot_calls = 64;

}  // namespace

void Families::charge(const Digest& family, const Digest& outline) {
  const std::lock_guard lock(mutex_);
  const int charges = ++account_of(joined(family, outline)).charges;
  Account& whole = account_of(family);
  whole.charges = std::max(whole.charges, charges);
}

bool Families::has_baked_enough(const Digest& family, const Digest& outline) {
  const std::lock_guard lock(mutex_);
  const Account* account = accounts_.use(joined(family, outline).low);
  return account != nullptr && account->charges >= most_baked_plans;
}

std::shared_ptr<Changes> Families::common_changes(const Digest& family) {
  const std::lock_guard lock(mutex_);
  Account* account = accounts_.use(family.low);
  // The first plan of such a member is baked too, as nothing has been seen to change.
  if (account == nullptr || account->charges < most_baked_plans - 1) return nullptr;
  if (!account->changes) account->changes = std::make_shared<Changes>(folder_, family);
  return account->changes;
}

void Families::note_lists(const Digest& family, const Sighting& planned) {
  std::map<std::uint64_t, std::vector<std::int64_t>> lists;
  for (std::size_t at = 0; at < planned.kin.size(); ++at) {
    lists[planned.kin[at]].push_back(planned.values[at]);
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [key, values] : lists) {
    if (values.size() < 2) continue;
    Kin& kin = account_of(family).kin.try_emplace(key, Kin{values.front()}).first->second;
    const bool differs = std::ranges::count(values, kin.first) < std::ssize(values);
    if (differs && kin.lengths.size() < most_baked_plans) kin.lengths.insert(values.size());
  }
}

std::vector<std::uint64_t> Families::restless_kin(const Digest& family) {
  const std::lock_guard lock(mutex_);
  std::vector<std::uint64_t> restless;
  if (const Account* account = accounts_.use(family.low)) {
    for (const auto& [key, kin] : account->kin) {
      if (kin.lengths.size() == most_baked_plans) restless.push_back(key);
    }
  }
  return restless;
}

Families::Account& Families::account_of(const Digest& key) {
  if (accounts_.use(key.low) == nullptr) {
    accounts_.trim(most_accounts);
    accounts_.add(key.low, {}, 1);
  }
  return *accounts_.use(key.low);
}

std::int64_t calls_worth_a_compile(std::size_t bytes) {
  return static_cast<std::int64_t>(
      std::max(least_hot_calls, hot_bytes / std::max<std::size_t>(bytes, 1)));
}

}  // namespace ixjit
