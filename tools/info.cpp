#include <fmt/core.h>
#include <ixjit/internal/settings.hpp>

#include "tools/commands.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::tools {

void info_command() {
  Table table;
  for (const auto& [label, value] : info()) table.push_back({label, value});
  fmt::print("{}", aligned(table, 2));
}

}  // namespace ixjit::tools
