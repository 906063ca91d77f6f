#include "tools/bench/report.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "tools/files/json_depth.hpp"
#include "tools/workload/race.hpp"
#include "tools/workload/refuse.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::tools {
namespace {

using Record = nlohmann::ordered_json;

/// The columns that tell the rows apart. A fill stands beside its type, or in CSV if it is swept.
std::vector<Binding> labels_of(const Point& point, bool by_name, bool with_fills) {
  std::vector<Binding> labels = point.values;
  if (by_name) labels.push_back({"workload", point.workload.name});
  for (const OperandSpec& operand :
       by_name ? std::vector<OperandSpec>() : point.workload.operands) {
    const std::string fill = spelling_of(operand.fill);
    labels.push_back({operand.name, to_string(operand.type)});
    if (with_fills && !fill.empty()) labels.back().value += ' ' + fill;
    const bool is_swept =
        std::ranges::count(point.choices, "fill of " + operand.name, &Binding::name) != 0;
    if (!with_fills && is_swept) labels.push_back({operand.name + "_fill", fill});
  }
  if (point.threads) labels.push_back({"threads", std::to_string(*point.threads)});
  return labels;
}

/// `cells_of` gives each cell of a row with its heading.
template <class Cells>
Table table_of(const std::vector<Point>& points, const Cells& cells_of) {
  Table table(1);
  for (const Binding& cell : cells_of(points.front())) table[0].push_back(cell.name);
  for (const Point& point : points) {
    table.emplace_back();
    for (const Binding& cell : cells_of(point)) table.back().push_back(cell.value);
  }
  return table;
}

bool has_baseline(const std::vector<Point>& points) {
  return std::ranges::any_of(points,
                             [](const Point& point) { return point.baseline_seconds.has_value(); });
}

Record identity_of(const Point& point) {
  Record record{{"expr", point.workload.expr}, {"operands", Record::object()}};
  for (const OperandSpec& operand : point.workload.operands) {
    Record& entry = record["operands"][operand.name];
    entry["type"] = to_string(operand.type);
    if (operand.fill.kind != Fill::Kind::any) entry["fill"] = spelling_of(operand.fill);
  }
  for (const auto& [name, text] : point.values) {
    const Record number = Record::parse(text, nullptr, /*allow_exceptions=*/false);
    record["values"][name] = number.is_number() ? number : Record(text);
  }
  if (point.workload.line != 0) record["name"] = point.workload.name;
  if (!point.workload.out.empty()) record["out"] = point.workload.out;
  if (point.threads) record["threads"] = *point.threads;
  return record;
}

/// What CSV and JSON tell of a point.
Record figures_of(const Point& point) {
  return {{"bytes", point.survey.bytes},
          {"seconds", point.seconds},
          {"gb_per_second", point.gb_per_second()},
          {"share_of_copy", point.share_of_copy()},
          {"compile_seconds", point.survey.compile_seconds},
          {"schedule", point.survey.schedule}};
}

std::string text_of(const Record& record, int indent) {
  return record.dump(indent, ' ', false, Record::error_handler_t::replace);
}

/// With its keys in one order.
std::string key_of(const Record& record) {
  nlohmann::json key;
  for (const char* field : {"expr", "operands", "values", "name", "out", "threads"}) {
    if (record.contains(field)) key[field] = nlohmann::json::parse(text_of(record[field], -1));
  }
  return key.dump();
}

}  // namespace

std::string points_as_table(const std::vector<Point>& points, bool by_name) {
  const bool is_compared = has_baseline(points);
  const Table numbers = table_of(points, [&](const Point& point) {
    std::vector<Binding> cells = labels_of(point, by_name, /*with_fills=*/true);
    cells.push_back({"time", spell_seconds(point.seconds)});
    cells.push_back({"GB/s", fmt::format("{:.2f}", point.gb_per_second())});
    cells.push_back({"of a copy", fmt::format("{:.0f}%", 100 * point.share_of_copy())});
    const std::optional<double> before = point.baseline_seconds;
    if (is_compared)
      cells.push_back({"of the baseline",
                       before ? fmt::format("{:.0f}%", 100 * *before / point.seconds) : "new"});
    cells.push_back({"compile", spell_seconds(point.survey.compile_seconds)});
    return cells;
  });
  // The schedule is text, and may be long, so it comes last.
  const std::string lines = aligned(numbers, labels_of(points.front(), by_name, true).size());
  std::string text;
  for (std::size_t row = 0, start = 0; row <= points.size(); ++row) {
    const std::size_t end = lines.find('\n', start);
    text += fmt::format("{}  {}\n", lines.substr(start, end - start),
                        row == 0 ? "schedule" : points[row - 1].survey.schedule);
    start = end + 1;
  }
  return text;
}

std::string points_as_csv(const std::vector<Point>& points, bool by_name) {
  const auto figure = [](double value) { return fmt::format("{:.6g}", value); };
  const bool is_compared = has_baseline(points);
  return as_csv(table_of(points, [&](const Point& point) {
    std::vector<Binding> cells = labels_of(point, by_name, /*with_fills=*/false);
    const Record figures = figures_of(point);
    for (const auto& [name, value] : figures.items()) {
      if (value.is_string()) {
        cells.push_back({name, value});
      } else {
        cells.push_back({name, value.is_number_float() ? figure(value) : value.dump()});
      }
    }
    const std::optional<double> before = point.baseline_seconds;
    if (is_compared)
      cells.push_back({"share_of_baseline", before ? figure(*before / point.seconds) : ""});
    return cells;
  }));
}

std::string points_as_json(const std::vector<Point>& points) {
  Record records = Record::array();
  for (const Point& point : points) {
    Record& record = records.emplace_back(identity_of(point));
    record.update(figures_of(point));
    if (point.baseline_seconds)
      record["share_of_baseline"] = *point.baseline_seconds / point.seconds;
  }
  return text_of(records, 2) + '\n';
}

Baseline::Baseline(const std::string& path) {
  const std::string text = read_workload_text(path);
  const auto refuse_it = [&] { refuse("{}: it is not what `ixjit bench --json` prints", path); };
  if (depth_of_json(text) > 4) refuse_it();
  const Record records = Record::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!records.is_array()) refuse_it();
  for (const Record& record : records) {
    if (!record.contains("seconds") || !record["seconds"].is_number() || record["seconds"] <= 0)
      refuse_it();
    seconds_[key_of(record)] = record["seconds"];
  }
}

std::optional<double> Baseline::seconds_of(const Point& point) const {
  const auto found = seconds_.find(key_of(identity_of(point)));
  return found == seconds_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace ixjit::tools
