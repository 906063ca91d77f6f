#pragma once

// What a Function knows of its calls is a decision tree, kept flat. A call's types lead to an
// entry. Unless that is the plan, it asks something more, and its number and the answer lead to the
// next.

#include <atomic>
#include <cstdint>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/lru.hpp>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "jit/fork.hpp"
#include "runtime/call/signature.hpp"
#include "runtime/call/stage.hpp"
#include "runtime/overlap/layouts.hpp"

namespace ixjit {

class Writes;

/// Data that a shape depends on.
struct Probe {
  TensorType type;                   ///< row-major
  bool is_tally = false;             ///< its last element is the answer, and it becomes an input
  std::optional<std::size_t> input;  ///< the input that it is, or else
  Stage stage;                       ///< how to compute it, after the values that it carries,
  std::vector<std::size_t> uploads;  ///< from these host tensors too
};

/// The plan for one signature.
struct Leaf {
  Stage stage;
  std::shared_ptr<const Nesting> nesting;
  std::shared_ptr<const Writes> writes = {};  ///< null if it has none
  std::shared_ptr<void> note = {};
  std::size_t note_bytes = 0;
};

struct Entry {
  /// Layouts ask which of the operands overlap.
  std::variant<Leaf, Layouts, Probe> content;

  /// Calls left until a Leaf on shared kernels deserves baked ones.
  mutable std::atomic<std::int64_t> calls_until_hot = 0;

  // The table fills these in.
  std::uint64_t number = 0;
  std::size_t bytes = 0;
  std::vector<std::uint64_t> signature = {};
};

/// Entries by signature. Those that go unused make room for new ones.
class PlanTable {
 public:
  /// Null if there is none.
  std::shared_ptr<const Entry> find(const Signature& signature);

  /// Whether the signature was new. If not, `entry` takes the place of the one that it had.
  /// `path_bytes`, of the Probes that led here, come on top of the bound: a call's entries must not
  /// push each other out.
  bool add(const Signature& signature, const std::shared_ptr<Entry>& entry, std::size_t path_bytes);

  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  using Entries = Lru<std::shared_ptr<const Entry>>;

  SpinLock lock_;
  Entries entries_;
  std::atomic<std::size_t> bytes_ = 0;
  std::uint64_t entries_made_ = 0;
};

}  // namespace ixjit
