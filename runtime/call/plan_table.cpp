#include "runtime/call/plan_table.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/overloaded.hpp"

namespace ixjit {
namespace {

/// Enough for every length of a sequence.
constexpr std::size_t most_table_bytes = std::size_t{16} << 20;

/// An entry also keeps code loaded, which is mostly shared with others.
constexpr std::size_t least_entry_bytes = std::size_t{4} << 10;

/// An entry that was used within so many bytes is far from eviction, and a warm call leaves it be.
constexpr std::size_t recent_bytes = most_table_bytes / 8;

std::size_t bytes_of(const Entry& entry) {
  const std::size_t content = std::visit(
      Overloaded{[](const Layouts& layouts) {
                   const std::size_t operands = layouts.inputs().size() + layouts.results().size();
                   return operands * (sizeof(TensorType) + 2 * sizeof(Footprint));
                 },
                 [](const Probe& probe) { return probe.stage.held_bytes(); },
                 [](const Leaf& leaf) { return leaf.stage.held_bytes() + leaf.note_bytes; }},
      entry.content);
  return std::max(least_entry_bytes,
                  sizeof entry + std::span(entry.signature).size_bytes() + content);
}

std::shared_ptr<const Entry> if_signed(const std::shared_ptr<const Entry>* found,
                                       const Signature& signature) {
  return found != nullptr && std::ranges::equal((*found)->signature, signature.words()) ? *found
                                                                                        : nullptr;
}

}  // namespace

std::shared_ptr<const Entry> PlanTable::find(const Signature& signature) {
  {
    const std::lock_guard lock(lock_);
    if (const auto* recent = entries_.peek(signature.hash(), recent_bytes)) {
      return if_signed(recent, signature);
    }
  }
  const ForkDelay delay;
  const std::lock_guard lock(lock_);
  return if_signed(entries_.use(signature.hash()), signature);
}

bool PlanTable::add(const Signature& signature, const std::shared_ptr<Entry>& entry,
                    std::size_t path_bytes) {
  entry->signature.assign(signature.words().begin(), signature.words().end());
  entry->bytes = bytes_of(*entry);
  Entries::Items replaced;
  Entries::Items evicted;
  const ForkDelay delay;
  const std::lock_guard lock(lock_);
  replaced = entries_.take(signature.hash());
  const bool is_new = replaced.empty() || !if_signed(&replaced.front().value, signature);
  // Threads that race make the same entry, and what follows either should follow both.
  entry->number = is_new ? ++entries_made_ : replaced.front().value->number;
  evicted = entries_.trim(most_table_bytes + path_bytes);
  entries_.add(signature.hash(), entry, entry->bytes);
  bytes_.store(entries_.bytes(), std::memory_order_relaxed);
  return is_new;
}

}  // namespace ixjit
