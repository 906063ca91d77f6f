#pragma once

// Stores that pass the caches by. They must fill whole lines, so results go through a buffer.

#include <functional>
#include <optional>
#include <span>

#include "codegen/cpu/emit/cursor.hpp"
#include "codegen/cpu/move/schedule.hpp"

namespace ixjit::cpu {

/// Whether a Move of that traffic would push its own result out of the last cache anyway.
bool is_worth_streaming(const Move& move, Size traffic, const CpuTarget& target);

/// For a loop of which a task takes `steps`, in multiples of `granule`.
std::optional<Streaming> choose_streaming(const Nest& nest, std::size_t depth, Size steps,
                                          std::int64_t granule);

/// Emits a range of steps, given cursors that may write somewhere else.
using EmitSteps = std::function<void(std::span<const Cursor>, Value begin, Value end)>;

void emit_streamed(const Nest& nest, const Streaming& streaming, std::span<const Cursor> cursors,
                   Value begin, Value end, const EmitSteps& emit_steps);

/// Streams the whole lines of `bytes` at `destination`, and copies the rest.
void stream_bytes(Value destination, Value source, Value bytes);

/// Asks early for the lines that `stream_bytes` will only copy into. A store that waits for its
/// line holds up the streaming stores behind it.
void prefetch_unstreamed_ends(Value destination, Value bytes);

}  // namespace ixjit::cpu
