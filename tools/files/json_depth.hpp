#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace ixjit::tools {

/// Of its brackets. Copying or spelling a deep value would overflow the stack.
inline int depth_of_json(std::string_view json) {
  int depth = 0;
  int deepest = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    in_string ^= letter == '"';
    if (in_string && letter == '\\') ++at;
    if (!in_string && (letter == '[' || letter == '{')) deepest = std::max(deepest, ++depth);
    if (!in_string && (letter == ']' || letter == '}')) --depth;
  }
  return deepest;
}

}  // namespace ixjit::tools
