#include "codegen/cpu/positions.hpp"

#include <vector>

#include "codegen/cpu/flags.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t position_bytes = 2;
static_assert(mask_chunk <= 1 << (8 * position_bytes));

/// Positions that are taken from a sparse word at once, whether or not it has so many.
constexpr int positions_at_once = 2;

}  // namespace

Value ones_in(Value word) { return reinterpret(count_ones(word), DType::i64); }

Value places_of_ones(Builder& b) {
  std::vector<std::uint8_t> places;
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1U) != 0) places.push_back(static_cast<std::uint8_t>(bit));
    }
    places.resize(std::size_t{8} * (byte + 1));
  }
  return b.table(places);
}

Positions::Positions(Builder& b)
    : b_(b),
      buffer_(b.buffer((mask_chunk + flags_per_word) * position_bytes)),
      count_(b.number(0)) {}

Value Positions::place(Value k) const { return buffer_ + k * position_bytes; }

Value Positions::at(Value k, int lanes) const {
  return convert(b_.load(place(k), DType::u16, lanes), DType::i64);
}

void Positions::add_flag(Value position, Value flag) const {
  b_.store(place(count()), convert(position, DType::u16));
  count_.set(count() + flag);
}

void Positions::add_sparse_word(Value first, Value word) const {
  const Value end = count() + ones_in(word);
  const Variable rest(word);
  b_.repeat([&] {
    for (int k = 0; k < positions_at_once; ++k) {
      b_.store(place(count() + k), convert(count_trailing_zeros(rest.get()) + first, DType::u16));
      rest.set(rest.get() & (rest.get() - 1));
    }
    count_.set(count() + positions_at_once);
    return rest.get() != 0;
  });
  count_.set(end);
}

void Positions::add_dense_word(Value first, Value word) const {
  const Value table = places_of_ones(b_);
  const Value origin = splat(convert(first, DType::u16), 8);
  for (int shift = 0; shift < flags_per_word; shift += 8) {
    const Value byte = (word >> shift) & 0xff;
    const Value ones = convert(b_.load(table + byte * 8, DType::u8, 8), DType::u16);
    b_.store(place(count()), origin + shift + ones);
    count_.set(count() + ones_in(byte));
  }
}

}  // namespace ixjit::cpu
