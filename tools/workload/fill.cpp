#include "tools/workload/fill.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "tools/workload/refuse.hpp"
#include "tools/workload/split_mix.hpp"

namespace ixjit::tools {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are the low bytes of a word");

constexpr std::array<std::string_view, 9> fill_names{
    "", "uniform", "unique", "skewed", "constant", "true", "offsets", "skewed_offsets", "sorted"};

/// The first values of a random permutation of 0 to `bound - 1`, in memory that grows with the
/// number drawn and not with `bound`.
class LazyShuffle {
 public:
  explicit LazyShuffle(std::uint64_t bound) : bound_(bound) {}

  std::uint64_t draw(SplitMix& random) {
    const std::uint64_t place = drawn_ + random.below(bound_ - drawn_);
    const std::uint64_t value = at(place);
    moved_[place] = at(drawn_++);
    return value;
  }

 private:
  std::uint64_t at(std::uint64_t place) const {
    const auto found = moved_.find(place);
    return found == moved_.end() ? place : found->second;
  }

  std::uint64_t bound_;
  std::uint64_t drawn_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> moved_;
};

/// The bits of a whole number of at most 8 bits, in a float dtype or one part of a complex one.
std::uint64_t float_bits(DType dtype, int whole) {
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(whole));
  switch (dtype) {
    case DType::f64:
    case DType::c128:
      return std::bit_cast<std::uint64_t>(static_cast<double>(whole));
    case DType::f32:
    case DType::c64:
      return single;
    case DType::bf16:
      return single >> 16;
    case DType::f16: {
      constexpr std::uint32_t exponent_shift = (127 - 15) << 10;
      const std::uint32_t magnitude = ((single & 0x7fffffff) >> 13) - exponent_shift;
      return whole == 0 ? 0 : (single >> 16 & 0x8000) | magnitude;
    }
    default:  // Neither 8-bit float is infinite or NaN while the top bit of its exponent is clear.
      return static_cast<std::uint64_t>(whole) & 0xbf;
  }
}

template <std::size_t Width, class Next>
void store_words(std::span<std::byte> memory, Next& next) {
  for (std::size_t at = 0; at < memory.size(); at += Width) {
    const std::uint64_t word = next();
    std::memcpy(&memory[at], &word, Width);
  }
}

/// Fills `memory` with the low `width` bytes of one `next()` after another.
template <class Next>
void store_words(std::span<std::byte> memory, std::int64_t width, Next next) {
  if (width == 1) store_words<1>(memory, next);
  if (width == 2) store_words<2>(memory, next);
  if (width == 4) store_words<4>(memory, next);
  if (width == 8) store_words<8>(memory, next);
}

/// Whole numbers that every dtype holds.
void fill_sorted(std::span<std::byte> memory, DType dtype) {
  const std::int64_t elements = std::ssize(memory) / size_of(dtype);
  const auto count = static_cast<double>(elements);
  double place = 0;
  store_words(memory, size_of(dtype), [&] {
    const auto whole = static_cast<int>(place++ / count * 128);
    return greatest_integer(dtype) != 0 ? static_cast<std::uint64_t>(whole)
                                        : float_bits(dtype, whole);
  });
}

/// `count` offsets, from 0 to `rows`.
std::vector<std::uint64_t> draw_offsets(std::size_t count, std::uint64_t rows, bool is_skewed,
                                        SplitMix& random) {
  std::vector<std::uint64_t> offsets(count);
  if (count < 2) return offsets;
  const auto segments = static_cast<double>(count - 1);
  LazyShuffle shuffle(count - 1);
  for (std::size_t rank = 1; rank < count; ++rank) {
    // The share of `floor(segments·u³)` that is below a rank.
    const auto rows_below = [&](std::size_t bound) {
      const double share = std::cbrt(static_cast<double>(bound) / segments);
      return std::min(static_cast<std::uint64_t>(share * static_cast<double>(rows)), rows);
    };
    if (is_skewed) offsets[1 + shuffle.draw(random)] = rows_below(rank) - rows_below(rank - 1);
    if (!is_skewed) offsets[rank] = random.below(rows + 1);
  }
  if (is_skewed) std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::ranges::sort(offsets);
  offsets.back() = rows;
  return offsets;
}

