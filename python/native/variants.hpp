#pragma once

// One Python callable is many Functions: one for each set of constants and each nesting.

#include <cstdint>
#include <forward_list>
#include <ixjit/function.hpp>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "arguments.hpp"
#include "containers.hpp"
#include "shortcut.hpp"

namespace ixjit::python {

/// A callable with its constants fixed.
struct Variant {
  std::string name;
  std::vector<std::string> operands;
  std::size_t first = 0;  ///< the input that comes first in the signature, whose library answers
  bool deterministic = true;
  bool makes_positions = false;  ///< whether a trace of it used `nonzero`, `compact` or `arange`
  std::uint64_t traces = 0;
  Containers containers;

  /// Its Function for `device`.
  const Function& on(Device device);

 private:
  std::forward_list<std::pair<Device, Function>> functions_;
};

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
