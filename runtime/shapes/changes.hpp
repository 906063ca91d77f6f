#pragma once

// Which numbers of a Function's signatures change. Only the order of calls decides, never a clock,
// and it is stored, so a program that starts again asks for the kernels that it left on disk.

#include <cstddef>
#include <cstdint>
#include <ixjit/internal/lru.hpp>
#include <optional>
#include <span>
#include <vector>

#include "base/digest.hpp"
#include "jit/cache_folder.hpp"
#include "jit/fork.hpp"

namespace ixjit {

/// The numbers of one signature.
struct Sighting {
  Digest kind;  ///< the same for signatures whose numbers correspond
  std::vector<std::int64_t> values = {};
  std::vector<std::uint64_t> kin = {};       ///< equal for those that are likely to change together
  std::vector<std::uint64_t> restless = {};  ///< the kin that vary from the first in a new kind
};

/// How to plan for a Sighting.
struct Openness {
  std::vector<bool> varies;
  bool passes_all = false;  ///< if the plan pins, since such plans have compiled enough

  struct Change {
    std::size_t number;
    std::int64_t was;
  };
  std::optional<Change> change = {};  ///< the first number that was fixed until now
};

class Changes {
 public:
  /// `identity` tells the Function from all others, in any process. Without one, nothing is stored.
  Changes(const CacheFolder& folder, std::optional<Digest> identity)
      : folder_(folder), identity_(identity) {}

  Openness choose(const Sighting& sighting);

  /// Takes note of a plan that was made. A call that failed teaches nothing.
  void learn(const Sighting& sighting, const Openness& chosen);

 private:
  /// A signature that was planned early on. It is planned so again, which needs no new kernel.
  struct Precedent {
    std::uint64_t hash;
    std::uint64_t generation;
    bool passes_all;
  };

  struct Kind {
    Digest key;
    std::vector<std::int64_t> first = {};   ///< the values that this process saw first
    std::vector<std::uint64_t> since = {};  ///< the generation from which each varies, or zero
    std::uint64_t generation = 0;           ///< how often more numbers have begun to vary
    bool passes_all = false;
    std::vector<Precedent> precedents = {};
  };

  Kind& kind_of(const Sighting& sighting);
  void load(Kind& kind) const;
  void store(const Kind& kind) const;

  const CacheFolder& folder_;
  std::optional<Digest> identity_;
  Mutex mutex_;
  Lru<Kind> kinds_;
};

}  // namespace ixjit