void fill_any(std::span<std::byte> memory, DType dtype, SplitMix& random) {
  const std::int64_t width = size_of(dtype) / (dtype == DType::c64 || dtype == DType::c128 ? 2 : 1);
  const std::uint64_t greatest = dtype == DType::boolean ? 1 : greatest_integer(dtype);
  if (greatest != 0) {
    store_words(memory, width, [&] { return random.bits() & greatest; });
    return;
  }
  std::array<std::uint64_t, 256> values{};
  for (int at = 0; at < 256; ++at) values[at] = float_bits(dtype, at - 128);
  store_words(memory, width, [&] { return values[random.bits() % values.size()]; });
}

void fill_memory(std::span<std::byte> memory, DType dtype, const Fill& fill, SplitMix random) {
  const std::int64_t width = size_of(dtype);
  const auto number = static_cast<std::uint64_t>(fill.number);
  LazyShuffle shuffle(number);
  switch (fill.kind) {
    case Fill::Kind::any:
      fill_any(memory, dtype, random);
      break;
    case Fill::Kind::uniform:
      store_words(memory, width, [&] { return random.below(number); });
      break;
    case Fill::Kind::unique:
      store_words(memory, width, [&] { return shuffle.draw(random); });
      break;
    case Fill::Kind::skewed: {
      std::unordered_map<std::uint64_t, std::uint64_t> value_of_rank;
      store_words(memory, width, [&] {
        const double u = random.fraction();
        const auto rank = static_cast<std::uint64_t>(static_cast<double>(number) * u * u * u);
        const auto [entry, is_new] = value_of_rank.try_emplace(std::min(rank, number - 1));
        if (is_new) entry->second = shuffle.draw(random);
        return entry->second;
      });
      break;
    }
    case Fill::Kind::offsets:
    case Fill::Kind::skewed_offsets: {
      const auto count = static_cast<std::size_t>(std::ssize(memory) / width);
      const auto offsets = draw_offsets(count, number, fill.kind != Fill::Kind::offsets, random);
      store_words(memory, width, [next = offsets.begin()]() mutable { return *next++; });
      break;
    }
    case Fill::Kind::sorted:
      fill_sorted(memory, dtype);
      break;
    case Fill::Kind::constant:
      store_words(memory, width, [&] { return number; });
      break;
    case Fill::Kind::mask:
      store_words(memory, width, [&] { return random.fraction() < fill.probability ? 1U : 0U; });
      break;
  }
}

/// The memory that a type reaches, in elements, and where its element zero lies in it.
struct Reach {
  std::int64_t count = 1;
  std::int64_t origin = 0;
};

Reach reach_of(const TensorType& type) {
  if (element_count(type.shape) == 0) return {.count = 0};
  Reach reach;
  const Dims strides = strides_of(type);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const std::int64_t along = (type.shape[axis] - 1) * strides[axis];
    reach.count += std::abs(along);
    reach.origin -= std::min<std::int64_t>(along, 0);
  }
  return reach;
}

template <class Number>
bool read_whole(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size();
}

