#include "codegen/cpu/move/streaming.hpp"

#include <algorithm>
#include <array>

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
void write_chunk(Builder& b) {
  const Value destination = b.parameter(0);
  const Value source = b.parameter(1);
  const Value bytes = b.parameter(2);
  const Value resumes = b.parameter(3) != 0;
  const Value continues = b.parameter(4) != 0;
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

bool is_worth_streaming(const Move& move, const CpuTarget& target) {
  // Much of a small result survives a large source, and is then in cache for its reader.
  const auto [bytes, written] = cache_footprint(move);
  return bytes >= target.last_cache_bytes && written >= target.last_cache_bytes / 4;
}

std::optional<Streaming> choose_streaming(const Nest& nest, std::size_t depth, std::int64_t steps,
                                          std::int64_t granule) {
  const std::vector<Piece> pieces = pieces_of(nest);
  const std::optional<std::vector<DenseStream>> dense = dense_streams(pieces, depth);
  if (!dense || dense->empty() || dense->size() > most_streams ||
      std::ranges::any_of(pieces, [](const Piece& piece) { return piece.statement->in_place; })) {
    return std::nullopt;
  }
  const auto [narrowest, widest] = std::ranges::minmax_element(*dense, {}, &DenseStream::bytes);
  const std::int64_t most = streaming_chunk_bytes / widest->bytes / granule;
  // Half the buffer is quicker: reading and writing then take shorter turns.
  const std::int64_t chunk = (most + 1) / 2 * granule;
  if (chunk * narrowest->bytes < cache_line_bytes || steps * widest->bytes < least_streamed_bytes) {
    return std::nullopt;
  }
  Streaming streaming{.steps = chunk};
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

  const Variable next(begin);
  b.repeat([&] {
    // The last chunk takes in the remainder, so none is too short for a vector.
    const Value from = next.get();
    const Value to = select(end - from < chunk * 2, end, from + chunk);

    std::vector<Cursor> buffered(cursors.begin(), cursors.end());
    std::vector<std::array<Value, 3>> writes;
    for (const auto& [first, statements] : streaming.streams) {
      const Statement& leader = *pieces[first].statement;
      const Value stride = b.value_of(leader.code[leader.at].strides[cursors[first].depth()]);
      const Value destination = cursors[first].destination() + from * stride;
      const Value buffer =
          b.buffer(cache_line_bytes + 2 * streaming_chunk_bytes) + cache_line_bytes;
      const Value shift = reinterpret(buffer, DType::i64) - reinterpret(destination, DType::i64);
      for (const std::size_t statement : statements) {
        buffered[statement] = cursors[statement].redirected(shift);
      }
      writes.push_back({destination, buffer, (to - from) * stride});
    }
    emit_steps(buffered, from, to);
    for (const auto& [destination, buffer, bytes] : writes) {
      call_write_chunk(destination, buffer, bytes, from != begin, to != end);
    }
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
