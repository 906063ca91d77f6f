#include "codegen/cpu/move/schedule.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <limits>

#include "codegen/cpu/emit/lanes.hpp"
#include "codegen/cpu/move/transpose.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::size_t no_loop = std::numeric_limits<std::size_t>::max();

void describe_method(Spec& spec, const Vectors& vectors) {
  spec.fix(vectors.lanes, vectors.steps, vectors.long_enough, vectors.any_length, vectors.by_memcpy,
           vectors.rows.size());
  for (const Vectors::Row& row : vectors.rows) {
    spec.fix(row.size());
    for (const auto& [statement, steps] : row) {
      spec.fix(statement, steps);
    }
  }
}

void describe_method(Spec& spec, Transposition& tile) {
  spec.fix(tile.side, tile.across, tile.lanes, tile.minor_across, tile.looks_up_columns,
           tile.any_length);
  spec.bake(tile.columns_first);
  spec.fix(tile.buffer.has_value());
  if (!tile.buffer) return;
  spec.bake(tile.buffer->pitch);
  spec.bake(tile.buffer->is_one_run);
  spec.fix(tile.buffer->streams);
  spec.bake(tile.buffer->prefetches);
  spec.pass(tile.buffer->next_block);
}

void describe_method(Spec& spec, Streaming& streaming) {
  spec.pass(streaming.steps);
  spec.fix(streaming.any_length, streaming.streams.size());
  for (const auto& [first, statements] : streaming.streams) {
    spec.fix(first, statements);
  }
}

template <class Method>
void describe_if_any(Spec& spec, std::optional<Method>& method) {
  spec.fix(method.has_value());
  if (method) describe_method(spec, *method);
}

struct Place {
  std::size_t depth = 0;
  std::size_t first_vector_loop = no_loop;
  bool in_tile = false;
  std::int64_t largest_fixed_stride = widest_shuffled_stride;
};

void describe_loop(Spec& spec, Nest& nest, LoopSchedule& loop, Place place) {
  spec.fix(loop.share, loop.reads_task_buffer);
  if (place.in_tile) {
    spec.fix(nest.extent);
  } else if (loop.share == LoopSchedule::Share::whole) {
    spec.bake(nest.extent);
  } else {
    spec.pass(nest.extent);
  }
  describe_if_any(spec, loop.vectors);
  describe_if_any(spec, loop.transposition);
  describe_if_any(spec, loop.streaming);
  spec.fix(loop.prefetches.size());
  for (Prefetch& prefetch : loop.prefetches) {
    spec.fix(prefetch.kind, prefetch.steps_ahead.has_value(), prefetch.statement, prefetch.load,
             prefetch.last_byte);
    if (prefetch.steps_ahead) spec.pass(*prefetch.steps_ahead);
    if (prefetch.kind == Prefetch::Kind::follow) {
      spec.bake(prefetch.offset);
    } else {
      spec.pass(prefetch.offset);
    }
    spec.bake(prefetch.bytes);
  }

  if (!loop.is_serial()) place.first_vector_loop = std::min(place.first_vector_loop, place.depth);
  // A transposition leans only on the strides of single elements, so its rows may change in length.
  if (loop.transposition) place.largest_fixed_stride = tile_row_bytes;
  spec.fix(nest.statements.size());
  for (Statement& statement : nest.statements) {
    spec.add(statement.code, place.first_vector_loop, place.largest_fixed_stride);
    spec.fix(statement.value, statement.at, statement.in_place);
    if (statement.at != no_ref) spec.pass(statement.destination);
  }
  spec.fix(nest.inner.size());
  for (std::size_t k = 0; k < nest.inner.size(); ++k) {
    describe_loop(spec, nest.inner[k], loop.inner[k],
                  {place.depth + 1, place.first_vector_loop, place.in_tile || loop.vectors,
                   place.largest_fixed_stride});
  }
}

void list_techniques(const Nest& nest, const LoopSchedule& loop,
                     std::vector<std::string_view>& names) {
  if (loop.vectors) names.emplace_back(loop.vectors->is_tile() ? "short rows" : "runs");
  if (loop.reads_task_buffer) names.emplace_back("resolved indices");
  if (loop.transposition) names.emplace_back("transpose");
  const bool has_buffer = loop.transposition && loop.transposition->buffer;
  if (loop.streaming || (has_buffer && loop.transposition->buffer->streams)) {
    names.emplace_back("streaming");
  }
  for (const Prefetch& prefetch : loop.prefetches) {
    if (prefetch.steps_ahead) names.emplace_back("looked-up rows");
  }
  if (!loop.is_serial()) return;
  for (std::size_t k = 0; k < nest.inner.size(); ++k) {
    list_techniques(nest.inner[k], loop.inner[k], names);
  }
}

std::string loop_text(const Nest& nest, const LoopSchedule& loop, int depth) {
  constexpr std::array shares{"", "a block of ", "one of "};
  std::string notes;
  const auto note = [&](const std::string& text) {
    notes += (notes.empty() ? "  # " : "; ") + text;
  };
  if (const auto& vectors = loop.vectors) {
    note(vectors->by_memcpy
             ? "by memcpy"
             : fmt::format("{} steps at once, in vectors of {}", vectors->steps, vectors->lanes));
  }
  if (const auto& tile = loop.transposition) {
    note(fmt::format("transposed in tiles of {} by {}", tile->across, tile->lanes));
    if (tile->buffer) note(tile->buffer->streams ? "buffered and streamed" : "buffered");
  }
  if (loop.streaming) note("streamed");
  for (const Prefetch& prefetch : loop.prefetches) {
    if (prefetch.kind == Prefetch::Kind::aim) continue;
    note(fmt::format("prefetches {} bytes", to_string(prefetch.bytes)));
  }

  const int indent = 2 * (depth + 1);
  std::string text =
      fmt::format("{:{}}for i{} in {}{}:{}\n", "", indent, depth,
                  shares.at(static_cast<std::size_t>(loop.share)), to_string(nest.extent), notes);
  for (const Statement& statement : nest.statements) text += to_string(statement, indent + 2);
  for (std::size_t k = 0; k < nest.inner.size(); ++k) {
    text += loop_text(nest.inner[k], loop.inner[k], depth + 1);
  }
  return text;
}

}  // namespace

bool Vectors::is_tile() const {
  return std::ranges::any_of(rows, [](const Row& row) { return row.size() > 1; });
}

void MoveRoutine::describe(Spec& spec) { describe_loop(spec, nest, schedule, {}); }

std::vector<std::string_view> MoveRoutine::techniques() const {
  std::vector<std::string_view> names;
  list_techniques(nest, schedule, names);
  if (names.empty()) names.emplace_back("general");
  return names;
}

std::string MoveRoutine::to_string() const { return loop_text(nest, schedule, 0); }

}  // namespace ixjit::cpu
