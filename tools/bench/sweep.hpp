#pragma once

// The spellings of a sweep. Too many choices, or a bad range, is a usage error.

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ixjit::tools {

using Choices = std::vector<std::string>;

/// Every list that takes one item from each of `choices`, the last changing fastest.
std::vector<Choices> combinations(const std::vector<Choices>& choices);

/// Every way to choose among the `a|b` of a type: `f32[8,3|16]` gives two.
Choices expand_type(std::string_view type);

/// A list such as `1|2|8`, whose items may be ranges: `1..8`, `0..100+25` or `64..4096*2`.
Choices expand_values(std::string_view values);

/// Likewise for `true:0.1|0.5` and `uniform:8|skewed:8`.
Choices expand_fill(std::string_view fill);

/// `text` with each word that is a name of `values` replaced.
std::string with_values(std::string_view text, const std::map<std::string, std::string>& values);

}  // namespace ixjit::tools
