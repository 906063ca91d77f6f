#pragma once

#include <cstdint>

#include "codegen/ir/transfer.hpp"

namespace ixjit {

/// The bytes that a Transfer reads and writes in this call, as if a load were made once for all
/// the steps that cannot move it. It counts elements, not cache lines.
std::int64_t bytes_moved_by(const Transfer& transfer);

}  // namespace ixjit
