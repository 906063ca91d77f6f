#include "tools/workload/workload.hpp"

#include <doctest/doctest.h>
#include <ixjit/error.hpp>

namespace ixjit::tools {
namespace {

const std::string lookup_line = R"({"expr": "x[i]", "operands": {"x": {"type": "f32[9,2]"},)"
                                R"( "i": {"type": "i64[4]", "fill": "unique:9"}}, "out": "x"})";

TEST_CASE("a workload file may have a BOM, any line ends and blank lines") {
  const std::string text =
      "\xef\xbb\xbf" + lookup_line + "\r\n\r\n \t\n" + lookup_line + "\r" + lookup_line;
  const std::vector<Workload> workloads = parse_workloads(text, "w.jsonl");
  REQUIRE(workloads.size() == 3);
  CHECK(workloads[0].line == 1);
  CHECK(workloads[1].line == 4);
  CHECK(workloads[2].line == 5);
  CHECK(workloads[2].name == "x[i]");
  CHECK(workloads[2].out == std::vector<std::string>{"x"});
  REQUIRE(workloads[2].operands.size() == 2);
  for (const OperandSpec& operand : workloads[2].operands) {
    CHECK(to_string(operand.type) == (operand.name == "x" ? "f32[9,2]" : "i64[4]"));
    CHECK(spelling_of(operand.fill) == (operand.name == "x" ? "" : "unique:9"));
  }
}

TEST_CASE("a line may give ranges, lists, constants and options") {
  const Workload workload = parse_workloads(
      R"j({"expr": "concat(xs + ys, axis)", "extents": {"n": [0, 9]}, "integers_first": true,)j"
      R"( "deterministic": false, "operands": {"xs": ["i8[n]", {"type": "i8[2]"}],)"
      R"( "ys": {"type": ["i8[m]"], "fill": "uniform:5"}, "axis": {"value": [-1, null]}}})",
      "w.jsonl")[0];
  std::string tensors;
  for (const OperandSpec& operand : workload.operands) {
    tensors += operand.name + '=' + to_string(operand.type) + spelling_of(operand.fill) + ' ';
  }
  CHECK(tensors == "xs[0]=i8[n] xs[1]=i8[2] ys[0]=i8[m]uniform:5 ");
  CHECK(workload.lists == std::map<std::string, std::size_t>{{"xs", 2}, {"ys", 1}});
  CHECK(workload.constants.at("axis").items().at(1).kind() == Argument::Kind::none);
  REQUIRE(workload.extents.size() == 1);
  CHECK(workload.extents[0].least == 0);
  CHECK(workload.extents[0].most == 9);
  CHECK(workload.options.integers_first);
  CHECK(!workload.options.deterministic);
}

TEST_CASE("a bad line of a workload file is reported with its number and cause") {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"expr": "x",})", "column 14"},
      {R"({"expr": 1e999})", "not one JSON object"},
      {std::string(100000, '['), "not one JSON object"},
      {"[1]", "must be a JSON object, not array"},
      {"{}", "\"expr\" is missing"},
      {R"({"expr": 3})", "\"expr\" must be a string"},
      {R"({"expr": "x", "outs": "x"})", "unknown key \"outs\""},
      {R"({"expr": "x", "out": 0})", "\"out\" must be"},
      {R"({"expr": "x", "operands": []})", "\"operands\" must be an object"},
      {R"({"expr": "x", "operands": {"x": "f32[2]"}})", "operand x must be a JSON object"},
      {R"({"expr": "x", "operands": {"x": {"type": "f32[?]"}}})", "operand x: 'f32[?]'"},
      {R"({"expr": "x", "operands": {"x": {"type": "i8[2]", "fill": "uniform"}}})", "not a fill"},
      {R"({"expr": "x", "operands": {"x": ["f32[2]", 3]}})", "operand x[1] must be a JSON object"},
      {R"({"expr": "x", "operands": {"x": [{"value": 3}]}})", "stands alone"},
      {R"({"expr": "x", "operands": {"x": {"value": {}}}})", "\"value\" must be"},
      {R"({"expr": "x", "extents": [1, 2]})", "\"extents\" must be an object"},
      {R"({"expr": "x", "extents": {"b": [1, 2.5]}})", "the range of b must be two integers"},
      {R"({"expr": "x", "deterministic": 0})", "must be true or false"},
  };
  for (const auto& [line, cause] : cases) {
    std::string text = lookup_line + "\n\n";
    text += line;
    std::string message;
    try {
      parse_workloads(text, "w.jsonl");
    } catch (const Error& error) {
      message = error.what();
    }
    CAPTURE(message);
    CHECK(message.starts_with("w.jsonl, line 3: "));
    CHECK(message.find(cause) != std::string::npos);
  }
}

}  // namespace
}  // namespace ixjit::tools
