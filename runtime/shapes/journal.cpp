#include "runtime/shapes/journal.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <fcntl.h>
#include <fmt/format.h>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "jit/kernel_log.hpp"
#include "runtime/shapes/declarations.hpp"
#include "runtime/shapes/open_type.hpp"

namespace ixjit {
namespace {

/// A number that is passed has no range, so each of its values is a Kind.
constexpr std::size_t most_kinds = 1024;

/// The next power of four, so that a length which keeps growing takes few lines.
std::int64_t room_above(std::int64_t value) {
  const int bits = std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 2) - 1));
  return bits > 60 ? value : std::int64_t{1} << (bits + bits % 2);
}

/// None if JSON cannot say one of the numbers.
std::optional<std::string> filled_in(std::string_view operands, const Journal::Use& use) {
  std::string text;
  for (std::size_t mark = 0; (mark = operands.find("\"$")) != std::string_view::npos;) {
    text += operands.substr(0, mark);
    const char kind = operands[mark + 2];
    operands.remove_prefix(mark + 3);
    std::size_t index = 0;
    std::from_chars(operands.data(), operands.data() + operands.size(), index);
    operands.remove_prefix(operands.find('"') + 1);
    if (index >= (kind == 't' ? use.inputs.size() : use.numbers.size())) return std::nullopt;
    if (kind == 't') text += fmt::format("\"{}\"", to_string(use.inputs[index]));
    if (kind == 'i') text += std::to_string(use.numbers[index]);
    if (kind != 'f') continue;
    const auto number = std::bit_cast<double>(use.numbers[index]);
    if (!std::isfinite(number)) return std::nullopt;
    text += fmt::format("{:.16e}", number);
  }
  return text.append(operands);
}

std::string out_key(const Journal::Use& use) {
  if (std::ranges::none_of(use.in_place, &std::optional<std::string>::has_value)) return {};
  std::vector<std::string> names;
  for (const auto& name : use.in_place) names.push_back(name ? fmt::format("{:?}", *name) : "null");
  return fmt::format(R"(, "out": [{}])", fmt::join(names, ", "));
}

}  // namespace

void Journal::Use::note_layouts(std::span<const TensorType> outs) {
  for (std::size_t at = 0; at < outs.size(); ++at) {
    const bool is_input = at < in_place.size() && in_place[at];
    if (!is_input && !as_signed(outs[at]).strides.empty()) obstacle = "out is not row-major";
  }
}

Journals::Journals(const std::string& path)
    : file_(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666)) {
  if (!file_) {
    fail(ErrorKind::value, "record (IXJIT_RECORD): cannot write {}: {}", path, last_error());
  }
}

Journal& Journals::of(const std::string& text, const std::string& operands,
                      const std::string& options) {
  const std::lock_guard lock(mutex_);
  return journals_.try_emplace({text, operands, options}, file_, text, operands, options)
      .first->second;
}

Journal::Journal(const Descriptor& file, std::string text, std::string operands,
                 std::string options)
    : file_(file),
      text_(std::move(text)),
      operands_(std::move(operands)),
      options_(std::move(options)) {
  // They are white space to the text form, and fmt would escape them as JSON does not.
  std::ranges::replace_if(text_, [](char letter) { return letter == '\f' || letter == '\v'; }, ' ');
}

void Journal::note_call(const Use& use) {
  std::vector<TensorType> types;
  std::vector<std::int64_t> values;
  RecordWords fixed(use.numbers.begin(), use.numbers.end());
  for (const TensorType& input : use.inputs) {
    const TensorType& type = types.emplace_back(as_signed(input));
    std::ranges::copy(numbers_of(type), std::back_inserter(values));
    // A range holds no negative number, and a stride of zero is a layout of its own.
    for (const std::int64_t stride : type.strides)
      fixed.push_back(std::min<std::int64_t>(stride, 1));
  }
  const Digest key = joined(joined(kind_of(types), digest_of(fixed)), digest_of(out_key(use)));

  const std::lock_guard lock(mutex_);
  has_lacked_kernels_ |= use.lacked_kernels;
  if (operands_.empty() || !use.obstacle.empty()) return write(use, {}, /*is_guessed=*/false);
  if (kinds_.size() == most_kinds && !kinds_.contains(key)) {
    return warn("its numbers or layouts keep changing");
  }
  Kind& kind = kinds_[key];
  if (widen(kind, values)) kind.is_written = false;
  if (!has_lacked_kernels_ || std::exchange(kind.is_written, true)) return;

  std::vector<ExtentRange> extents;
  std::size_t at = 0;
  const auto name_if_spread = [&](std::int64_t& number) {
    const auto [least, most, twin] = kind.spreads[at++];
    if (least == most) return;
    const std::string name = fmt::format("n{}", twin);
    number = named_extent(name);
    if (twin + 1 == at) extents.push_back({name, least, most});
  };
  for (TensorType& type : types) {
    std::ranges::for_each(type.shape, name_if_spread);
    std::ranges::for_each(type.strides, name_if_spread);
  }
  write({types, use.numbers, use.in_place, true}, extents, /*is_guessed=*/!extents.empty());
}

bool Journal::widen(Kind& kind, std::span<const std::int64_t> values) {
  for (std::size_t at = kind.spreads.size(); at < values.size(); ++at) {
    kind.spreads.push_back({values[at], values[at], 0});
  }
  bool has_changed = false;
  std::map<std::pair<std::size_t, std::int64_t>, std::size_t> twins;
  for (std::size_t at = 0; at < values.size(); ++at) {
    auto& [least, most, twin] = kind.spreads[at];
    const std::int64_t value = values[at];
    const std::size_t first = twins.try_emplace({twin, value}, at).first->second;
    has_changed |= std::exchange(twin, first) != first && least != most;
    if (value >= least && value <= most) continue;
    least = std::min({least, value, std::int64_t{1}});
    most = room_above(std::max(most, value));
    has_changed = true;
  }
  return has_changed;
}

void Journal::note_plan(const Use& use, std::span<const ExtentRange> extents) {
  const std::lock_guard lock(mutex_);
  if (use.lacked_kernels) write(use, extents, /*is_guessed=*/false);
}

/// A bundle will lack that kernel, which is better known now than when it is served.
void Journal::warn(std::string_view obstacle) {
  if (std::exchange(has_warned_, true)) return;
  log_line(fmt::format("IXJIT_RECORD cannot record a call of {:.200}: {}", text_, obstacle));
}

void Journal::write(const Use& use, std::span<const ExtentRange> extents, bool is_guessed) {
  if (!use.lacked_kernels) return;
  if (!use.obstacle.empty()) return warn(use.obstacle);
  if (operands_.empty()) return warn("it is not text, or has a constant that JSON lacks");
  const std::optional<std::string> operands = filled_in(operands_, use);
  if (!operands) return warn("write its number in the text");
  std::string line = fmt::format(R"({{"expr": {:?}, "operands": {}{}{})", text_, *operands,
                                 out_key(use), options_);
  std::vector<std::string> ranges;
  for (const auto& [name, least, most] : extents) {
    ranges.push_back(fmt::format("{:?}: [{}, {}]", name, least, most));
  }
  if (!ranges.empty()) line += fmt::format(R"(, "extents": {{{}}})", fmt::join(ranges, ", "));
  if (is_guessed) line += R"(, "skip_invalid": true)";
  // One write, so that the lines of several processes stay whole.
  if (!file_.write(line + "}\n")) warn(last_error());
}

}  // namespace ixjit
