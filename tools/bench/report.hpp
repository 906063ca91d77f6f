#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/bench/points.hpp"

namespace ixjit::tools {

/// `by_name`: they are a file's workloads, which have no operands in common.
std::string points_as_table(const std::vector<Point>& points, bool by_name);
std::string points_as_csv(const std::vector<Point>& points, bool by_name);
std::string points_as_json(const std::vector<Point>& points);

/// What an earlier `points_as_json` wrote.
class Baseline {
 public:
  explicit Baseline(const std::string& path);

  /// Of the row with the same expression, operands, values and threads.
  std::optional<double> seconds_of(const Point& point) const;

 private:
  std::map<std::string, double> seconds_;
};

}  // namespace ixjit::tools
