#include "bench/report.hpp"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>
#include <span>

#include "tools/workload/race.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::bench {
namespace {

using tools::spell_seconds;

std::string family_of(const Standing& standing) {
  return standing.name.substr(0, standing.name.rfind('/'));
}

std::string percent(double ratio) { return fmt::format("{:.0f}%", 100 * ratio); }
std::string times(double ratio) { return fmt::format("{:.2f}x", ratio); }

tools::Table workload_table(const std::vector<Standing>& standings) {
  tools::Table table{{"workload", "time", "GB/s", "of a copy", "vs general", "compile"}};
  for (const Standing& standing : standings) {
    table.push_back(
        {standing.name, spell_seconds(standing.ours),
         fmt::format("{:.1f}", static_cast<double>(standing.bytes) / standing.ours / 1e9),
         percent(standing.copy / standing.ours), times(standing.general / standing.ours),
         spell_seconds(standing.compile)});
  }
  return table;
}

std::vector<std::string> family_row(const std::string& label, std::span<const Standing> members) {
  const double weight = 1 / static_cast<double>(members.size());
  double of_copy = 1;
  double versus_general = 1;
  double least = HUGE_VAL;
  std::vector<double> compiles;
  for (const Standing& member : members) {
    of_copy *= std::pow(member.copy / member.ours, weight);
    versus_general *= std::pow(member.general / member.ours, weight);
    least = std::min(least, member.general / member.ours);
    compiles.push_back(member.compile);
  }
  return {
      label,        std::to_string(members.size()),        percent(of_copy), times(versus_general),
      times(least), spell_seconds(tools::median(compiles))};
}

tools::Table family_table(const std::vector<Standing>& standings) {
  tools::Table table{
      {"geometric mean", "cases", "of a copy", "vs general", "least", "median compile"}};
  for (auto first = standings.begin(); first != standings.end();) {
    const std::string family = family_of(*first);
    const auto last = std::find_if(
        first, standings.end(), [&](const Standing& other) { return family_of(other) != family; });
    table.push_back(family_row(family, {first, last}));
    first = last;
  }
  if (table.size() > 2) table.push_back(family_row("all", standings));
  return table;
}

tools::Table call_table(const std::vector<CallCost>& calls) {
  tools::Table table{{"warm call", "Function", "with out", "Plan::run"}};
  for (const CallCost& call : calls) {
    table.push_back({call.name, spell_seconds(call.allocating), spell_seconds(call.into_out),
                     spell_seconds(call.plan)});
  }
  return table;
}

}  // namespace

std::string summarise(const Report& report) {
  std::string text;
  for (const tools::Table& table : {workload_table(report.standings),
                                    family_table(report.standings), call_table(report.calls)}) {
    if (table.size() > 1) text += '\n' + tools::aligned(table, 1);
  }
  if (!report.failures.empty()) text += '\n';
  for (const std::string& failure : report.failures) text += "FAILED " + failure + '\n';
  return text;
}

}  // namespace ixjit::bench
