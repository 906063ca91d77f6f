#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/digest.hpp"
#include "jit/cache_folder.hpp"
#include "jit/fork.hpp"
#include "runtime/shapes/changes.hpp"

namespace ixjit {

/// Bounds the compiles of code whose changing numbers no tape sees: a lambda that asks for an
/// extent or captures a number, or texts that differ in a literal. A *family* is the Functions that
/// have one code.
class Families {
 public:
  explicit Families(const CacheFolder& folder) : folder_(folder) {}

  /// For a plan with such numbers baked in, if it took a kernel that was not loaded. One from disk
  /// counts as a compile does, so that a later process makes the same choices.
  void charge(const Digest& family, const Digest& outline);

  /// Whether it has had enough such plans for an outline. Later ones are passed every number.
  bool has_baked_enough(const Digest& family, const Digest& outline);

  /// Null until a family of texts is about to have had enough. From then on its new members should
  /// take their literals as numbers of the call, and keep these Changes in common.
  std::shared_ptr<Changes> common_changes(const Digest& family);

  /// Each length of a list of tensors is a kind of its own, or a Function of its own. So it is here
  /// that an axis is seen to change from one length to the next.
  void note_lists(const Digest& family, const Sighting& planned);

  /// The kin that have changed along with several lengths.
  std::vector<std::uint64_t> restless_kin(const Digest& family);

 private:
  struct Kin {
    std::int64_t first;
    std::set<std::size_t> lengths = {};  ///< of the lists in which it had another value
  };

  struct Account {
    int charges = 0;  ///< of a family as a whole, the most for any outline
    std::shared_ptr<Changes> changes = {};
    std::map<std::uint64_t, Kin> kin = {};
  };

  Account& account_of(const Digest& key);

  const CacheFolder& folder_;
  Mutex mutex_;
  Lru<Account> accounts_;
};

/// The calls after which a signature that moves so many bytes is worth kernels of its own.
std::int64_t calls_worth_a_compile(std::size_t bytes);

}  // namespace ixjit
