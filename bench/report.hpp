#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ixjit::bench {

/// The medians of one workload, in seconds.
struct Standing {
  std::string name;
  std::int64_t bytes = 0;
  double ours = 0;
  double copy = 0;
  double general = 0;
  double compile = 0;
};

/// The seconds of one warm call, three ways.
struct CallCost {
  std::string name;
  double allocating = 0;
  double into_out = 0;
  double plan = 0;
};

struct Report {
  std::vector<Standing> standings;
  std::vector<CallCost> calls;
  std::vector<std::string> failures;
};

/// Tables of ratios, with geometric means by family: the part of a name before its last slash.
std::string summarise(const Report& report);

}  // namespace ixjit::bench
