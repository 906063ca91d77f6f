#include "runtime/shapes/bake_budget.hpp"

#include <algorithm>
#include <cctype>
#include <mutex>

namespace ixjit {
namespace {

/// The rest of a budget of eight compiles is for the schedules that a sequence passes through.
constexpr int most_baked_plans = 3;

/// A family that is forgotten costs its few compiles again.
constexpr std::size_t most_families = 4096;

/// A few tenths of a second at memory's speed, against milliseconds for a compile.
constexpr std::size_t hot_bytes = std::size_t{2} << 30;

/// However large its tensors, a step of a sequence that comes only a few times is not hot.
constexpr std::size_t least_hot_calls = 64;

}  // namespace

bool BakeBudget::is_spent(const Digest& family) {
  const std::lock_guard lock(mutex_);
  const int* charged = charges_.use(family.low);
  return charged != nullptr && *charged >= most_baked_plans;
}

void BakeBudget::charge(const Digest& family) {
  const std::lock_guard lock(mutex_);
  if (int* charged = charges_.use(family.low)) {
    ++*charged;
    return;
  }
  charges_.add(family.low, 1, 1);
  charges_.trim(most_families);
}

std::string without_literals(std::string_view text) {
  std::string kept;
  for (const char letter : text) {
    const auto before = static_cast<unsigned char>(kept.empty() ? ' ' : kept.back());
    const bool in_word = std::isalnum(before) != 0 || before == '_';
    if (in_word || letter < '0' || letter > '9') kept += letter;
  }
  return kept;
}

std::int64_t calls_worth_a_compile(std::size_t bytes) {
  return static_cast<std::int64_t>(
      std::max(least_hot_calls, hot_bytes / std::max<std::size_t>(bytes, 1)));
}

}  // namespace ixjit
