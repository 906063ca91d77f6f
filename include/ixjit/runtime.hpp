#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/expr.hpp>
#include <ixjit/function.hpp>
#include <ixjit/tensor.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace ixjit {

/// What is left unsaid comes from the environment variable named beside it, or else its default.
struct RuntimeOptions {
  Device device = {};                            ///< by default the CPU
  std::optional<std::string> cache_dir = {};     ///< IXJIT_CACHE_DIR
  std::optional<std::uint64_t> cache_size = {};  ///< IXJIT_CACHE_SIZE, in bytes; 0 turns it off
  std::optional<int> threads = {};               ///< IXJIT_THREADS
  std::optional<std::string> cpu = {};           ///< IXJIT_CPU, such as "x86-64-v2"
  std::optional<bool> log = {};                  ///< IXJIT_LOG

  /// A GPU architecture to compile for, such as "sm_90". Planning then needs no GPU.
  std::optional<std::string> arch = {};

  /// IXJIT_COMPILE: what to do about a kernel that is not ready: "wait", "background", "never" or
  /// "error".
  std::optional<std::string> compile = {};
  std::optional<std::string> record = {};  ///< IXJIT_RECORD, a workload file; "" turns it off
  std::optional<std::string> bundle = {};  ///< IXJIT_BUNDLE, from `ixjit bundle`; likewise
};

/// The options of one Function.
struct JitOptions {
  /// False lets float scatters give other bits from run to run, where that is faster.
  bool deterministic = true;

  /// What messages and the cache call it. By default its text.
  std::string name = {};

  /// What messages call its operands. By default the text form's names, or `x0`, `x1` and so on.
  std::vector<std::string> operands = {};

  /// What `integers_first` is where an operation of the text form leaves it unsaid.
  bool integers_first = false;
};

/// Counts since the Runtime was made.
struct Stats {
  std::uint64_t compiles = 0;     ///< kernels compiled
  std::uint64_t plans = 0;        ///< signatures traced and planned
  std::uint64_t memory_hits = 0;  ///< kernels that a new plan found loaded
  std::uint64_t disk_hits = 0;  ///< kernels that a new plan found in the cache folder or the bundle
  std::uint64_t fallbacks = 0;  ///< calls answered without their kernel
};

/// One device, its threads and its kernel cache. Copies share them, and so do its Functions and
/// Plans, which may outlive it. Any number of threads may use it.
class IXJIT_API Runtime {
 public:
  /// Opaque.
  struct State;

  /// By default for the CPU. An invalid option or variable is a value error that names it.
  Runtime() : Runtime(RuntimeOptions{}) {}
  explicit Runtime(const RuntimeOptions& options);

  /// A Function from the text form, such as `take(table, ids, axis=0)`.
  Function jit(std::string_view text, const JitOptions& options = {}) const;

  /// A Function from a callable that takes one Expr an operand, or a span or vector of them all.
  /// It returns an Expr, or vectors, arrays, pairs and tuples that nest them.
  template <class Callable>
    requires(!std::convertible_to<Callable, std::string_view>)
  Function jit(Callable callable, const JitOptions& options = {}) const {
    return adapt(std::move(callable), options, std::make_index_sequence<0>{});
  }

  /// Fresh memory on the device, row-major and 64-byte aligned. Large blocks come from a pool.
  Tensor allocate(const TensorType& type) const;

  /// Copies between the host and the device, in order with `stream`, and waits for it.
  void copy_bytes(void* destination, const void* source, std::size_t bytes,
                  void* stream = nullptr) const;

  /// Gives the pool's idle memory back to the system.
  void empty_pool() const;

  /// Waits for a GPU's stream, and throws the error of a bad index that a kernel on it met.
  void synchronize(void* stream = nullptr) const;

  /// Where its kernels run.
  Device device() const;

  /// What it has compiled and planned. A warm call changes nothing here but `fallbacks`.
  Stats stats() const;

  /// The options in force, with those that were left unsaid filled in.
  const RuntimeOptions& options() const;

 private:
  using Tracer = std::function<Argument(std::span<const Expr> operands)>;

  static constexpr std::size_t most_named_operands = 64;

  Function trace(Tracer tracer, std::optional<std::size_t> arity, const JitOptions& options) const;

  /// Finds how `callable` takes its operands: the fewest Exprs that it accepts, else a sequence.
  template <class Callable, std::size_t... Index>
  Function adapt(Callable callable, const JitOptions& options,
                 std::index_sequence<Index...> /*tried*/) const {
    using Operands = std::span<const Expr>;
    if constexpr (std::is_invocable_v<Callable&, decltype(std::declval<Operands>()[Index])...>) {
      Tracer tracer = [callable = std::move(callable)]([[maybe_unused]] Operands xs) mutable {
        return Argument(callable(xs[Index]...));
      };
      return trace(std::move(tracer), sizeof...(Index), options);
    } else if constexpr (sizeof...(Index) < most_named_operands) {
      return adapt(std::move(callable), options, std::make_index_sequence<sizeof...(Index) + 1>{});
    } else {
      Tracer tracer = [callable = std::move(callable)](Operands xs) mutable {
        std::vector<Expr> all(xs.begin(), xs.end());
        return Argument(callable(all));
      };
      return trace(std::move(tracer), std::nullopt, options);
    }
  }

  std::shared_ptr<State> state_;
};

/// The library's version, such as "0.1.0".
IXJIT_API std::string_view version();

}  // namespace ixjit
