#pragma once

// What a Function knows of its calls is a decision tree, kept flat. A call's types lead to an
// entry. Unless that is the plan, it asks something more, and its number and the answer lead to the
// next.

#include <atomic>
#include <cstdint>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "jit/fork.hpp"
#include "runtime/call/signature.hpp"
#include "runtime/call/stage.hpp"
#include "runtime/overlap/layouts.hpp"

namespace ixjit {

/// Data that a shape depends on.
struct Probe {
  TensorType type;                   ///< row-major
  bool is_tally = false;             ///< its last element is the answer, and it becomes an input
  std::optional<std::size_t> input;  ///< the input that it is, or else
  Stage stage;                       ///< how to compute it,
  std::vector<std::size_t> uploads;  ///< from these host tensors too
};

/// The plan for one signature.
struct Leaf {
  Stage stage;
  std::shared_ptr<const Nesting> nesting;
};

struct Entry {
  /// Layouts ask which of the operands overlap.
  std::variant<Leaf, Layouts, Probe> content;

  /// Calls left until a Leaf on shared kernels deserves baked ones.
  mutable std::atomic<std::int64_t> calls_until_hot = 0;

  // The table fills these in.
  std::uint64_t number = 0;
  std::vector<std::uint64_t> signature = {};
};

/// Entries by signature. Those that go unused make room for new ones.
class PlanTable {
 public:
  /// Null if there is none.
  std::shared_ptr<const Entry> find(const Signature& signature);

  /// Whether the signature was new. If not, `entry` takes the place of the one that it had.
  bool add(const Signature& signature, const std::shared_ptr<Entry>& entry);

 private:
  /// Open addressing. Nothing is ever removed: a whole generation is dropped at once.
  class Generation {
   public:
    struct Slot {
      std::uint32_t hash = 0;
      std::shared_ptr<const Entry> entry;
    };

    /// Null if there is none.
    Slot* find(const Signature& signature);
    void insert(Slot slot);
    std::size_t weight() const { return weight_; }

   private:
    std::size_t home_of(std::uint32_t hash) const { return hash * slots_.size() >> 32; }
    void place(Slot slot);

    std::vector<Slot> slots_;
    std::size_t count_ = 0;
    std::size_t weight_ = 0;
  };

  std::shared_ptr<const Entry> promote(const Signature& signature);

  /// Gives back the entries that made room, to be destroyed outside the lock.
  Generation insert(Generation::Slot slot);

  SpinLock lock_;
  Generation young_;
  Generation old_;
  std::uint64_t entries_made_ = 0;
};

}  // namespace ixjit
