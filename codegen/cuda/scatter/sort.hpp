#pragma once

#include <cstdint>
#include <string_view>

#include "codegen/cuda/scatter/updates.hpp"

namespace ixjit::cuda {

/// An array of the prelude's `Entry`: a key, and the number of the update that has it.
struct Entries {
  Address address;
  Number count;
  bool wide = false;

  std::string_view field_type() const { return wide ? "u64" : "u32"; }
  std::int64_t entry_bytes() const { return wide ? 16 : 8; }

  /// Fresh scratch for `length` of the same kind.
  Entries another(Size length, Launches& launches) const;

  void describe(Spec& spec);

  /// Declares the array as `name`, and its length as `name_count`.
  void declare(Source& source, std::string_view name) const;
};

/// An entry for each update, with equal keys together and in their order. If there are no batches,
/// keys ascend.
Entries schedule_sort(const KeyFinder& finder, Launches& launches);

}  // namespace ixjit::cuda
