#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ixjit::tools {

/// Rows of cells, the headings first.
using Table = std::vector<std::vector<std::string>>;

/// Columns in line: the first `text_columns` to the left, and the rest, numbers, to the right.
std::string aligned(const Table& table, std::size_t text_columns);

/// Comma-separated values, quoted where they need it.
std::string as_csv(const Table& table);

}  // namespace ixjit::tools
