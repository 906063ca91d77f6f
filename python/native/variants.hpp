#pragma once

// One Python callable is many Functions: one for each set of constants and each nesting.

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "arguments.hpp"
#include "shortcut.hpp"
#include "variant.hpp"

namespace ixjit::python {

/// The variants of one callable. It is bounded, and guarded by the GIL.
class Variants {
 public:
  Variants();
  Variants(const Variants&) = delete;
  Variants& operator=(const Variants&) = delete;
  ~Variants();

  /// Null if there is none.
  std::shared_ptr<Variant> find(const CallKey& key);
  std::shared_ptr<Variant> insert(const CallKey& key, Variant variant);
  void clear();

  /// Told of each trace, since it may leave a plan that counts towards the table's bound.
  void count_trace(Variant& variant);

  /// For Python's collector.
  int traverse(visitproc visit, void* arg) const;

  /// Empties the tables of all callables, whose Functions belong to runtimes that are gone.
  static void clear_all();

  std::shared_ptr<const Shortcut> shortcut;
  std::uint32_t calls_without_shortcut = 0;

 private:
  struct Entry;

  /// Keeps the most recently used: `count` at most, and no more than hold the bound on plans.
  void trim(std::size_t count);

  std::unordered_map<std::uint64_t, std::shared_ptr<Entry>> by_hash_;
  std::uint64_t clock_ = 0;
  std::uint64_t traces_ = 0;
};

}  // namespace ixjit::python
