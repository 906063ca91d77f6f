// A name is interned, so that it fits wherever an extent does: in Dims, and in a DLTensor.

#include <algorithm>
#include <atomic>
#include <memory>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"

namespace ixjit {
namespace {

/// Far from any extent or stride that memory could have, and from the round numbers of mistakes.
constexpr std::int64_t first_name = -0x6e61'6d65'0000'0000;
constexpr std::size_t longest_name = 64;

struct Name {
  std::string text;
  std::int64_t extent = first_name;
  const Name* earlier = nullptr;
};

/// The list only grows, and has no lock that a fork could find taken.
std::atomic<const Name*> latest = nullptr;

}  // namespace

bool is_name(std::string_view text) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto is_in_word = [&](char letter) {
    return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
  };
  return !text.empty() && text.size() <= longest_name && !is_digit(text.front()) &&
         std::ranges::all_of(text, is_in_word);
}

std::int64_t named_extent(std::string_view name) {
  if (!is_name(name)) {
    fail(ErrorKind::value,
         "'{}' cannot name an extent; use up to {} letters, digits and _, and no digit first", name,
         longest_name);
  }
  auto added = std::make_unique<Name>(Name{std::string(name), first_name, latest});
  do {
    for (const Name* known = added->earlier; known != nullptr; known = known->earlier) {
      if (known->text == name) return known->extent;
    }
    if (added->earlier != nullptr) added->extent = added->earlier->extent + 1;
  } while (!latest.compare_exchange_strong(added->earlier, added.get()));
  return added.release()->extent;
}

std::string_view extent_name(std::int64_t extent) {
  const Name* known = extent < first_name ? nullptr : latest.load();
  while (known != nullptr && known->extent > extent) known = known->earlier;
  return known != nullptr && known->extent == extent ? std::string_view(known->text) : "";
}

bool is_named(std::int64_t extent) { return !extent_name(extent).empty(); }

bool has_names(const TensorType& type) {
  return std::ranges::any_of(type.shape, is_named) || std::ranges::any_of(type.strides, is_named);
}

}  // namespace ixjit
