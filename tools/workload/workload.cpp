#include "tools/workload/workload.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "tools/workload/input_file.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

using Json = nlohmann::json;

/// A misspelt key would otherwise change a workload without a word.
void check_keys(const Json& object, std::string_view what, List<std::string_view> known) {
  if (!object.is_object()) refuse("{} must be a JSON object, not {}", what, object.type_name());
  for (const auto& item : object.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    std::string listed;
    for (const std::string_view key : known) listed += fmt::format(" \"{}\"", key);
    refuse("{} has the unknown key \"{}\"; it takes{}", what, item.key(), listed);
  }
}

bool has(const Json& object, const char* key) {
  return object.contains(key) && !object[key].is_null();
}

std::string string_at(const Json& object, const char* key) {
  if (!has(object, key)) refuse("\"{}\" is missing", key);
  if (!object[key].is_string()) {
    refuse("\"{}\" must be a string, not {}", key, object[key].type_name());
  }
  return object[key].get<std::string>();
}

bool flag_at(const Json& object, const char* key, bool otherwise) {
  if (!has(object, key)) return otherwise;
  if (!object[key].is_boolean()) refuse("\"{}\" must be true or false", key);
  return object[key].get<bool>();
}

bool is_i64(const Json& value) {
  return value.is_number_unsigned() ? value.get<std::uint64_t>() <= INT64_MAX
                                    : value.is_number_integer();
}

Argument constant_from(const Json& value, int depth = 0) {
  constexpr int deepest = 32;  // the greatest rank
  if (value.is_null()) return None{};
  if (value.is_boolean()) return value.get<bool>();
  if (is_i64(value)) return value.get<std::int64_t>();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  if (value.is_object() || depth == deepest) {
    refuse("\"value\" must be a number, a string, true, false, null, or lists of those");
  }
  std::vector<Argument> items;
  for (const Json& item : value) items.push_back(constant_from(item, depth + 1));
  return Argument::list(std::move(items));
}

OperandSpec tensor_from(const std::string& name, const Json& object) {
  check_keys(object, "operand " + name, {"type", "fill", "value"});
  try {
    if (object.contains("value")) refuse("a \"value\" stands alone, and not in a list");
    OperandSpec operand{name, parse_known_type(string_at(object, "type"))};
    TensorType least = {operand.type.dtype, operand.type.shape};
    std::ranges::replace_if(least.shape, [](std::int64_t extent) { return extent < 0; }, 1);
    if (has(object, "fill")) operand.fill = parse_fill(string_at(object, "fill"), least);
    return operand;
  } catch (const Error& error) {
    refuse("operand {}: {}", name, error.what());
  }
}

void add_operand(const std::string& name, const Json& given, Workload& workload) {
  if (given.is_object() && given.size() == 1 && given.contains("value")) {
    workload.constants.emplace(name, constant_from(given["value"]));
    return;
  }
  const bool lists_types = given.is_object() && given.contains("type") && given["type"].is_array();
  if (!given.is_array() && !lists_types) {
    return workload.operands.push_back(tensor_from(name, given));
  }
  Json typed = Json::object();
  if (lists_types) check_keys(given, "operand " + name, {"type", "fill"});
  if (lists_types && has(given, "fill")) typed["fill"] = string_at(given, "fill");
  std::size_t& length = workload.lists[name];
  for (const Json& item : lists_types ? given["type"] : given) {
    if (item.is_string()) typed["type"] = item;
    workload.operands.push_back(
        tensor_from(name_of_item(name, length++), item.is_string() ? typed : item));
  }
}

std::vector<ExtentRange> extents_from(const Json& object) {
  if (!object.is_object()) refuse("\"extents\" must be an object, such as {{\"b\": [1, 32]}}");
  std::vector<ExtentRange> ranges;
  for (const auto& item : object.items()) {
    const Json& ends = item.value();
    if (!ends.is_array() || ends.size() != 2 || !is_i64(ends[0]) || !is_i64(ends[1])) {
      refuse("the range of {} must be two integers, such as [1, 32]", item.key());
    }
    ranges.push_back({item.key(), ends[0].get<std::int64_t>(), ends[1].get<std::int64_t>()});
  }
  return ranges;
}

Json json_from(std::string_view line) {
  try {
    return Json::parse(line);
  } catch (const Json::exception& error) {
    // What comes before is the library's code for the error, and a line number that is always 1.
    const std::string_view message = error.what();
    const std::size_t column = message.find("column");
    refuse("not one JSON object on a line: {}",
           message.substr(column == std::string_view::npos ? 0 : column));
  }
}

Workload workload_from(const Json& object) {
  check_keys(object, "a workload",
             {"name", "expr", "operands", "out", "extents", "skip_invalid", "integers_first",
              "deterministic"});
  Workload workload{.expr = string_at(object, "expr")};
  workload.name = has(object, "name") ? string_at(object, "name") : workload.expr;
  if (has(object, "operands")) {
    if (!object["operands"].is_object()) refuse("\"operands\" must be an object, by name");
    for (const auto& item : object["operands"].items()) {
      add_operand(item.key(), item.value(), workload);
    }
  }
  if (has(object, "out")) {
    for (const Json& name : object["out"]) {  // A lone string iterates over itself.
      if (!name.is_string() && !name.is_null())
        refuse("\"out\" must be an operand's name, or a list of them");
      workload.out.push_back(name.is_null() ? "" : name.get<std::string>());
    }
  }
  if (has(object, "extents")) workload.extents = extents_from(object["extents"]);
  workload.skips_invalid = flag_at(object, "skip_invalid", false);
  workload.options.integers_first = flag_at(object, "integers_first", false);
  workload.options.deterministic = flag_at(object, "deterministic", true);
  return workload;
}

}  // namespace

std::string name_of_item(std::string_view list, std::size_t item) {
  return fmt::format("{}[{}]", list, item);
}

TensorType parse_known_type(std::string_view text) {
  TensorType type = parse_type(text);
  if (std::ranges::find(type.shape, unknown) != type.shape.end()) {
    refuse("'{}' has an unknown extent; write a number", text);
  }
  return type;
}

TensorType parse_concrete_type(std::string_view text) {
  TensorType type = parse_known_type(text);
  refuse_names(type);
  return type;
}

void refuse_names(const TensorType& type) {
  const auto is_named = [](std::int64_t number) { return !extent_name(number).empty(); };
  if (std::ranges::any_of(type.shape, is_named) || std::ranges::any_of(type.strides, is_named)) {
    refuse("'{}' has a named extent; write a number", to_string(type));
  }
}

std::vector<Workload> parse_workloads(std::string_view text, std::string_view file_name) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    refuse("{}: it is UTF-16; save it as UTF-8", file_name);
  }
  std::vector<Workload> workloads;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    // On any line, since files get joined.
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    try {
      workloads.push_back(workload_from(json_from(line)));
      workloads.back().line = number;
    } catch (const Error& error) {
      refuse("{}, line {}: {}", file_name, number, error.what());
    }
  }
  return workloads;
}

std::vector<Workload> read_workloads(const std::string& path) {
  return parse_workloads(read_workload_text(path), path);
}

std::string read_workload_text(const std::string& path) {
  // Room for a million lines, and an end to an endless stream.
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  InputFile file(path);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const std::size_t count = file.read(block.data(), block.size())) {
    text.append(block.data(), count);
    if (text.size() > most_bytes) refuse("{}: it is too long to be a workload file", path);
  }
  return text;
}

}  // namespace ixjit::tools
