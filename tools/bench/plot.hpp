#pragma once

#include <string>
#include <vector>

#include "tools/bench/points.hpp"

namespace ixjit::tools {

/// An SVG chart of their bandwidth or time against the choice that has the most values. Each
/// combination of the others is a line, and its copy a dashed one.
std::string plot_of(const std::vector<Point>& points, const std::string& title, bool shows_time);

}  // namespace ixjit::tools
