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

OperandSpec operand_from(const std::string& name, const Json& object) {
  check_keys(object, "operand " + name, {"type", "fill"});
  try {
    OperandSpec operand{name, parse_concrete_type(string_at(object, "type"))};
    if (has(object, "fill")) operand.fill = parse_fill(string_at(object, "fill"), operand.type);
    return operand;
  } catch (const Error& error) {
    refuse("operand {}: {}", name, error.what());
  }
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
  check_keys(object, "a workload", {"name", "expr", "operands", "out"});
  Workload workload{.expr = string_at(object, "expr")};
  workload.name = has(object, "name") ? string_at(object, "name") : workload.expr;
  if (has(object, "operands")) {
    if (!object["operands"].is_object()) refuse("\"operands\" must be an object, by name");
    for (const auto& item : object["operands"].items()) {
      workload.operands.push_back(operand_from(item.key(), item.value()));
    }
  }
  if (has(object, "out")) {
    for (const Json& name : object["out"]) {  // A lone string iterates over itself.
      if (!name.is_string()) refuse("\"out\" must be an operand's name, or a list of them");
      workload.out.push_back(name.get<std::string>());
    }
  }
  return workload;
}

}  // namespace

TensorType parse_concrete_type(std::string_view text) {
  TensorType type = parse_type(text);
  if (std::ranges::find(type.shape, unknown) != type.shape.end()) {
    refuse("'{}' has an unknown extent; write a number", text);
  }
  for (const Dims& numbers : {type.shape, type.strides}) {
    for (const std::int64_t number : numbers) {
      if (!extent_name(number).empty()) refuse("'{}' has a named extent; write a number", text);
    }
  }
  return type;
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
  // Room for a million lines, and an end to an endless stream.
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  InputFile file(path);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const std::size_t count = file.read(block.data(), block.size())) {
    text.append(block.data(), count);
    if (text.size() > most_bytes) refuse("{}: it is too long to be a workload file", path);
  }
  return parse_workloads(text, path);
}

}  // namespace ixjit::tools
