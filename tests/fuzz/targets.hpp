#pragma once

// A target takes any bytes. It may refuse them with an Error that blames the input; any other
// exception, a sanitizer's report, a hang or a false `expect` is a finding.

#include <ixjit/error.hpp>
#include <ixjit/runtime.hpp>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fuzz {

/// A line of operand types, then an expression: parsed, inferred, lowered and scheduled.
void read_text(std::string_view input);

/// A .npy file, or a .npz or .safetensors file with the key `a`.
void read_tensors(std::string_view input);

/// A cache entry from its version on. It is given the checksum and the name that it should have.
void read_cache_entry(std::string_view input);

/// A workload file: parsed, planned, and its operands made.
void read_bundle(std::string_view input);
void read_workloads(std::string_view input);

/// Changes that keep an expression well formed, which changes of bytes rarely do.
std::string with_another_number(std::string text, std::minstd_rand& random);
std::string with_operand_replaced(std::string outer, std::string_view inner,
                                  std::minstd_rand& random);

/// It schedules for the CPU and for CUDA, and now and then emits code, but compiles none.
const ixjit::Runtime& dry_runtime();

inline void expect(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

/// Runs `action`, and tells whether it was refused.
template <class Action>
bool is_refused(const Action& action) {
  try {
    action();
    return false;
  } catch (const ixjit::Error& error) {
    if (error.kind() == ixjit::ErrorKind::runtime) throw;
    return true;
  }
}

}  // namespace fuzz
