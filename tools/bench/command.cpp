#include <algorithm>
#include <cstdio>
#include <fmt/core.h>
#include <optional>

#include "tools/bench/plot.hpp"
#include "tools/bench/points.hpp"
#include "tools/bench/report.hpp"
#include "tools/bench/valid_fills.hpp"
#include "tools/files/tensor_files.hpp"
#include "tools/progress.hpp"
#include "tools/workload/race.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

/// On a Runtime of its own, so that no point's kernels depend on those before it.
void time_point(RuntimeOptions options, Point& point) {
  if (point.threads) options.threads = point.threads;
  choose_valid_fills(runtime_apart(options), point.workload);
  const Runtime runtime = runtime_apart(options);
  Call call = make_call(runtime, point.workload);
  call.out = call();  // Every timed call writes where the first one did.
  runtime.synchronize();
  point.survey = survey(runtime, point.workload, call);

  ThreadTeam team(runtime.options().threads.value_or(1));
  Race race(runtime, {[&] { call(); }, make_plain_copy(runtime, team, point.survey.bytes)});
  race.run();
  point.seconds = race.seconds(0);
  point.copy_seconds = race.seconds(1);
}

void judge(const std::vector<Point>& points, const BenchRequest& request) {
  std::fflush(stdout);
  const auto is_known = [](const Point& point) { return point.baseline_seconds.has_value(); };
  if (std::ranges::none_of(points, is_known)) {
    refuse("{}: it has no row with the expression and operands of one of these", request.baseline);
  }
  const double least = request.least_speed.value_or(0);
  const auto slower = std::ranges::count_if(points, [&](const Point& point) {
    return is_known(point) && *point.baseline_seconds < least * point.seconds;
  });
  if (slower == 0) return;
  refuse("{} of {} rows have less than {:g}% of the baseline's speed", slower, points.size(),
         100 * least);
}

}  // namespace

void bench_command(const BenchRequest& request) {
  if (!request.plot.empty() && ending_of(request.plot) != ".svg") {
    throw UsageError(fmt::format("--plot {}: ixjit draws .svg files", request.plot));
  }
  std::optional<Baseline> baseline;
  if (!request.baseline.empty()) baseline.emplace(request.baseline);
  const Runtime runtime = runtime_apart(request.invocation.runtime);
  std::vector<Point> points = points_of(runtime, request);

  Progress progress(points.size());
  for (Point& point : points) {
    progress.next(point.workload.name);
    time_point(request.invocation.runtime, point);
    if (baseline) point.baseline_seconds = baseline->seconds_of(point);
  }
  progress.clear();

  using enum BenchRequest::Format;
  const bool by_name = is_workload_file(request);
  fmt::print("{}", request.format == json  ? points_as_json(points)
                   : request.format == csv ? points_as_csv(points, by_name)
                                           : points_as_table(points, by_name));
  if (!request.plot.empty()) {
    const std::string svg = plot_of(points, request.invocation.expression, request.plots_time);
    write_outputs({{request.plot, {svg}}});
  }
  if (baseline) judge(points, request);
}

}  // namespace ixjit::tools
