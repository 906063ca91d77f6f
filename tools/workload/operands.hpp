#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/runtime.hpp>
#include <string>
#include <vector>

#include "tools/workload/workload.hpp"

namespace ixjit::tools {

/// For each operand of `function`, in order, its place among `given`. It refuses a name that is
/// missing, repeated or not in the expression.
std::vector<std::size_t> match_operands(const Function& function,
                                        const std::vector<std::string>& given);

/// A workload's operands, in the order in which `function` takes them.
std::vector<OperandSpec> operands_in_order(const Function& function, const Workload& workload);

/// The place among the operands of `function` of each of `wanted`.
std::vector<std::size_t> operand_places(const Function& function,
                                        const std::vector<std::string>& wanted);

/// Compiles a workload from its types alone.
Plan make_plan(const Runtime& runtime, const Workload& workload);

/// Puts its kernels in the cache, also where a mask leaves it without a Plan.
void precompile_workload(const Runtime& runtime, const Workload& workload);

/// A workload with data, ready to run.
struct Call {
  Function function;
  std::vector<Tensor> inputs;
  std::vector<Tensor> out;  ///< the inputs that it writes in place, if any

  std::vector<Tensor> operator()() const { return function(inputs, out); }
};

/// Makes a workload's operands on the runtime's device: the same data each time.
Call make_call(const Runtime& runtime, const Workload& workload);

/// The bytes of a type's elements, whatever its strides.
std::int64_t bytes_of(const TensorType& type);

}  // namespace ixjit::tools
