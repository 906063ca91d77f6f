#include "tools/workload/table.hpp"

#include <algorithm>

namespace ixjit::tools {

std::string aligned(const Table& table, std::size_t text_columns) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : table) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - row[column].size(), ' ');
      line += column < text_columns ? row[column] + padding : padding + row[column];
      line += "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string as_csv(const Table& table) {
  std::string text;
  for (const auto& row : table) {
    for (const std::string& given : row) {
      if (&given != row.data()) text += ',';
      // A spreadsheet would run a text that starts like a formula.
      const bool is_formula = given.find_first_of("=+-@\t\r") == 0 &&
                              given.find_first_not_of("0123456789.e+-") != std::string::npos;
      const std::string cell = is_formula ? '\'' + given : given;
      if (cell.find_first_of(",\"\r\n") == std::string::npos) {
        text += cell;
        continue;
      }
      text += '"';
      for (const char letter : cell) text.append(letter == '"' ? 2 : 1, letter);
      text += '"';
    }
    text += '\n';
  }
  return text;
}

}  // namespace ixjit::tools
