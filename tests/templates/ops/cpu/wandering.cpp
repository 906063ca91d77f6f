// A plan for sizes that vary computes what a plan for those very sizes does. Those are held against
// the reference in tests/end_to_end/.

#include "tests/templates/wandering.hpp"

#include <algorithm>
#include <doctest/doctest.h>
#include <ixjit/internal/calls.hpp>
#include <ixjit/internal/table.hpp>
#include <ixjit/ixjit.hpp>

#include "base/tensor_type.hpp"
#include "tests/support/target.hpp"

namespace ixjit::testing {
namespace {

template <class T>
void fill_with(const Tensor& tensor, const auto& draw) {
  std::generate_n(static_cast<T*>(tensor.data()), element_count(tensor.shape()), draw);
}

/// Indices are small, so that most are in range. Floats round when they are added.
Tensor random_tensor(const Runtime& runtime, const TensorType& type, std::mt19937& random) {
  const Tensor tensor = runtime.allocate(type);
  const auto small = [&] { return static_cast<int>(random() % 4) - 2; };
  if (type.dtype == DType::f32) {
    fill_with<float>(tensor, [&] { return static_cast<float>(random() % 999) / 77 - 5.1F; });
  }
  if (type.dtype == DType::i64) fill_with<std::int64_t>(tensor, small);
  if (type.dtype == DType::i32) fill_with<std::int32_t>(tensor, [&] { return small() * 9; });
  if (type.dtype == DType::boolean) fill_with<bool>(tensor, [&] { return small() >= 0; });
  return tensor;
}

Function function_of(const Runtime& runtime, const WanderingCase& row,
                     const std::vector<WanderingOperand>& operands) {
  return runtime.jit([formula = Formula(row.text), operands](std::span<const Expr> tensors) {
    std::vector<Argument> arguments;
    std::size_t numbers = 0;
    for (const WanderingOperand& operand : operands) {
      arguments.push_back(operand.dtype ? Argument(tensors[arguments.size() - numbers])
                                        : Argument(operand.number(passed_number(numbers++))));
    }
    return formula.evaluate(arguments);
  });
}

/// The results' types and bytes, or the kind of error.
std::string outcome_of(const Function& function, const std::vector<Tensor>& tensors,
                       const std::vector<std::int64_t>& numbers, bool is_gradient) try {
  std::string text;
  for (const Tensor& result : call_nested(function, tensors, {}, {}, numbers).tensors) {
    text += to_string(result.type());
    const std::int64_t count = element_count(result.shape());
    for (std::int64_t k = 0; is_gradient && k < count; ++k) {
      static_cast<float*>(result.data())[k] += 0.0F;  // a zero may have either sign
    }
    for (std::int64_t k = 0; k < count * size_of(result.dtype()); ++k) {
      text += " " + std::to_string(static_cast<const unsigned char*>(result.data())[k]);
    }
  }
  return text;
} catch (const Error& error) {
  CHECK_MESSAGE(error.kind() != ErrorKind::runtime, std::string(error.what()));
  return "error " + std::to_string(static_cast<int>(error.kind()));
}

void check_wandering(const Runtime& runtime, const WanderingCase& row, int calls) {
  INFO(row.text);
  const bool is_gradient = row.text.find("vjp") != std::string::npos;
  std::mt19937 random(2);
  std::optional<Function> kept;
  for (int call = 0; call < calls; ++call) {
    Letters letters(random);
    const std::vector<WanderingOperand> operands = draw_operands(row, letters);
    std::vector<Tensor> tensors;
    std::vector<std::int64_t> numbers;
    std::string given;
    for (const WanderingOperand& operand : operands) {
      given += to_string(operand.words);
      if (operand.dtype) {
        tensors.push_back(random_tensor(runtime, {*operand.dtype, operand.words}, random));
      } else {
        numbers.push_back(operand.words[0]);
      }
    }
    CAPTURE(given);
    if (!kept) kept = function_of(runtime, row, operands);
    const std::string actual = outcome_of(*kept, tensors, numbers, is_gradient);
    const std::string expected =
        outcome_of(function_of(runtime, row, operands), tensors, numbers, is_gradient);
    CHECK_EQ(actual, expected);
    if (actual != expected) return;
  }
}

TEST_CASE("each operation and gradient gives the same bits when its sizes wander") {
  const Runtime runtime = support::fresh_runtime();
  for (const WanderingCase& row : wandering_cases())
    check_wandering(runtime, row, getenv("CALLS") ? atoi(getenv("CALLS")) : 10);
}

}  // namespace
}  // namespace ixjit::testing
