#pragma once

#include <cstddef>

namespace ixjit {

inline constexpr std::size_t max_rank = 32;
inline constexpr std::size_t max_operands = 65536;
inline constexpr std::size_t max_text_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_text_depth = 200;

}  // namespace ixjit
