#pragma once

// What a Function knows of its calls is a decision tree, kept flat. A call's signature leads to an
// entry. Unless that is the plan, it asks something more, and its number and the answer lead to the
// next.
//
// A signature finds its entry in one of two ways. If it has an Instance, that is one look-up. Else
// its outline leads to the entries that were planned on a tape, and their Replays are tried in
// turn.

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <ixjit/function.hpp>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/lru.hpp>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "jit/fork.hpp"
#include "runtime/call/signature.hpp"
#include "runtime/call/stage.hpp"

namespace ixjit {

class Writes;

/// Asks for data that a shape depends on: an input, or else the last result of its Stage, which
/// follows the values that it carries.
struct Probe {
  bool is_tally = false;  ///< its last element is the answer, and it becomes an input
  std::optional<std::size_t> input = {};
  std::size_t node = 0;                   ///< which of the trace's nodes was asked about
  std::vector<std::size_t> uploads = {};  ///< the host tensors that its Stage reads
};

/// Gives the results.
struct Leaf {
  std::shared_ptr<const Nesting> nesting;
  std::shared_ptr<const Writes> writes = {};  ///< null if it has none
  std::shared_ptr<void> note = {};
  std::size_t note_bytes = 0;
  bool may_be_baked = false;  ///< a hot signature would gain by a plan of its own
};

/// It holds for the calls that reach its parent, match its Pattern and pass its Stage's guards.
struct Entry {
  std::variant<Leaf, Probe> content;
  Stage stage;
  Pattern pattern;
  bool has_pins = false;  ///< so it may be one of very many

  // The table fills these in.
  std::uint64_t number = 0;
  std::size_t bytes = 0;
};

/// An entry, with its numbers for one signature.
struct Instance {
  std::vector<std::int64_t> signature;
  std::shared_ptr<const Entry> entry;
  std::vector<std::int64_t> words;
  std::vector<std::int64_t> tape_inputs;
  mutable std::atomic<std::int64_t> calls_until_hot = 0;
};

/// The entry for a call, and its numbers in that call.
class Match {
 public:
  Match() = default;
  Match(const Match&) = delete;
  Match& operator=(const Match&) = delete;

  const Entry& entry() const { return **entry_; }
  const std::shared_ptr<const Entry>& shared_entry() const { return *entry_; }
  StageNumbers numbers() const { return numbers_; }

  /// Counts the call. True once, when its signature has earned a baked plan.
  bool count_call() const { return calls_until_hot() > 0 && --instance_->calls_until_hot == 0; }

  /// Zero if it never will.
  std::int64_t calls_until_hot() const {
    return instance_ ? instance_->calls_until_hot.load(std::memory_order_relaxed) : 0;
  }

 private:
  friend class PlanTable;
  struct Outline;

  void take(std::shared_ptr<const Instance> instance);
  bool replay(const std::shared_ptr<const Entry>& entry, const Signature& signature);

  const std::shared_ptr<const Entry>* entry_ = nullptr;  ///< in one of the next two
  std::shared_ptr<const Instance> instance_;
  std::shared_ptr<const Outline> outline_;
  StageNumbers numbers_;
  std::vector<std::int64_t> large_room_;
  std::array<std::int64_t, 512> room_;
};

/// Entries by signature. Those that go unused make room for new ones.
class PlanTable {
 public:
  /// False if there is none.
  bool find(const Signature& signature, Match& match);

  /// Whether the signature was new. If not, `entry` takes the place of the one that it had.
  /// `path_bytes`, of the Probes that led here, come on top of the bound: a call's entries must not
  /// push each other out.
  bool add(const Signature& signature, const std::shared_ptr<Entry>& entry, std::size_t path_bytes,
           Match& match);

  /// The guard that keeps the signature from the last used entry of its Pattern. Empty if none.
  std::string failed_guard(const Signature& signature);

  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  using Outline = Match::Outline;
  using Instances = Lru<std::shared_ptr<const Instance>>;
  using Outlines = Lru<std::shared_ptr<const Outline>>;

  bool search(std::shared_ptr<const Outline> outline, const Signature& signature, Match& match);
  void visit(const Signature& signature, std::shared_ptr<const Instance> instance,
             Instances::Items& dropped);
  void list(const Signature& signature, const std::shared_ptr<const Entry>& entry,
            Outlines::Items& dropped);
  void weigh() { bytes_.store(instances_.bytes() + outlines_.bytes(), std::memory_order_relaxed); }

  SpinLock lock_;
  Instances instances_;
  Outlines outlines_;

  struct Visitor {
    std::uint64_t hash;
    std::weak_ptr<const Instance> instance;
  };
  std::deque<Visitor> visitors_;  ///< the Instances that a Replay could stand in for, oldest first

  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::int64_t> work_until_visit_ = 0;
  std::uint64_t entries_made_ = 0;
};

}  // namespace ixjit
