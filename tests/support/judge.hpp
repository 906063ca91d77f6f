#pragma once

// Runs a trial. Each verdict says what went wrong, or is empty.

#include <ixjit/runtime.hpp>

#include "tests/support/arrangement.hpp"

namespace support {

using Verdict = std::optional<std::string>;

/// The ways into a kernel.
enum class Route : std::uint8_t {
  call,
  backwards,  ///< a call that lends a `parallel_for`, which runs the last task first
  plan,       ///< bare pointers, with a workspace that ends at a guard page
};

/// Checks the results or the refusal, and that no other byte of any block has changed.
/// `results`, if given, receives what was computed.
Verdict judge(const ixjit::Runtime& runtime, const Trial& trial, Arrangement arrangement,
              Route route = Route::call, std::vector<Array>* results = nullptr);

/// The same, through a Function of the trial's text that may have been called before.
Verdict judge(const ixjit::Runtime& runtime, const ixjit::Function& function, const Trial& trial,
              Arrangement arrangement, Route route = Route::call,
              std::vector<Array>* results = nullptr);

/// For a trial whose outcome is not known: it may be refused, but not by the compiler, and it may
/// change no input. Results too large to make are only inferred.
Verdict judge_harmless(const ixjit::Runtime& runtime, const Trial& trial,
                       const Arrangement& arrangement);

/// Checks `infer`, first on the whole types, then with some extents unknown.
Verdict judge_inference(const ixjit::Runtime& runtime, const Trial& trial, Random& random);

}  // namespace support

/// Fails the test, with the verdict as its message, unless that is empty.
#define CHECK_VERDICT(verdict) CHECK_EQ((verdict).value_or("right"), std::string("right"))
