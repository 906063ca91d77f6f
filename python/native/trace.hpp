#pragma once

// Running Python code on Exprs. A Function holds no Python object: its tracer finds the callable
// and the constants in the call that the thread is making.

#include <cstdint>
#include <ixjit/expr.hpp>
#include <ixjit/internal/table.hpp>
#include <memory>
#include <span>

#include "arguments.hpp"
#include "gil.hpp"
#include "recorded.hpp"
#include "transcript.hpp"
#include "variants.hpp"

namespace ixjit::python {

/// `_native.Expr`, around which `ixjit.Traced` is built.
struct Traced {
  Expr expr;
  std::uint64_t trace;  ///< the one that it is good in
};

/// Either of the two.
bool is_traced(nb::handle object);

[[noreturn]] void refuse_stray_value();

/// A call into the library, which may come back to trace. They nest on each thread.
class ActiveCall {
 public:
  struct Terms {
    bool gives_operands = false;  ///< an operand that is written and returned is itself the result
    bool passes_numbers = false;  ///< the library was given `Arguments::numbers`
  };

  ActiveCall(nb::handle callable, const Arguments& arguments, Variant& variant, Version& version,
             Terms terms);
  ActiveCall(const ActiveCall&) = delete;
  ActiveCall& operator=(const ActiveCall&) = delete;
  ~ActiveCall();

  Gil& gil() { return gil_; }
  Watch& watch() { return *version_.watch; }
  Transcript& transcript() const { return *transcript_; }

  /// Whether this thread is inside a traced function.
  static bool is_tracing();

  /// The innermost call, which is tracing; a type error if there is none.
  static ActiveCall& tracing();

  Argument trace(std::span<const Expr> operands);
  Argument to_argument(nb::handle object, int depth = 0) const;
  std::uint64_t trace_number() const { return trace_; }

  /// Applies an operation with the habits of the first tensor's library.
  Argument apply(const Operation& operation, List<Argument> positional,
                 List<Keyword> keywords = {});

 private:
  nb::object traced_arguments();
  Argument finish(nb::handle returned, nb::handle writes);
  std::size_t record(Recorded& recorded, std::vector<Expr> results) const;
  void refuse_byte_masks(const Argument& key) const;

  nb::handle callable_;
  const Arguments& arguments_;
  Variant& variant_;
  Version& version_;
  Terms terms_;
  ActiveCall* outer_;
  std::uint64_t trace_ = 0;  ///< 0 while it is not tracing
  std::span<const Expr> operands_;
  std::shared_ptr<Transcript> transcript_;
  Gil gil_;
};

/// Its tensors become values of the trace with that number. A float that varies is pinned.
nb::object from_argument(const Argument& argument, std::uint64_t trace = 0);

/// The tracer of every Function that Python makes.
Argument trace_active_call(std::span<const Expr> operands);

}  // namespace ixjit::python
