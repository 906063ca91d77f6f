#pragma once

// Transfers that are scheduled under a Tape at one size and replayed at many others, with every
// tensor against a guard page. What they should give comes from stepping through them.

#include <cstdint>
#include <functional>
#include <ixjit/runtime.hpp>
#include <memory>
#include <string>
#include <vector>

#include "runtime/back_end.hpp"
#include "sizes/replay.hpp"
#include "tests/support/random.hpp"

namespace cpu_wandering {

using ixjit::DType;
using ixjit::Size;
using Sizes = std::vector<Size>;
using Values = std::vector<std::int64_t>;
using Bytes = std::vector<unsigned char>;

struct Operand {
  DType dtype;
  Size elements;
  Size bound = 0;  ///< of indices, which may count from the end
};

/// Transfers with one result.
struct Work {
  std::vector<Operand> inputs;
  Operand result;
  std::vector<ixjit::Transfer> transfers;
  Size workspace_bytes = 0;
};

/// An offset and a stride for each loop, in elements.
struct Walk {
  Size offset;
  Sizes strides;
};

/// These append to `code`.
ixjit::Ref address(ixjit::Code& code, DType dtype, const Sizes& strides);
ixjit::Ref load(ixjit::Code& code, DType dtype, std::uint32_t input, const Walk& walk);
ixjit::Ref checked_index(ixjit::Code& code, std::uint32_t input, const Sizes& strides, Size bound);

/// Writes the last instruction's value to the result.
ixjit::Statement store(ixjit::Code code, const Walk& walk);
ixjit::Statement copy(DType dtype, std::uint32_t input, const Walk& from, const Walk& to);
ixjit::Nest nest(const Sizes& extents, ixjit::Statement statement);

/// With caches so small that tensors of a megabyte are streamed.
ixjit::Runtime machine(int threads = 3);
/// Changes a machine's threads, and keeps its kernels.
ixjit::Runtime with_threads(ixjit::Runtime runtime, int threads);

/// Keeps the plans of one kind of Work, as a Function does.
class Wanderer {
 public:
  using Describe = std::function<Work(const Sizes&)>;

  explicit Wanderer(Describe describe, ixjit::Runtime runtime = machine());

  /// Runs the first plan whose guards pass, or else a new one, which must pin nothing.
  void check(const Values& sizes);
  /// The same with floats that round, against the bits of a plan for just those sizes.
  void check_bits(const Values& sizes);
  /// Sizes from 0 up to these, of every magnitude.
  Values draw(const Values& most);
  void wander(const Values& most, int calls);

  std::size_t plans() const { return plans_.size(); }
  std::uint64_t compiles() const { return runtime_.stats().compiles; }
  bool has_used(const std::string& technique) const;

  bool for_any_threads = false;

 private:
  struct Plan {
    std::shared_ptr<const ixjit::Executable> executable;
    ixjit::Replay replay;  ///< gives the Executable's numbers, and then its workspace
    std::size_t numbers;
  };

  Plan plan(const Values& sizes, bool varies) const;
  const Plan& plan_for(const Values& sizes);
  std::vector<Bytes> draw_tensors(const Work& work, bool rounds);
  Bytes run(const Plan& plan, const Values& sizes, const std::vector<Bytes>& tensors);

  Describe describe_;
  ixjit::Runtime runtime_;
  std::vector<Plan> plans_;
  support::Random random_{1};
};

}  // namespace cpu_wandering
