#pragma once

// What the CUDA back end makes of a Transfer: launches, and the modules of their kernels.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/cuda/emit/module.hpp"
#include "codegen/cuda/emit/premises.hpp"
#include "codegen/cuda/emit/source.hpp"
#include "codegen/ir/spec.hpp"

namespace ixjit::cuda {

/// Of every kernel: eight warps. The prelude's scan and the sort's digits count on it.
inline constexpr std::int64_t block_threads = 256;

/// Where a kernel reports a bad index: host memory that the device can write.
struct Fault {
  std::uint32_t claimed;
  std::uint32_t seal;
  std::uint64_t plan;
  std::int64_t position;
  std::uint64_t value;

  /// Its words arrive in any order, since a fence would make each atomic of the kernel wait for
  /// its answer. So the seal is a hash of the others, which the prelude computes too.
  bool is_whole() const {
    constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
    const std::uint64_t hash = ((plan * mixer + position) * mixer + value) * mixer;
    return seal == ((hash >> 32) | 1);
  }
};

/// A kernel's first parameter.
struct Run {
  Fault* fault;
  std::uint64_t plan;  ///< tells the host which plan, and which call of it, a Fault is of
  /// A launch that meets a bad index leaves its mark here, and the run's later launches exit.
  /// No two runs have the same marks, so the word need not be cleared between them.
  std::uint64_t* halt;
  std::uint64_t first_mark;
  std::uint64_t checks_before;  ///< this run's earlier launches that check indices
};

/// The 8-byte words of its second parameter, a table. Parameters may take 32,764 bytes in all.
inline constexpr std::size_t most_table_words = (32764 - sizeof(Run)) / 8;
/// Fills the rows that are left over.
inline constexpr std::uint64_t unused_row_word = ~std::uint64_t{0};

/// A value error if it is too large for any GPU.
void check_grid(std::int64_t blocks, std::int64_t rounds);

struct Launch {
  std::string schedule;  ///< its name, or names
  std::string details;   ///< for `explain`
  Digest key;
  std::function<void(Source&)> emit;  ///< the kernel's body, in which `a` is the table's first row
  bool checks = false;
  /// Left alone, ptxas saves registers in a loop by waiting for each load before the next.
  bool loads_in_a_loop = false;

  Size blocks = 1;  ///< a call in which there are none launches nothing
  Size rounds = 1;  ///< the grid's second dimension

  /// The table has room for `capacity` rows, each of pointers and then numbers.
  std::vector<Arguments> rows = {};
  std::size_t capacity = 1;
  std::size_t row_pointers = 1;
  std::size_t row_numbers = 1;

  /// Scratch that must be zero beforehand.
  Pointer cleared = {.space = Space::workspace};
  Size cleared_bytes = 0;

  std::size_t module = 0;  ///< among those of its Launches

  void add_row(Arguments row);
  std::size_t table_words() const { return capacity * (row_pointers + row_numbers); }

  std::string kernel_name() const;
};

/// The launches of a plan, as its Transfers are scheduled one after another.
class Launches {
 public:
  /// Scratch follows the Transfers' own workspace.
  Launches(Baking baking, Premises premises, Size workspace_bytes);

  /// Frees the scratch of the one before.
  void begin_transfer();

  /// The rest of this Transfer's launches are skipped in a call in which `extent` is 0.
  void skip_if_empty(Size extent);

  /// A value error if it is too large for any GPU.
  void add(Launch launch);

  /// A launch of one Kernel: a value with `describe(Spec&)` and `emit(Source&)`.
  template <class Kernel>
  void add(Kernel kernel, Launch launch) {
    auto shared = std::make_shared<Kernel>(std::move(kernel));
    Spec spec;
    spec.fix(launch.schedule);
    shared->describe(spec);
    Spec::Bound bound = spec.bind(baking_);
    launch.key = bound.key;
    launch.emit = [shared](Source& source) { shared->emit(source); };
    launch.add_row(std::move(bound.arguments));
    add(std::move(launch));
  }

  /// The kernels that `add_all` launches cost one compile between them.
  void in_one_module(const std::function<void()>& add_all);

  /// Memory that lasts until the next Transfer. A memory error if it cannot be counted.
  Address scratch(Size elements, std::int64_t element_bytes);

  /// The same, of whole 4-byte words, and zero as the next launch starts. Take those of one launch
  /// together, since all that lies between them is cleared too.
  Address zeroed_scratch(Size elements, std::int64_t element_bytes);

  Premises& premises() { return premises_; }
  Size workspace_bytes() const { return workspace_bytes_; }
  const std::vector<Launch>& list() const { return launches_; }
  const std::vector<Module>& modules() const { return modules_; }

 private:
  Baking baking_;
  Premises premises_;
  Size has_steps_ = 1;  ///< the current Transfer
  Size scratch_begin_;
  Size scratch_end_;
  Size workspace_bytes_;
  std::optional<std::pair<Size, Size>> to_clear_;  ///< the scratch that the next launch must clear
  std::vector<Launch> launches_;
  std::vector<Module> modules_;
  std::optional<std::size_t> open_module_;  ///< inside `in_one_module`
};

/// Where a thread stands among all those of its launch.
inline Text thread_number(std::string_view type) {
  return fmt::format("({}(blockIdx.x) * {} + threadIdx.x)", type, block_threads);
}

}  // namespace ixjit::cuda
