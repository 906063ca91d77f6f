#include "tools/bench/points.hpp"

#include <algorithm>
#include <charconv>
#include <fmt/core.h>
#include <ixjit/internal/table.hpp>
#include <map>

#include "tools/bench/sweep.hpp"
#include "tools/files/tensor_files.hpp"
#include "tools/workload/function.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

using Values = std::map<std::string, std::string>;

/// Something that a sweep chooses, even if it has only one choice.
struct Axis {
  enum class Kind : std::uint8_t { value, type, fill, threads };

  Kind kind;
  std::string name;
  Choices choices;
};

template <class Number>
std::optional<Number> number_in(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

/// What an expression reads for a named value. A word, such as a dtype or a mode, is a string.
Argument constant_in(const std::string& text) {
  if (const auto integer = number_in<std::int64_t>(text)) return *integer;
  if (const auto real = number_in<double>(text)) return *real;
  return text == "True" || text == "False" ? Argument(text == "True") : Argument(text);
}

std::vector<Axis> threads_axis(const BenchRequest& request) {
  if (request.threads.empty()) return {};
  const Choices counts = expand_values(request.threads);
  for (const std::string& count : counts) {
    if (number_in<int>(count).value_or(0) >= 1) continue;
    throw UsageError(fmt::format("--threads: '{}' is not a number of threads", count));
  }
  return {{Axis::Kind::threads, "threads", counts}};
}

class Sweep {
 public:
  Sweep(const Runtime& runtime, const BenchRequest& request)
      : runtime_(runtime),
        request_(request),
        names_(Formula(request.invocation.expression).operands()) {
    std::vector<Binding> given;
    for (const std::string& argument : request.invocation.operands) {
      given.push_back(split_binding(argument, "'x=f32[1000,3|16]'"));
    }
    // Operands come in the expression's order, whatever that of the arguments.
    std::ranges::stable_sort(given, {}, [&](const Binding& each) {
      return each.value.find('[') == std::string::npos
                 ? 0
                 : std::ranges::find(names_, each.name) - names_.begin() + 1;
    });
    for (const Binding& binding : given) add(binding);
    for (const std::string& argument : request.fills) {
      const Binding fill = split_binding(argument, "i=uniform:1000");
      axes_.push_back({Axis::Kind::fill, fill.name, expand_fill(fill.value)});
    }
    for (Axis& axis : threads_axis(request)) axes_.push_back(std::move(axis));
    for (const Axis& axis : axes_) {
      if (axis.kind == Axis::Kind::value) refuse_if_unused(axis.name);
    }
  }

  std::vector<Point> points() const {
    std::vector<Choices> choices;
    for (const Axis& axis : axes_) choices.push_back(axis.choices);
    std::vector<Point> points;
    for (const Choices& chosen : combinations(choices)) points.push_back(point_at(chosen));
    return points;
  }

 private:
  bool is_in_expression(const std::string& name) const {
    return std::ranges::count(names_, name) != 0;
  }

  void add(const Binding& binding) {
    const auto& [name, value] = binding;
    const bool is_given = std::ranges::count(axes_, name, &Axis::name) +
                              std::ranges::count(files_, name, &OperandSpec::name) !=
                          0;
    if (is_given) throw UsageError(fmt::format("operand {} is given twice", name));
    if (const TensorName file(value);
        value == "-" || (file.is_likely() && is_in_expression(name))) {
      const Tensor data = read_tensor(file, runtime_);
      files_.push_back({name, data.type(), {}, data});
    } else if (value.find('[') != std::string::npos) {
      axes_.push_back({Axis::Kind::type, name, expand_type(value)});
    } else {
      axes_.push_back({Axis::Kind::value, name, expand_values(value)});
    }
  }

  void refuse_if_unused(const std::string& name) const {
    const auto has_it = [&](const std::string& text) {
      return with_values(text, {{name, ""}}) != text;
    };
    const auto reads_it = [&](const Axis& axis) {
      return axis.kind != Axis::Kind::value && std::ranges::any_of(axis.choices, has_it);
    };
    if (is_in_expression(name) || std::ranges::any_of(axes_, reads_it)) return;
    throw UsageError(
        fmt::format("neither the expression, a type nor a fill has the name {}", name));
  }

  Point point_at(const Choices& chosen) const {
    Point point{
        {.expr = request_.invocation.expression, .operands = files_, .out = request_.in_place}};
    Values values;
    for (std::size_t at = 0; at < axes_.size(); ++at) {
      if (axes_[at].kind == Axis::Kind::value) values[axes_[at].name] = chosen[at];
    }
    for (std::size_t at = 0; at < axes_.size(); ++at) {
      const Axis& axis = axes_[at];
      const std::string label = axis.kind == Axis::Kind::fill ? "fill of " + axis.name : axis.name;
      point.workload.name += fmt::format("{}={} ", axis.name, chosen[at]);
      if (axis.choices.size() > 1) point.choices.push_back({label, chosen[at]});
      choose(point, axis,
             axis.kind == Axis::Kind::value ? chosen[at] : with_values(chosen[at], values));
    }
    blaming_usage("", [&] {
      const Function function = function_of(runtime_, point.workload);
      point.workload.operands = operands_in_order(function, point.workload);
      return naming("--out", [&] { return operand_places(function, request_.in_place); });
    });
    return point;
  }

  void choose(Point& point, const Axis& axis, const std::string& choice) const {
    Workload& workload = point.workload;
    if (axis.kind == Axis::Kind::value) {
      point.values.push_back({axis.name, choice});
      if (is_in_expression(axis.name)) workload.constants.emplace(axis.name, constant_in(choice));
    } else if (axis.kind == Axis::Kind::type) {
      workload.operands.push_back({axis.name, blaming_usage("operand " + axis.name, [&] {
                                     return parse_concrete_type(choice);
                                   })});
    } else if (axis.kind == Axis::Kind::fill) {
      const auto operand = std::ranges::find(workload.operands, axis.name, &OperandSpec::name);
      if (operand == workload.operands.end() || operand->data) {
        throw UsageError(fmt::format("--fill: there is no operand {} that is made up", axis.name));
      }
      operand->fill = blaming_usage("--fill", [&] { return parse_fill(choice, operand->type); });
    } else {
      point.threads = number_in<int>(choice);
    }
  }

  const Runtime& runtime_;
  const BenchRequest& request_;
  std::vector<std::string> names_;
  std::vector<Axis> axes_;
  std::vector<OperandSpec> files_;
};

std::vector<Point> points_in_file(const Runtime& runtime, const BenchRequest& request) {
  const std::string& path = request.invocation.expression;
  if (!request.invocation.operands.empty() || !request.fills.empty() || !request.in_place.empty()) {
    throw UsageError("a workload file has its own operands, fills and outputs");
  }
  const std::vector<Axis> threads = threads_axis(request);
  std::vector<Point> points;
  for (Workload& workload : read_workloads(path)) {
    if (workload.name.find(request.match) == std::string::npos) continue;
    workload.operands = naming(fmt::format("{}:{}", path, workload.line), [&] {
      return operands_in_order(function_of(runtime, workload), workload);
    });
    for (const std::string& count : threads.empty() ? Choices{""} : threads.front().choices) {
      points.push_back({workload, {}, number_in<int>(count), {{"workload", workload.name}}});
      if (!threads.empty()) points.back().choices.push_back({"threads", count});
    }
  }
  if (points.empty())
    refuse("{}: it has no workload whose name contains '{}'", path, request.match);
  return points;
}

}  // namespace

bool is_workload_file(const BenchRequest& request) {
  const std::string& text = request.invocation.expression;
  const std::string ending = ending_of(text);
  return ending == ".jsonl" || ending == ".json" ||
         (request.invocation.operands.empty() && TensorName(text).is_likely());
}

std::vector<Point> points_of(const Runtime& runtime, const BenchRequest& request) {
  std::vector<Point> points = is_workload_file(request) ? points_in_file(runtime, request)
                                                        : Sweep(runtime, request).points();
  std::vector<Error> refusals;
  std::erase_if(points, [&](const Point& point) {
    try {
      std::vector<TensorType> types;
      for (const OperandSpec& operand : point.workload.operands) {
        refuse_names(operand.type);
        types.push_back(operand.type);
      }
      function_of(runtime, point.workload).infer(types);
      return false;
    } catch (const Error& error) {
      refusals.push_back(error);
      return true;
    }
  });
  if (points.empty()) throw Error(refusals.front());
  if (!refusals.empty()) {
    fmt::print(stderr, "ixjit: left out {} of {} points, the first because of {}\n",
               refusals.size(), refusals.size() + points.size(), refusals.front().what());
  }
  return points;
}

}  // namespace ixjit::tools
