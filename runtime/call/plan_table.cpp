#include "runtime/call/plan_table.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace ixjit {
namespace {

/// A table holds the last 1,024 to 2,048 entries used: enough for every length of a sequence, in
/// some megabytes.
constexpr std::size_t generation_weight = 1024;

/// A plan grows with its operands, so a long signature counts as several, though never so many that
/// the entries of one call push each other out.
std::size_t weight_of(const Entry& entry) {
  return std::min(1 + entry.signature.size() / 64, generation_weight / 4);
}

}  // namespace

PlanTable::Generation::Slot* PlanTable::Generation::find(const Signature& signature) {
  if (slots_.empty()) return nullptr;
  for (std::size_t at = home_of(signature.hash());; at = (at + 1) & (slots_.size() - 1)) {
    Slot& slot = slots_[at];
    if (!slot.entry) return nullptr;
    if (slot.hash == signature.hash() &&
        std::ranges::equal(slot.entry->signature, signature.words())) {
      return &slot;
    }
  }
}

void PlanTable::Generation::insert(Slot slot) {
  if (2 * (count_ + 1) > slots_.size()) {
    std::vector<Slot> held(std::max<std::size_t>(4, 2 * slots_.size()));
    held.swap(slots_);
    for (Slot& moved : held) {
      if (moved.entry) place(std::move(moved));
    }
  }
  ++count_;
  weight_ += weight_of(*slot.entry);
  place(std::move(slot));
}

void PlanTable::Generation::place(Slot slot) {
  std::size_t at = home_of(slot.hash);
  while (slots_[at].entry) at = (at + 1) & (slots_.size() - 1);
  slots_[at] = std::move(slot);
}

std::shared_ptr<const Entry> PlanTable::find(const Signature& signature) {
  {
    const std::lock_guard lock(lock_);
    if (const Generation::Slot* slot = young_.find(signature)) return slot->entry;
  }
  return promote(signature);
}

std::shared_ptr<const Entry> PlanTable::promote(const Signature& signature) {
  Generation dropped;
  const ForkDelay delay;
  const std::lock_guard lock(lock_);
  if (const Generation::Slot* slot = young_.find(signature)) return slot->entry;
  const Generation::Slot* slot = old_.find(signature);
  if (slot == nullptr) return nullptr;
  std::shared_ptr<const Entry> entry = slot->entry;
  dropped = insert(*slot);
  return entry;
}

bool PlanTable::add(const Signature& signature, const std::shared_ptr<Entry>& entry) {
  entry->signature.assign(signature.words().begin(), signature.words().end());
  Generation dropped;
  std::shared_ptr<const Entry> replaced;
  const ForkDelay delay;
  const std::lock_guard lock(lock_);
  if (Generation::Slot* slot = young_.find(signature)) {
    // Threads that race make the same entry, and what follows either should follow both.
    replaced = std::exchange(slot->entry, entry);
    entry->number = replaced->number;
    return false;
  }
  entry->number = ++entries_made_;
  dropped = insert({signature.hash(), entry});
  return true;
}

PlanTable::Generation PlanTable::insert(Generation::Slot slot) {
  Generation dropped;
  if (young_.weight() >= generation_weight) {
    dropped = std::exchange(old_, std::exchange(young_, {}));
  }
  young_.insert(std::move(slot));
  return dropped;
}

}  // namespace ixjit
