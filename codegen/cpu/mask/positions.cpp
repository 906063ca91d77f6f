#include "codegen/cpu/mask/positions.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "codegen/cpu/mask/flags.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::int64_t position_bytes = 2;
static_assert(mask_chunk <= 1 << (8 * position_bytes));

/// Positions that are taken from a sparse word at once, whether or not it has so many.
constexpr int positions_at_once = 2;

/// Every target shuffles this many bytes in one instruction. Wider vectors move in units of four.
constexpr std::int64_t shuffled_bytes = 16;

/// For each pattern of `flags` bits, `size` bytes that start with the places of its ones. A flag
/// stands for `parts` places.
Value places_of_ones(Builder& b, int flags, std::int64_t parts, int size) {
  std::vector<std::uint8_t> places;
  for (int pattern = 0; pattern < 1 << flags; ++pattern) {
    const std::size_t end = places.size() + static_cast<std::size_t>(size);
    for (std::int64_t place = 0; place < flags * parts; ++place) {
      if ((pattern >> (place / parts) & 1) != 0) places.push_back(static_cast<std::uint8_t>(place));
    }
    places.resize(end);
  }
  return b.table(places);
}

}  // namespace

Value ones_in(Value word) { return reinterpret(count_ones(word), DType::i64); }

Packer::Packer(Builder& b, int lanes, std::int64_t width)
    : unit_(lanes * width > shuffled_bytes ? DType::u32 : DType::u8),
      units_(static_cast<int>(std::max(lanes * width, shuffled_bytes) / size_of(unit_))),
      table_(places_of_ones(b, lanes, width / size_of(unit_), units_)) {}

Value Packer::pack(Value values, Value kept) const {
  Value units = reinterpret(values, unit_);
  std::vector<int> widened(static_cast<std::size_t>(units_), -1);
  std::iota(widened.begin(), widened.begin() + units.lanes, 0);
  units = permute(units, widened);

  // LLVM makes one instruction of this.
  const Value order =
      convert(values.builder->load(table_ + kept * units_, DType::u8, units_), unit_);
  std::vector<Value> moved;
  for (int lane = 0; lane < units_; ++lane) moved.push_back(extract(units, extract(order, lane)));
  return reinterpret(join(moved), values.dtype);
}

Positions::Positions(Builder& b)
    : b_(b),
      buffer_(b.buffer((mask_chunk + flags_per_word) * position_bytes)),
      count_(b.number(0)) {}

Value Positions::place(Value k) const { return buffer_ + k * position_bytes; }

Value Positions::at(Value k, int lanes, DType dtype) const {
  return convert(b_.load(place(k), DType::u16, lanes), dtype);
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
  const Value table = places_of_ones(b_, 8, 1, 8);
  const Value origin = splat(convert(first, DType::u16), 8);
  for (int shift = 0; shift < flags_per_word; shift += 8) {
    const Value byte = (word >> shift) & 0xff;
    const Value ones = convert(b_.load(table + byte * 8, DType::u8, 8), DType::u16);
    b_.store(place(count()), origin + shift + ones);
    count_.set(count() + ones_in(byte));
  }
}

}  // namespace ixjit::cpu
