#pragma once

// The one eviction scheme, of plans, kernels, idle memory and Python's variants. Not installed.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <list>
#include <utility>
#include <vector>

namespace ixjit {
inline namespace internal {

/// Values that weigh some bytes each, in the order of their last use. Keys are hashes and may
/// repeat, so the owner checks what it finds. It takes no lock: what leaves is handed back, for the
/// owner to destroy outside its own.
template <class Value>
class Lru {
 public:
  struct Item {
    Value value;
    std::uint64_t key;
    std::size_t bytes;
    std::size_t used_at = 0;
    Item* next_in_bucket = nullptr;
    typename std::list<Item>::iterator place = {};
  };
  using Items = std::list<Item>;

  Lru() = default;
  Lru(const Lru&) = delete;
  Lru& operator=(const Lru&) = delete;

  std::size_t bytes() const { return bytes_; }

  /// The most recently used first.
  const Items& items() const { return items_; }

  /// Changes nothing. Null if there is none, or if others have been used for more than `within`
  /// bytes since its last use.
  Value* peek(std::uint64_t key,
              std::size_t within = std::numeric_limits<std::size_t>::max()) const {
    Item* item = item_of(key);
    return item != nullptr && bytes_used_ - item->used_at <= within ? &item->value : nullptr;
  }

  /// The same, and counts as a use.
  Value* use(std::uint64_t key) {
    Item* item = item_of(key);
    if (item == nullptr) return nullptr;
    items_.splice(items_.begin(), items_, item->place);
    item->used_at = bytes_used_ += item->bytes;
    return &item->value;
  }

  void add(std::uint64_t key, Value value, std::size_t bytes) {
    if (items_.size() == buckets_.size()) grow();
    Item& item = items_.emplace_front(Item{std::move(value), key, bytes});
    item.place = items_.begin();
    item.used_at = bytes_used_ += bytes;
    bytes_ += bytes;
    link(item);
  }

  /// `key` must be there.
  void reweigh(std::uint64_t key, std::size_t bytes) {
    bytes_ += bytes - std::exchange(item_of(key)->bytes, bytes);
  }

  /// One item of that key, or none.
  Items take(std::uint64_t key) {
    Items taken;
    if (Item* item = item_of(key)) move_out(*item, taken);
    return taken;
  }

  /// Evicts the least recently used for as long as `is_unwanted` says so of it.
  template <class Test>
  Items evict_while(const Test& is_unwanted) {
    Items evicted;
    while (!items_.empty() && is_unwanted(items_.back().value)) move_out(items_.back(), evicted);
    return evicted;
  }

  /// Evicts no more than it takes to weigh at most `bytes`.
  Items trim(std::size_t bytes) {
    return evict_while([&](const Value&) { return bytes_ > bytes; });
  }

  Items clear() {
    return evict_while([](const Value&) { return true; });
  }

 private:
  /// Fibonacci hashing, scaled without a division.
  std::size_t bucket_of(std::uint64_t key) const {
    return (key * 0x9e3779b97f4a7c15 >> 32) * buckets_.size() >> 32;
  }

  Item* item_of(std::uint64_t key) const {
    Item* item = buckets_.empty() ? nullptr : buckets_[bucket_of(key)];
    while (item != nullptr && item->key != key) item = item->next_in_bucket;
    return item;
  }

  void link(Item& item) {
    item.next_in_bucket = std::exchange(buckets_[bucket_of(item.key)], &item);
  }

  void grow() {
    buckets_ = std::vector<Item*>(std::max<std::size_t>(4, 2 * buckets_.size()));
    for (auto item = items_.rbegin(); item != items_.rend(); ++item) link(*item);
  }

  void move_out(Item& item, Items& destination) {
    Item** from = &buckets_[bucket_of(item.key)];
    while (*from != &item) from = &(*from)->next_in_bucket;
    *from = item.next_in_bucket;
    bytes_ -= item.bytes;
    destination.splice(destination.end(), items_, item.place);
  }

  Items items_;
  std::vector<Item*> buckets_;
  std::size_t bytes_ = 0;
  std::size_t bytes_used_ = 0;  ///< a clock, which each use advances by the bytes of its item
};

}  // namespace internal
}  // namespace ixjit