void check_fits(const Fill& fill, std::string_view text, const TensorType& type) {
  const std::int64_t greatest = greatest_integer(type.dtype);
  if (fill.kind == Fill::Kind::mask) {
    if (!(fill.probability >= 0 && fill.probability <= 1)) {
      refuse("the fill '{}' needs a probability from 0 to 1", text);
    }
    if (greatest == 0 && type.dtype != DType::boolean) {
      refuse("the fill '{}' is for bool or integers, not {}", text, to_string(type));
    }
    return;
  }
  if (greatest == 0) refuse("the fill '{}' is for integers, not {}", text, to_string(type));
  const bool is_offsets =
      fill.kind == Fill::Kind::offsets || fill.kind == Fill::Kind::skewed_offsets;
  if (is_offsets && fill.number < 0) refuse("the fill '{}' needs 0 rows or more", text);
  const bool is_bound = fill.kind != Fill::Kind::constant && !is_offsets;
  if (is_bound && fill.number < 1) refuse("the fill '{}' needs a bound of 1 or more", text);
  const std::int64_t least = name_of(type.dtype).starts_with('u') ? 0 : -greatest - 1;
  if (fill.number < least || fill.number - (is_bound ? 1 : 0) > greatest) {
    refuse("the fill '{}' does not fit in {}", text, name_of(type.dtype));
  }
  if (fill.kind == Fill::Kind::unique && reach_of(type).count > fill.number) {
    refuse("the fill '{}' has too few values for {}", text, to_string(type));
  }
}

}  // namespace

Fill parse_fill(std::string_view text, const TensorType& type) {
  const std::size_t colon = text.find(':');
  const auto* const name =
      std::find(fill_names.begin() + 1, fill_names.end(), text.substr(0, colon));
  Fill fill{.kind = static_cast<Fill::Kind>(name - fill_names.begin())};
  if (text == "sorted") {
    if (greatest_integer(type.dtype) != 0 || name_of(type.dtype).ends_with("f16") ||
        type.dtype == DType::f32 || type.dtype == DType::f64)
      return fill;
    refuse("the fill 'sorted' is for integers and floats, not {}", to_string(type));
  }
  const std::string_view value = text.substr(colon + 1);
  if (name == fill_names.end() || fill.kind == Fill::Kind::sorted ||
      !(fill.kind == Fill::Kind::mask ? read_whole(value, fill.probability)
                                      : read_whole(value, fill.number))) {
    refuse(
        "'{}' is not a fill; write uniform:N, unique:N, skewed:N, constant:N, true:P, offsets:N, "
        "skewed_offsets:N or sorted",
        text);
  }
  check_fits(fill, text, type);
  return fill;
}

std::string spelling_of(const Fill& fill) {
  const std::string_view name = fill_names[static_cast<std::size_t>(fill.kind)];
  if (fill.kind == Fill::Kind::any || fill.kind == Fill::Kind::sorted) return std::string(name);
  return fill.kind == Fill::Kind::mask ? fmt::format("{}:{}", name, fill.probability)
                                       : fmt::format("{}:{}", name, fill.number);
}

std::int64_t greatest_integer(DType dtype) {
  const char family = name_of(dtype).front();
  if (family != 'i' && family != 'u') return 0;
  const std::int64_t bits =
      std::min<std::int64_t>(8 * size_of(dtype) - (family == 'i' ? 1 : 0), 63);
  return std::numeric_limits<std::int64_t>::max() >> (63 - bits);
}

Tensor make_tensor(const Runtime& runtime, const TensorType& type, const Fill& fill,
                   std::uint64_t seed) {
  const Reach reach = reach_of(type);
  const Tensor block = runtime.allocate({type.dtype, {reach.count}});
  const auto bytes = static_cast<std::size_t>(reach.count * size_of(type.dtype));
  auto* const memory = static_cast<std::byte*>(block.data());
  if (runtime.device() == Device::cpu()) {
    fill_memory({memory, bytes}, type.dtype, fill, SplitMix(seed));
  } else {
    std::vector<std::byte> staged(bytes);
    fill_memory(staged, type.dtype, fill, SplitMix(seed));
    runtime.copy_bytes(memory, staged.data(), bytes);
  }
  return {memory + reach.origin * size_of(type.dtype), type, block.device(), block.owner()};
}

}  // namespace ixjit::tools
