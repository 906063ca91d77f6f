// Every line of tests/cases.jsonl.

#include <doctest/doctest.h>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "tests/support/judge.hpp"
#include "tests/support/target.hpp"

namespace support {
namespace {

using Json = nlohmann::ordered_json;

/// An array without `data` holds 1, 2, 3 and so on.
Array read_array(const Json& json) {
  const ixjit::TensorType type = ixjit::parse_type(json.at("type").get<std::string>());
  Array array(type.dtype, Shape(type.shape.begin(), type.shape.end()));
  for (Int k = 0; k < array.size(); ++k) {
    const Json element = json.contains("data") ? json.at("data").at(k) : Json(k + 1);
    if (element.is_boolean()) {
      array.set_integer(k, element.get<bool>() ? 1 : 0);
    } else if (element.is_number_unsigned()) {
      array.set_integer(k, element.get<std::uint64_t>());
    } else if (element.is_number_integer()) {
      array.set_integer(k, element.get<Int>());
    } else {
      array.set(
          k, {element.is_string() ? std::stod(element.get<std::string>()) : element.get<double>()});
    }
  }
  return array;
}

Trial read_trial(const Json& json) {
  static const std::map<std::string, ixjit::ErrorKind> kinds{{"index", ixjit::ErrorKind::index},
                                                             {"value", ixjit::ErrorKind::value},
                                                             {"type", ixjit::ErrorKind::type}};
  Trial trial{.expression = json.at("expr"), .match = Match::any_nan};
  for (const auto& operand : json.at("operands").items()) {
    trial.operands.push_back({operand.key(), read_array(operand.value())});
  }
  if (json.contains("error")) trial.refusal = Refusal{kinds.at(json.at("error"))};
  for (const Json& result : json.value("expect", Json::array())) {
    if (!result.is_null()) trial.expected.push_back(read_array(result));
  }
  return trial;
}

/// Whether the case is one of those whose shapes come from a mask or a setting in a tensor.
bool has_no_plan(const std::string& name) {
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  return name == "segment/unpad" || name == "segment/take" || name == "ragged/repeat" ||
         has("in_tensor") || (has("mask") && !has("compact"));
}

}  // namespace

TEST_CASE("every case of cases.jsonl") {
  std::ifstream file(IXJIT_SOURCE_DIR "/tests/cases.jsonl");
  REQUIRE(file.is_open());
  const ixjit::Runtime& runtime = targets()[0].runtime;
  Random random(1);
  for (std::string line; std::getline(file, line);) {
    const Json json = Json::parse(line);
    const std::string name = json.at("name");
    Trial trial = read_trial(json);
    trial.reads_data = has_no_plan(name);
    INFO(name, ": ", trial.expression);
    CHECK_VERDICT(judge(runtime, trial, arrange_plainly(trial)));
    if (trial.refusal) continue;
    CHECK_VERDICT(judge_inference(runtime, trial, random));
    const Arrangement arrangement = arrange_randomly(trial, random);
    INFO(describe(trial, arrangement));
    CHECK_VERDICT(judge(runtime, trial, arrangement, trial.reads_data ? Route::call : Route::plan));
  }
}

}  // namespace support
