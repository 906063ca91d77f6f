// The functions of <ixjit/ixjit.h>, each a call of the C++ interface.

#include <algorithm>
#include <ixjit/ixjit.h>
#include <ixjit/runtime.hpp>
#include <string>
#include <utility>
#include <vector>

#include "runtime/c/arguments.hpp"
#include "runtime/c/status.hpp"
#include "runtime/dlpack/types.hpp"

struct ixjit_runtime {
  ixjit::Runtime runtime;
};

struct ixjit_function {
  ixjit_function(ixjit::Function made, ixjit::Device where)
      : function(std::move(made)), device(where) {
    for (const std::string& name : function.operands()) input_names.push_back(name.c_str());
  }

  ixjit::Function function;
  ixjit::Device device;
  std::vector<const char*> input_names;
};

struct ixjit_plan {
  ixjit_plan(ixjit::Plan made, ixjit::Device where)
      : plan(std::move(made)), device(where), result_types(plan.results()) {
    for (auto& type : result_types) {
      // Row-major strides have no numbers if an extent has none.
      const bool has_strides = !type.strides.empty() ||
                               std::ranges::all_of(type.shape, [](auto one) { return one >= 0; });
      results.push_back(ixjit::dlpack::describe(type, device));
      if (!has_strides) results.back().strides = nullptr;
    }
    for (const auto& [name, least, most] : plan.extents()) {
      extents.push_back({name.c_str(), least, most});
    }
  }

  ixjit::Plan plan;
  ixjit::Device device;
  std::vector<ixjit::TensorType> result_types;  ///< what `results` point into
  std::vector<DLTensor> results;
  std::vector<ixjit_extent_range> extents;
};

using namespace ixjit::c;

const char* ixjit_version() { return ixjit::version().data(); }  // a view of a literal

ixjit_status ixjit_runtime_create(const ixjit_runtime_options* options, ixjit_runtime** runtime) {
  return guarded([&] {
    required(runtime, "the place for the runtime") = nullptr;
    *runtime = new ixjit_runtime{ixjit::Runtime(options_of(read_sized(options, "options")))};
  });
}

void ixjit_runtime_destroy(ixjit_runtime* runtime) { delete runtime; }

ixjit_status ixjit_runtime_synchronize(const ixjit_runtime* runtime, void* stream) {
  return guarded([&] { required(runtime, "the runtime").runtime.synchronize(stream); });
}

ixjit_status ixjit_runtime_stats(const ixjit_runtime* runtime, ixjit_stats* stats) {
  return guarded([&] {
    const ixjit::Stats counts = required(runtime, "the runtime").runtime.stats();
    write_sized(stats,
                {.compiles = counts.compiles,
                 .plans = counts.plans,
                 .memory_hits = counts.memory_hits,
                 .disk_hits = counts.disk_hits,
                 .fallbacks = counts.fallbacks},
                "stats");
  });
}

ixjit_status ixjit_function_create(const ixjit_runtime* runtime, const char* text,
                                   const ixjit_function_options* options,
                                   ixjit_function** function) {
  return guarded([&] {
    required(function, "the place for the function") = nullptr;
    const ixjit::Runtime& owner = required(runtime, "the runtime").runtime;
    required(text, "the text");
    *function = new ixjit_function(owner.jit(text, options_of(read_sized(options, "options"))),
                                   owner.device());
  });
}

void ixjit_function_destroy(ixjit_function* function) { delete function; }

ixjit_status ixjit_function_describe(const ixjit_function* function, ixjit_function_info* info) {
  return guarded([&] {
    const std::vector<const char*>& names = required(function, "the function").input_names;
    write_sized(info, {.input_names = names.data(), .input_count = names.size()}, "info");
  });
}

ixjit_status ixjit_function_call(const ixjit_function* function, const DLTensor* inputs,
                                 size_t input_count, const DLTensor* results, size_t result_count,
                                 const ixjit_context* context) {
  return guarded([&] {
    const ixjit_function& handle = required(function, "the function");
    const ixjit_context lent = read_sized(context, "context");
    const std::vector<ixjit::Tensor> operands = tensors_of(inputs, input_count, "inputs");
    const std::vector<ixjit::Tensor> out = tensors_of(results, result_count, "results");
    handle.function(operands, out, context_of(lent, handle.device));
  });
}

ixjit_status ixjit_function_infer(const ixjit_function* function, const DLTensor* inputs,
                                  size_t input_count,
                                  void (*found)(void* user, size_t result, const DLTensor* type),
                                  void* user) {
  return guarded([&] {
    const ixjit_function& handle = required(function, "the function");
    required(found, "the callback");
    std::vector<ixjit::TensorType> types =
        handle.function.infer(types_of(inputs, input_count, "inputs"));
    for (std::size_t result = 0; result < types.size(); ++result) {
      DLTensor type = ixjit::dlpack::describe(types[result], handle.device);
      type.strides = nullptr;  // row-major, which has no numbers if an extent is unknown
      found(user, result, &type);
    }
  });
}

ixjit_status ixjit_named_extent(const char* name, int64_t* extent) {
  return guarded([&] {
    required(extent, "the place for the extent") = ixjit::named_extent(&required(name, "the name"));
  });
}

ixjit_status ixjit_plan_create(const ixjit_function* function, const DLTensor* inputs,
                               size_t input_count, const ixjit_plan_options* options,
                               ixjit_plan** plan) {
  return guarded([&] {
    required(plan, "the place for the plan") = nullptr;
    const ixjit_function& handle = required(function, "the function");
    const std::vector<ixjit::TensorType> types = types_of(inputs, input_count, "inputs");
    *plan = new ixjit_plan(handle.function.plan(types, options_of(read_sized(options, "options"))),
                           handle.device);
  });
}

void ixjit_plan_destroy(ixjit_plan* plan) { delete plan; }

ixjit_status ixjit_plan_describe(const ixjit_plan* plan, ixjit_plan_info* info) {
  return guarded([&] {
    const ixjit_plan& handle = required(plan, "the plan");
    write_sized(info,
                {.results = handle.results.data(),
                 .result_count = handle.results.size(),
                 .workspace_bytes = handle.plan.workspace_bytes(),
                 .kernels = handle.plan.kernels(),
                 .extents = handle.extents.data(),
                 .extent_count = handle.extents.size()},
                "info");
  });
}

ixjit_status ixjit_plan_at(const ixjit_plan* plan, const int64_t* extents, size_t extent_count,
                           void (*found)(void* user, size_t result, const DLTensor* type),
                           void* user, size_t* workspace_bytes) {
  return guarded([&] {
    const ixjit_plan& handle = required(plan, "the plan");
    ixjit::Plan::Operands operands = handle.plan.at(list_of(extents, extent_count, "extents"));
    if (workspace_bytes != nullptr) *workspace_bytes = operands.workspace_bytes;
    for (std::size_t result = 0; found != nullptr && result < operands.results.size(); ++result) {
      const DLTensor type = ixjit::dlpack::describe(operands.results[result], handle.device);
      found(user, result, &type);
    }
  });
}

ixjit_status ixjit_plan_run(const ixjit_plan* plan, const void* const* inputs, size_t input_count,
                            void* const* results, size_t result_count,
                            const ixjit_context* context) {
  return guarded([&] {
    const ixjit_plan& handle = required(plan, "the plan");
    const ixjit_context lent = read_sized(context, "context");
    handle.plan.run(list_of(inputs, input_count, "inputs"),
                    list_of(results, result_count, "results"), context_of(lent, handle.device));
  });
}
