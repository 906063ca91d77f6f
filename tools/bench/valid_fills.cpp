// An index's range is found by running the expression, not by reading it, so that arithmetic such
// as `x[i // 16, i % 16]` needs no rule of its own.

#include "tools/bench/valid_fills.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "tools/workload/function.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

/// The expression, with every index that forgives made to complain instead.
Function strict_function(const Runtime& runtime, const Workload& workload) {
  std::vector<TensorType> types;
  for (const OperandSpec& operand : workload.operands) types.push_back(operand.type);
  Workload strict = workload;
  std::string& text = strict.expr;
  for (const std::string_view mode : {"wrap", "clip", "skip"}) {
    for (std::size_t at = text.find(mode); at != std::string::npos; at = text.find(mode, at + 1)) {
      if (at == 0 || (text[at - 1] != '\'' && text[at - 1] != '"')) continue;
      Workload stricter = strict;
      stricter.expr.replace(at, mode.size(), "raise");
      try {
        function_of(runtime, stricter).infer(types);
        text = stricter.expr;
      } catch (const Error&) {
        continue;  // It was the mode of a pad.
      }
    }
  }
  return function_of(runtime, strict);
}

/// Runs an expression on trial values of its integer operands.
class Prober {
 public:
  /// Each of `unfilled` starts as zeros.
  Prober(const Runtime& runtime, const Workload& workload, const std::vector<std::size_t>& unfilled)
      : runtime_(runtime),
        function_(strict_function(runtime, workload)),
        inputs_(make_call(runtime, workload).inputs) {
    for (const std::size_t place : unfilled) set(place, 0);
  }

  /// Makes every element of an operand `value`, at the cost of one.
  void set(std::size_t place, std::int64_t value) {
    TensorType type = inputs_[place].type();
    type.strides = Dims::filled(type.shape.size(), 0);
    inputs_[place] = make_tensor(runtime_, type, {Fill::Kind::constant, value}, 0);
  }

  /// The results' shapes; none if an index is out of range.
  std::optional<std::vector<Dims>> run() const {
    try {
      std::vector<Dims> shapes;
      for (const Tensor& result : function_(inputs_)) shapes.push_back(result.shape());
      runtime_.synchronize();
      return shapes;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::index) return std::nullopt;
      if (error.kind() != ErrorKind::value) throw;
      refuse("{} (with made-up integers; to give a setting its value, add --fill NAME=constant:N)",
             error.what());
    }
  }

  /// The same with one operand at `value`, which is then zeros again.
  std::optional<std::vector<Dims>> run_with(std::size_t place, std::int64_t value) {
    set(place, value);
    auto shapes = run();
    set(place, 0);
    return shapes;
  }

 private:
  Runtime runtime_;
  Function function_;
  std::vector<Tensor> inputs_;
};

/// The least value that is out of range; none for an operand that is only data.
std::optional<std::int64_t> find_bound(Prober& prober, std::size_t place,
                                       const OperandSpec& operand) {
  // No setting is longer than a shape, or a pair of widths an axis.
  constexpr std::int64_t longest_setting = 64;
  if (element_count(operand.type.shape) <= longest_setting) {
    const auto shapes = prober.run_with(place, 1);
    if (shapes && shapes != prober.run()) {
      refuse("{0} decides a shape; give its value, as in --fill {0}=constant:8", operand.name);
    }
  }
  std::int64_t good = 0;
  std::int64_t bad = greatest_integer(operand.type.dtype);
  // Arithmetic on the greatest value alone may wrap into range.
  if (prober.run_with(place, bad)) {
    bad /= 3;
    if (prober.run_with(place, bad)) return std::nullopt;
  }
  while (bad - good > 1) {
    // Doubling first keeps trial values small, where arithmetic on them does not wrap.
    const std::int64_t trial = good + std::min(good + 1, (bad - good) / 2);
    (prober.run_with(place, trial) ? good : bad) = trial;
  }
  return bad;
}

/// Operands that add up to one index, as in `x[i + j]`, must share its range.
void narrow_until_valid(Prober& prober, Workload& workload,
                        const std::vector<std::size_t>& indices) {
  for (bool can_narrow = true; can_narrow;) {
    for (const std::size_t place : indices) {
      prober.set(place, workload.operands[place].fill.number - 1);
    }
    if (prober.run()) return;
    can_narrow = false;
    for (const std::size_t place : indices) {
      std::int64_t& bound = workload.operands[place].fill.number;
      can_narrow |= bound > 1;
      bound -= bound / 2;
    }
  }
}

}  // namespace

void choose_valid_fills(const Runtime& runtime, Workload& workload) {
  std::vector<std::size_t> unfilled;
  for (std::size_t place = 0; place < workload.operands.size(); ++place) {
    OperandSpec& operand = workload.operands[place];
    if (operand.data || operand.fill.kind != Fill::Kind::any) continue;
    if (operand.type.dtype == DType::boolean) operand.fill = {Fill::Kind::mask, 0, 0.5};
    if (greatest_integer(operand.type.dtype) != 0) unfilled.push_back(place);
  }
  if (unfilled.empty()) return;

  Prober prober(runtime, workload, unfilled);
  // If zero is out of range the fault lies elsewhere, and the timed call will name it.
  if (!prober.run()) return;
  std::vector<std::size_t> indices;
  for (const std::size_t place : unfilled) {
    OperandSpec& operand = workload.operands[place];
    if (const std::optional<std::int64_t> bound = find_bound(prober, place, operand)) {
      operand.fill = {Fill::Kind::uniform, *bound};
      indices.push_back(place);
    }
  }
  narrow_until_valid(prober, workload, indices);

  if (workload.expr.find("unique") == std::string::npos) return;
  for (const std::size_t place : indices) {
    OperandSpec& operand = workload.operands[place];
    const bool is_dense = operand.type == TensorType{operand.type.dtype, operand.type.shape};
    if (is_dense && element_count(operand.type.shape) <= operand.fill.number) {
      operand.fill.kind = Fill::Kind::unique;
    }
  }
}

}  // namespace ixjit::tools
