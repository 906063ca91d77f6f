#pragma once

// What a device does for Functions and Plans. runtime/cpu/ and runtime/cuda/ implement it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/context.hpp>
#include <ixjit/error.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/ir/alignments.hpp"
#include "codegen/ir/spec.hpp"
#include "codegen/ir/transfer.hpp"

namespace ixjit {

class KernelCache;

/// The memory of one run.
struct Frame {
  const void* const* inputs = nullptr;
  void* const* results = nullptr;
  std::byte* workspace = nullptr;         ///< aligned to 256 bytes
  const std::int64_t* numbers = nullptr;  ///< the values of the Executable's own, in this call
  std::span<const std::int64_t> tape_inputs = {};  ///< for messages; none if nothing varies
};

/// The error for a bad index at a position, in the run that had those `Frame::tape_inputs`.
using BadIndexDescriber = std::function<Error(std::span<const std::int64_t> tape_inputs,
                                              std::int64_t position, std::uint64_t value)>;

/// What a back end is asked to compile.
struct Request {
  std::span<const Transfer* const> transfers;  ///< to run in order, until one meets a bad index
  std::span<const std::byte> constants;
  Size workspace_bytes = 0;  ///< the Transfers' own; a schedule's scratch follows it
  Alignments alignments = {};
  Baking baking = Baking::fixed_numbers;
  std::string origin;  ///< the expression and types that ask, for the cache and the log
  std::string name;    ///< the expression alone, since a later call may have other types

  /// It may be kept, and called on any thread after the run.
  BadIndexDescriber describe_bad_index;

  /// Whether to keep the schedules, which take most of the memory and serve only `explain`.
  bool is_explained = false;

  /// Whether to compile, for the cache, the kernels that other thread counts would choose as well.
  bool for_any_threads = false;

  /// False for a stage that another follows.
  bool ends_call = true;
};

/// A Request, compiled. It is immutable, and keeps its code loaded.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Allocates nothing. A bad index throws here on the CPU, and later on a GPU.
  virtual void run(const Frame& frame, const Context& context) const = 0;

  /// What a Frame must hold the values of. Only while the Tape that it was made under records.
  virtual std::vector<Size> numbers() const { return {}; }

  /// The Request's, and the schedules' scratch. Likewise.
  virtual Size workspace_bytes() const = 0;

  /// The memory that it takes itself, roughly, without its code.
  virtual std::size_t held_bytes() const = 0;

  /// The stage "schedule", or one of the back end's own. Any other is a value error.
  virtual std::string explain(std::string_view stage) const = 0;

  /// A few words for each kernel, if it is explained.
  virtual std::vector<std::string> schedule_names() const { return {}; }
};

class BackEnd {
 public:
  virtual ~BackEnd() = default;

  virtual std::shared_ptr<const Executable> compile(const Request& request) = 0;

  /// The alignment that its kernels can use, and that `plan` assumes: 1 on the CPU.
  virtual std::size_t useful_alignment() const = 0;

  /// Memory aligned to at least 64 bytes, for use on `stream`. A memory error if there is none.
  virtual std::shared_ptr<void> allocate(std::size_t bytes, void* stream) = 0;
  virtual void empty_pool() = 0;

  /// Where an operand of a call is, as far as this back end's kernels are concerned.
  enum class Place : std::uint8_t {
    device,  ///< they can read and write it
    pinned,  ///< host memory that they can read
    host,    ///< only the host can read it: fit for a setting, or for a rank-0 value
  };

  /// A value error for memory that neither can use, such as another device's.
  virtual Place locate(const Tensor& operand) const = 0;

  /// Copies between any of those places, in order with `stream`, and waits. `why` names the cause
  /// in the refusal under graph capture.
  virtual void copy_bytes(void* destination, const void* source, std::size_t bytes, void* stream,
                          std::string_view why) = 0;

  virtual void synchronize(void* stream) = 0;

  /// Holds these owners of memory until the work that is now on `stream` is done, and lets go of
  /// earlier ones whose work is. Where a run ends before it returns, there is nothing to do.
  virtual void hold(std::vector<std::shared_ptr<void>>&& /*owners*/, void* /*stream*/) {}
};

/// `options` has every field filled in, other than `arch` and `cpu`.
std::shared_ptr<BackEnd> make_cpu_back_end(const RuntimeOptions& options,
                                           std::shared_ptr<KernelCache> cache);
std::shared_ptr<BackEnd> make_cuda_back_end(const RuntimeOptions& options,
                                            std::shared_ptr<KernelCache> cache);

/// Lines for `info`. Neither throws, whatever is missing from the machine.
std::vector<std::pair<std::string, std::string>> cpu_info(const RuntimeOptions& options);
std::vector<std::pair<std::string, std::string>> cuda_info();

}  // namespace ixjit
