#include <algorithm>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <optional>

#include "tools/bindings.hpp"
#include "tools/commands.hpp"
#include "tools/progress.hpp"
#include "tools/sweep.hpp"
#include "tools/valid_fills.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/race.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::tools {
namespace {

/// One point of a sweep, timed.
struct Timing {
  Workload workload;
  std::int64_t bytes = 0;
  double seconds = 0;
  double copy_seconds = 0;

  double gb_per_second() const { return static_cast<double>(bytes) / seconds / 1e9; }
  double share_of_copy() const { return copy_seconds / seconds; }
};

void apply_fills(const std::vector<std::string>& fills, const Function& function, Workload& point) {
  for (const std::string& argument : fills) {
    const Binding fill = split_binding(argument, "i=uniform:1000");
    blaming_usage("--fill", [&] {
      OperandSpec& operand = point.operands[operand_places(function, {fill.name}).front()];
      operand.fill = parse_fill(fill.value, operand.type);
    });
  }
}

/// The points of the sweep, less those whose operands do not go together.
std::vector<Workload> sweep_points(const Runtime& runtime, const BenchRequest& request) {
  const Function function = runtime.jit(request.invocation.expression);
  blaming_usage("--out", [&] { return operand_places(function, request.in_place); });
  std::vector<std::string> sweeps;
  for (const Binding& operand :
       bind_operands(function, request.invocation.operands, "'x=f32[1000,3|16]'")) {
    sweeps.push_back(operand.value);
  }

  std::vector<Workload> points;
  std::vector<Error> refusals;
  for (const std::vector<std::string>& spellings : expand_sweep(sweeps)) {
    Workload point{.expr = request.invocation.expression, .out = request.in_place};
    std::vector<TensorType> types;
    for (const std::string& name : function.operands()) {
      const std::string& spelling = spellings[types.size()];
      types.push_back(
          blaming_usage("operand " + name, [&] { return parse_concrete_type(spelling); }));
      point.operands.push_back({name, types.back()});
      point.name += fmt::format("{}={} ", name, spelling);
    }
    try {
      function.infer(types);
    } catch (const Error& error) {
      refusals.push_back(error);
      continue;
    }
    apply_fills(request.fills, function, point);
    points.push_back(std::move(point));
  }
  if (points.empty()) throw Error(refusals.front());
  if (!refusals.empty()) {
    fmt::print(stderr, "ixjit: left out {} of {} points, the first because of {}\n",
               refusals.size(), refusals.size() + points.size(), refusals.front().what());
  }
  return points;
}

Timing time_point(const Runtime& runtime, ThreadTeam& team, Workload point) {
  choose_valid_fills(runtime, point);
  Call call = make_call(runtime, point);
  call.out = call();  // Every timed call writes where the first one did.
  runtime.synchronize();
  const std::int64_t bytes = bytes_moved(point, call.out);
  Race race(runtime, {[&] { call(); }, make_plain_copy(runtime, team, bytes)});
  race.run();
  return {std::move(point), bytes, race.seconds(0), race.seconds(1)};
}

std::string timings_as_table(const std::vector<Timing>& timings) {
  const std::vector<OperandSpec>& operands = timings.front().workload.operands;
  Table table(1);
  for (const OperandSpec& operand : operands) table[0].push_back(operand.name);
  table[0].insert(table[0].end(), {"time", "GB/s", "of a copy"});
  for (const Timing& timing : timings) {
    std::vector<std::string>& row = table.emplace_back();
    for (const OperandSpec& operand : timing.workload.operands) {
      const std::string fill = spelling_of(operand.fill);
      row.push_back(to_string(operand.type) + (fill.empty() ? "" : " " + fill));
    }
    row.insert(row.end(),
               {spell_seconds(timing.seconds), fmt::format("{:.2f}", timing.gb_per_second()),
                fmt::format("{:.0f}%", 100 * timing.share_of_copy())});
  }
  return aligned(table, operands.size());
}

std::string timings_as_csv(const std::vector<Timing>& timings) {
  Table table(1);
  for (const OperandSpec& operand : timings.front().workload.operands) {
    table[0].push_back(operand.name);
  }
  table[0].insert(table[0].end(), {"bytes", "seconds", "gb_per_second", "share_of_copy"});
  for (const Timing& timing : timings) {
    std::vector<std::string>& row = table.emplace_back();
    for (const OperandSpec& operand : timing.workload.operands) {
      row.push_back(to_string(operand.type));
    }
    row.push_back(std::to_string(timing.bytes));
    for (const double figure : {timing.seconds, timing.gb_per_second(), timing.share_of_copy()}) {
      row.push_back(fmt::format("{:.6g}", figure));
    }
  }
  return as_csv(table);
}

std::string timings_as_json(const std::vector<Timing>& timings) {
  using Object = nlohmann::ordered_json;
  Object points = Object::array();
  for (const Timing& timing : timings) {
    Object operands = Object::object();
    for (const OperandSpec& operand : timing.workload.operands) {
      Object& entry = operands[operand.name];
      entry["type"] = to_string(operand.type);
      if (operand.fill.kind != Fill::Kind::any) entry["fill"] = spelling_of(operand.fill);
    }
    points.push_back({{"expr", timing.workload.expr},
                      {"operands", operands},
                      {"bytes", timing.bytes},
                      {"seconds", timing.seconds},
                      {"gb_per_second", timing.gb_per_second()},
                      {"share_of_copy", timing.share_of_copy()}});
  }
  return points.dump(2, ' ', false, Object::error_handler_t::replace) + '\n';
}

}  // namespace

void bench_command(const BenchRequest& request) {
  const Runtime runtime(request.invocation.runtime);
  const std::vector<Workload> points = sweep_points(runtime, request);
  ThreadTeam team(runtime.options().threads.value_or(1));
  Progress progress(points.size());
  std::vector<Timing> timings;
  for (const Workload& point : points) {
    progress.next(point.name);
    timings.push_back(time_point(runtime, team, point));
  }
  progress.clear();

  using Format = BenchRequest::Format;
  fmt::print("{}", request.format == Format::json  ? timings_as_json(timings)
                   : request.format == Format::csv ? timings_as_csv(timings)
                                                   : timings_as_table(timings));
}

}  // namespace ixjit::tools
