#pragma once

#include <cstdint>
#include <string_view>

#include "codegen/cuda/emit/launch.hpp"

namespace ixjit::cuda {

/// An array of the prelude's `Entry`: a key, and the number of the update that has it.
struct Entries {
  Address address;
  Number count;
  bool wide = false;

  std::string_view field_type() const { return wide ? "u64" : "u32"; }
  std::int64_t entry_bytes() const { return wide ? 16 : 8; }

  /// The most that a key or a count of them can be in any call. It asks no guard, so that plans
  /// with other guards have the same kernels.
  std::int64_t most(Size size) const;

  /// Fresh scratch for `length` of the same kind.
  Entries another(Size length, Launches& launches) const;

  void describe(Spec& spec);

  /// Declares the array as `name`, and its length as `name_count`.
  void declare(Source& source, std::string_view name) const;
};

/// Sorts by key, and keeps the order of equal ones. It spoils `entries`, and says where they went.
Entries schedule_sort(const Entries& entries, Size greatest_key, Launches& launches);

}  // namespace ixjit::cuda
