#pragma once

// One Python callable is many Functions: one for each set of constants and each nesting.

#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <memory>
#include <vector>

#include "arguments.hpp"
#include "shortcut.hpp"
#include "variant.hpp"

namespace ixjit::python {

/// The variants of one callable. It is bounded in bytes, and guarded by the GIL.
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

  /// For Python's collector.
  int traverse(visitproc visit, void* arg) const;

  /// Empties the tables of all callables, whose Functions belong to runtimes that are gone.
  static void clear_all();

  std::shared_ptr<const Shortcut> shortcut;
  std::uint32_t calls_without_shortcut = 0;

 private:
  struct Entry;
  using Entries = Lru<std::shared_ptr<Entry>>;

  /// A variant grows while a call has it. So this weighs again those that earlier calls were given,
  /// and makes room.
  void lend(std::uint64_t hash, const Entry& entry);

  Entries entries_;
  std::vector<std::uint64_t> lent_;
};

}  // namespace ixjit::python
