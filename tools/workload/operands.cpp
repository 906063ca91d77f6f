#include "tools/workload/operands.hpp"

#include <algorithm>
#include <ixjit/internal/calls.hpp>
#include <unordered_map>
#include <utility>

#include "tools/workload/function.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

[[noreturn]] void refuse_stranger(const Function& function, const std::string& name) {
  std::string names;
  for (const std::string& operand : function.operands()) {
    names += (names.empty() ? "" : ", ") + operand;
  }
  refuse("the expression has no operand {}; it takes {}", name, names.empty() ? "none" : names);
}

std::pair<std::vector<TensorType>, PlanOptions> terms_of(const Function& function,
                                                         const Workload& workload) {
  std::vector<TensorType> types;
  for (const OperandSpec& operand : operands_in_order(function, workload)) {
    types.push_back(operand.type);
  }
  PlanOptions options{.extents = workload.extents};
  for (const std::string& name : workload.out) {
    options.in_place.emplace_back();
    if (!name.empty()) options.in_place.back() = operand_places(function, {name}).front();
  }
  return {types, options};
}

}  // namespace

std::vector<std::size_t> match_operands(const Function& function,
                                        const std::vector<std::string>& given) {
  std::unordered_map<std::string_view, std::size_t> unmatched;
  for (std::size_t place = 0; place < given.size(); ++place) {
    if (!unmatched.emplace(given[place], place).second) {
      refuse("operand {} is given twice", given[place]);
    }
  }
  std::vector<std::size_t> places;
  for (const std::string& name : function.operands()) {
    const auto found = unmatched.extract(name);
    if (!found) refuse("operand {} is missing", name);
    places.push_back(found.mapped());
  }
  for (const std::string& name : given) {
    if (unmatched.contains(name)) refuse_stranger(function, name);
  }
  return places;
}

std::vector<OperandSpec> operands_in_order(const Function& function, const Workload& workload) {
  std::vector<std::string> names;
  for (const OperandSpec& operand : workload.operands) names.push_back(operand.name);
  std::vector<OperandSpec> ordered;
  for (const std::size_t place : match_operands(function, names)) {
    ordered.push_back(workload.operands[place]);
  }
  return ordered;
}

std::vector<std::size_t> operand_places(const Function& function,
                                        const std::vector<std::string>& wanted) {
  const std::vector<std::string>& names = function.operands();
  std::vector<std::size_t> places;
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse_stranger(function, name);
    places.push_back(found - names.begin());
  }
  return places;
}

Plan make_plan(const Runtime& runtime, const Workload& workload) {
  const Function function = function_of(runtime, workload);
  const auto [types, options] = terms_of(function, workload);
  return function.plan(types, options);
}

void precompile_workload(const Runtime& runtime, const Workload& workload) {
  const Function function = function_of(runtime, workload);
  const auto [types, options] = terms_of(function, workload);
  double true_share = 0.5;
  for (const OperandSpec& operand : workload.operands) {
    if (operand.fill.kind == Fill::Kind::mask) true_share = operand.fill.probability;
  }
  precompile(function, types, options, true_share, {}, workload.skips_invalid);
}

Call make_call(const Runtime& runtime, const Workload& workload) {
  Call call{function_of(runtime, workload)};
  for (const OperandSpec& operand : operands_in_order(call.function, workload)) {
    refuse_names(operand.type);
    const std::uint64_t seed = call.inputs.size();
    call.inputs.push_back(operand.data ? *operand.data
                                       : make_tensor(runtime, operand.type, operand.fill, seed));
  }
  for (const std::size_t place : operand_places(call.function, workload.out)) {
    call.out.push_back(call.inputs[place]);
  }
  return call;
}

std::int64_t bytes_of(const TensorType& type) {
  return element_count(type.shape) * size_of(type.dtype);
}

}  // namespace ixjit::tools
