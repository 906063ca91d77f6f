#include "codegen/cpu/emit/windows.hpp"

#include <algorithm>
#include <bit>

namespace ixjit::cpu {
namespace {

using Offsets = std::vector<std::optional<std::int64_t>>;

/// The start of a window that has every wanted element in its own lane already, if one is in
/// bounds.
std::optional<std::int64_t> start_in_place(const Offsets& offsets, const WantedElements& bounds) {
  std::optional<std::int64_t> start;
  for (std::int64_t lane = 0; const auto& offset : offsets) {
    if (offset && start && *start != *offset - lane) return std::nullopt;
    if (offset) start = *offset - lane;
    ++lane;
  }
  const std::int64_t first = start.value_or(bounds.begin);
  const bool fits = first >= bounds.begin && first + std::ssize(offsets) <= bounds.end;
  return fits ? std::optional(first) : std::nullopt;
}

/// Takes windows from the lowest missing element upward, and blends each into the lanes it serves.
Value load_group(Builder& b, Value pointer, DType dtype, Offsets missing,
                 const WantedElements& bounds, std::int64_t widest) {
  const std::int64_t size = size_of(dtype);
  const auto lanes = static_cast<int>(missing.size());
  if (const auto start = start_in_place(missing, bounds)) {
    return b.load(pointer + *start * size, dtype, lanes);
  }
  const auto readable = static_cast<std::uint64_t>(bounds.end - bounds.begin);
  const std::int64_t window = std::min(widest, static_cast<std::int64_t>(std::bit_floor(readable)));

  Value gathered;
  do {
    std::int64_t start = bounds.end - window;
    for (const auto& offset : missing) start = std::min(start, offset.value_or(start));
    std::vector<int> pick(missing.size(), -1);
    std::vector<int> blend(missing.size());
    for (int lane = 0; lane < lanes; ++lane) {
      std::optional<std::int64_t>& offset = missing[lane];
      const bool is_here = offset && *offset < start + window;
      blend[lane] = is_here ? lanes + lane : lane;
      if (!is_here) continue;
      pick[lane] = static_cast<int>(*offset - start);
      offset.reset();
    }
    const Value placed =
        permute(b.load(pointer + start * size, dtype, static_cast<int>(window)), pick);
    gathered = gathered ? permute(gathered, placed, blend) : placed;
  } while (std::ranges::any_of(missing, [](const auto& offset) { return offset.has_value(); }));
  return gathered;
}

}  // namespace

Value load_by_windows(Builder& b, Value pointer, DType dtype, const WantedElements& wanted) {
  const CpuTarget& target = b.target();
  const std::int64_t size = size_of(dtype);
  const bool crosses_halves = size >= 4 || target.permutes_bytes;
  const std::int64_t widest = (crosses_halves ? target.vector_bytes : 16) / size;

  const std::int64_t lanes = std::ssize(wanted.offsets);
  const std::int64_t group =
      start_in_place(wanted.offsets, wanted) ? lanes : std::min(lanes, widest);
  std::vector<Value> groups;
  for (auto first = wanted.offsets.begin(); first != wanted.offsets.end(); first += group) {
    groups.push_back(load_group(b, pointer, dtype, {first, first + group}, wanted, widest));
  }
  return join(groups);
}

}  // namespace ixjit::cpu
