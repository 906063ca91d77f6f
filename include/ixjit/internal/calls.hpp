#pragma once

// Other ways into a Function, for the Python package, the command and the benchmarks.
//
// Like all of this folder, it is not installed and may change in any release. The inline namespace
// marks its symbols so.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ixjit/function.hpp>
#include <ixjit/internal/size.hpp>
#include <ixjit/runtime.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ixjit {

class Tape;

inline namespace internal {

/// How a traced function nested what it returned.
struct Nesting {
  Argument::Kind kind = Argument::Kind::tensor;  ///< tensor, none, list or tuple
  std::vector<Nesting> items = {};
};

/// A call's tensors, depth first, with their nesting.
struct Results {
  std::vector<Tensor> tensors;
  std::shared_ptr<const Nesting> nesting;
  std::shared_ptr<void> note = {};  ///< from `Effects`
  Dims tape_inputs = {};            ///< in this call, of the tape that `note` was made under
};

/// What a tracer did, beside what it returns.
struct Effects {
  struct Write {
    std::size_t input;
    std::optional<Expr> value;  ///< none if the caller will write it, after the call
  };

  std::vector<Write> writes;

  /// For each input, whether the tracer took it for memory of its own. A call is refused if a
  /// written input overlaps another of those.
  std::vector<bool> is_distinct;

  std::shared_ptr<void> note;  ///< each call that runs this trace's plan gives it back
  std::size_t note_bytes = 0;
};

/// For a tracer: the first before it builds a value to write, the second as it ends.
IXJIT_API void expect_writes();
IXJIT_API void declare(Effects effects);

/// For a tracer: one of the `numbers` of its call. It is fixed until it has been seen to change.
IXJIT_API Size passed_number(std::size_t index);

/// For a tracer: the strides of one of its operands, in elements.
IXJIT_API std::vector<Size> operand_strides(std::size_t input);

/// For a tracer: what its Sizes are formulas on. Keep it with any Expr that outlives the trace.
IXJIT_API std::shared_ptr<const Tape> current_tape();

/// For a tracer whose numbers, from `first_number` on, are the `tape_inputs` of an earlier call:
/// the Sizes of that call's tape now mean what they did in it.
IXJIT_API void adopt_tape(std::shared_ptr<const Tape> earlier, std::size_t first_number = 0);

/// What tells a binding's Function from others, in this process and the next.
struct Identity {
  std::string code;                       ///< the same for Functions that differ only in constants
  std::string constants = {};             ///< and those
  std::vector<std::string> numbers = {};  ///< what the log calls them
  std::string text = {};                  ///< if it is in the text form

  /// The "operands" of a workload, if one can say them. In this JSON the string "$t0" stands for
  /// the first input's type, and "$i0" or "$f0" for the first number.
  std::string operands = {};
};

/// Before the first call. Without it, what the Function learns of its shapes is not stored.
IXJIT_API void identify(const Function& function, Identity identity);

/// Calls `function`, and tells how the results were nested. Each of `numbers` is an integer or a
/// double's bits, and only the tracer knows which.
IXJIT_API Results call_nested(const Function& function, List<Tensor> inputs, List<Tensor> out = {},
                              const Context& context = {}, List<std::int64_t> numbers = {});

/// An input in the host's memory, described in place.
struct BareTensor {
  const void* data;
  DType dtype;
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;  ///< in elements; none means row-major
};

/// Gives row-major memory for a result, or throws.
using AllocateBare = std::function<void*(DType dtype, std::span<const std::int64_t> shape)>;

/// The quick way in: runs a CPU plan that is there already, and gives just one tensor, with no
/// note, write or probe. If there is none it does nothing, and says so.
IXJIT_API bool call_bare(const Function& function, List<BareTensor> inputs,
                         List<std::int64_t> numbers, const AllocateBare& allocate,
                         const Context& context);

/// The same, where the one `out` is the input `updated`: row-major, and apart from all the others.
IXJIT_API bool call_bare_in_place(const Function& function, List<BareTensor> inputs,
                                  std::size_t updated, List<std::int64_t> numbers,
                                  const Context& context);

/// What `call_bare` would run, for a binding that matches types and numbers by itself.
struct Rerun {
  TensorType result;
  std::function<void(const void* const* inputs, void* result, const Context&)> run;
};
IXJIT_API std::optional<Rerun> rerun_of(const Function& function, List<BareTensor> inputs,
                                        List<std::int64_t> numbers);

/// The plan for operands with the types, overlaps and alignment of these. It reads no data.
IXJIT_API Plan plan_like(const Function& function, List<Tensor> inputs, List<Tensor> out = {},
                         List<std::int64_t> numbers = {});

/// `Function::plan`, for a tracer that takes numbers. They are fixed.
IXJIT_API Plan plan_with_numbers(const Function& function, List<TensorType> inputs,
                                 const PlanOptions& options, List<std::int64_t> numbers);

/// `Function::infer`, for a tracer that lists its tape. `varies` tells which numbers are its
/// inputs: of each type the extents and the strides that it spells, and then of `numbers`.
IXJIT_API void infer_on_tape(const Function& function, List<TensorType> inputs,
                             List<std::int64_t> numbers, const std::vector<bool>& varies);

/// Compiles what a call on these types would, without data or a device, as `Function::plan` does.
/// It also takes shapes that depend on masks, and supposes that `true_share` of each is true.
/// With named extents, or for a bundle, it covers every count. With `skips_invalid`, the ranges may
/// include extents for which the Function is an error.
IXJIT_API void precompile(const Function& function, List<TensorType> inputs,
                          const PlanOptions& options = {}, double true_share = 0.5,
                          List<std::int64_t> numbers = {}, bool skips_invalid = false);

/// The memory that its table of plans takes.
IXJIT_API std::size_t held_bytes(const Function& function);

/// A thread that plans for `runtime` will call `check` now and then, which throws to end that
/// planning. Set it before the Runtime is used.
IXJIT_API void set_interrupt_check(const Runtime& runtime, void (*check)());

}  // namespace internal
}  // namespace ixjit
