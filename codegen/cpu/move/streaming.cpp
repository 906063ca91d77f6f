#include "codegen/cpu/move/streaming.hpp"

#include <algorithm>
#include <array>

#include "codegen/cpu/emit/amount.hpp"
#include "codegen/cpu/move/footprint.hpp"
#include "codegen/cpu/move/pieces.hpp"

namespace ixjit::cpu {
namespace {

/// More streams than this overflow the core's write-combining buffers.
constexpr std::size_t most_streams = 8;

/// A shorter stream is mostly its two ends, which are ordinary stores.
constexpr std::int64_t least_streamed_bytes = 512;

/// Writes one chunk of a stream. Unless the stream `continues`, the chunk is its last; if it does,
/// the unfinished line is kept just before `source`, where the next chunk, which `resumes`, finds
/// it.
void write_chunk(std::span<const Value> arguments) {
  const Value destination = arguments[0];
  const Value source = arguments[1];
  const Value bytes = arguments[2];
  const Value resumes = arguments[3] != 0;
  const Value continues = arguments[4] != 0;
  Builder& b = *destination.builder;
  const auto lanes = static_cast<int>(b.target().vector_bytes / 8);
  const auto each_vector = [&](const auto& copy) {
    for (std::int64_t at = 0; at < cache_line_bytes; at += b.target().vector_bytes) copy(at);
  };

  const Value address = reinterpret(destination, DType::i64);
  const Value to_next_line = -address & (cache_line_bytes - 1);
  const Value begin = select(resumes, -(address & (cache_line_bytes - 1)), to_next_line);
  const Value end = bytes - ((address + bytes) & (cache_line_bytes - 1));
  b.when(begin > 0, [&] { b.copy_bytes(destination, source, min(begin, bytes)); });
  b.loop(begin, end, cache_line_bytes, [&](Value line) {
    each_vector([&](std::int64_t at) {
      b.stream(destination + line + at, b.load(source + line + at, DType::u64, lanes));
    });
  });
  b.when((end >= begin) & (end < bytes), [&] {
    const auto keep = [&] {
      each_vector([&](std::int64_t at) {
        const Value to = source + (at - cache_line_bytes);
        b.store(to, b.load(to + bytes, DType::u64, lanes));
      });
    };
    b.when(continues, keep, [&] { b.copy_bytes(destination + end, source + end, bytes - end); });
  });
}

void call_write_chunk(Value destination, Value source, Value bytes, Value resumes,
                      Value continues) {
  const std::array arguments{destination, source, bytes, convert(resumes, DType::i64),
                             convert(continues, DType::i64)};
  destination.builder->call("write_chunk", arguments, write_chunk);
}

}  // namespace

bool is_worth_streaming(const Move& move, Size traffic, const CpuTarget& target) {
  // Much of a small result survives a large source, and is then in cache for its reader.
  const auto [bytes, written, moved] = cache_footprint(move);
  const double caches = std::min(bytes, 4 * written) / static_cast<double>(target.last_cache_bytes);
  if (!traffic.varies() || caches == 0) return caches >= 1;
  // The footprint is taken to grow with the traffic, so that one guard decides.
  return traffic >= static_cast<std::int64_t>(std::min(moved / caches, 0x1p62));
}

std::optional<Streaming> choose_streaming(const Nest& nest, std::size_t depth, Size steps,
                                          std::int64_t granule) {
  const std::vector<Piece> pieces = pieces_of(nest);
  const std::optional<std::vector<DenseStream>> dense = dense_streams(pieces, depth);
  if (!dense || dense->empty() || dense->size() > most_streams ||
      std::ranges::any_of(pieces, [](const Piece& piece) { return piece.statement->in_place; })) {
    return std::nullopt;
  }
  const auto bytes_of_step = [](const DenseStream& stream) { return typical(stream.bytes); };
  const auto [narrowest, widest] = std::ranges::minmax_element(*dense, {}, bytes_of_step);
  const auto varies = [](const DenseStream& stream) { return stream.bytes.varies(); };
  const bool has_varying_step = std::ranges::any_of(*dense, varies);
  const auto is_widest = [bytes = widest->bytes](const DenseStream& stream) {
    return surely_equal(stream.bytes, bytes);
  };
  // Half the buffer is quicker: reading and writing then take shorter turns.
  const Amount chunk = (Amount(streaming_chunk_bytes) / widest->bytes / granule + 1) / 2 * granule;
  const bool suits = has_varying_step ? std::ranges::all_of(*dense, is_widest) &&
                                            widest->bytes <= streaming_chunk_bytes / granule
                                      : chunk.size() * narrowest->bytes >= cache_line_bytes &&
                                            typical(steps) * widest->bytes >= least_streamed_bytes;
  if (!suits) return std::nullopt;
  Streaming streaming{.steps = chunk.size(),
                      .any_length = has_varying_step || steps.varies() || nest.extent.varies()};
  for (const DenseStream& stream : *dense) {
    streaming.streams.push_back({stream.pieces.front(), stream.pieces});
  }
  return streaming;
}

void emit_streamed(const Nest& nest, const Streaming& streaming, std::span<const Cursor> cursors,
                   Value begin, Value end, const EmitSteps& emit_steps) {
  RoutineBuilder& b = cursors.front().builder();
  const std::vector<Piece> pieces = pieces_of(nest);
  const Value chunk = b.value_of(streaming.steps);
  const auto stride_of = [&](std::size_t piece) {
    const Statement& statement = *pieces[piece].statement;
    return b.value_of(statement.code[statement.at].strides[cursors[piece].depth()]);
  };
  const Value range_bytes = (end - begin) * stride_of(streaming.streams.front().first);
  const Value is_streamed =
      streaming.any_length ? range_bytes >= least_streamed_bytes : b.number(0) == 0;

  const Variable next(begin);
  b.repeat([&] {
    // The last chunk takes in the remainder, so none is too short for a vector.
    const Value from = next.get();
    const Value to = select(end - from < chunk * 2, end, from + chunk);

    std::vector<Cursor> buffered(cursors.begin(), cursors.end());
    std::vector<std::array<Value, 3>> writes;
    for (const auto& [first, statements] : streaming.streams) {
      const Value stride = stride_of(first);
      const Value destination = cursors[first].destination() + from * stride;
      const Value buffer =
          b.buffer(cache_line_bytes + 2 * streaming_chunk_bytes) + cache_line_bytes;
      const Value shift = reinterpret(buffer, DType::i64) - reinterpret(destination, DType::i64);
      for (const std::size_t statement : statements) {
        buffered[statement] = cursors[statement].redirected(select(is_streamed, shift, 0));
      }
      writes.push_back({destination, buffer, (to - from) * stride});
    }
    emit_steps(buffered, from, to);
    b.when(is_streamed, [&] {
      for (const auto& [destination, buffer, bytes] : writes) {
        call_write_chunk(destination, buffer, bytes, from != begin, to != end);
      }
    });
    next.set(to);
    return to != end;
  });
}

void prefetch_unstreamed_ends(Value destination, Value bytes) {
  Builder& b = *destination.builder;
  for (const Value end : {destination, destination + bytes}) {
    b.when((reinterpret(end, DType::i64) & (cache_line_bytes - 1)) != 0, [&] { b.prefetch(end); });
  }
}

void stream_bytes(Value destination, Value source, Value bytes) {
  const Value no = destination.builder->number(0);
  call_write_chunk(destination, source, bytes, no, no);
}

}  // namespace ixjit::cpu
