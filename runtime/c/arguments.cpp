#include "runtime/c/arguments.hpp"

#include <functional>
#include <ixjit/internal/settings.hpp>
#include <utility>

#include "base/limits.hpp"
#include "runtime/dlpack/types.hpp"

namespace ixjit::c {
namespace {

/// Far more than any struct will grow to. A larger size is one that was never set.
constexpr std::size_t most_struct_bytes = 4096;

/// Converts each tensor, and says in an error which one it was.
template <class Convert>
auto convert_each(std::span<const DLTensor> tensors, std::string_view what, Convert convert) {
  std::vector<decltype(convert(tensors.front()))> converted;
  converted.reserve(tensors.size());
  try {
    for (const DLTensor& tensor : tensors) {
      if (std::cmp_greater(tensor.ndim, max_rank)) {
        fail(ErrorKind::value, "it has rank {}; the limit is {}", tensor.ndim, max_rank);
      }
      converted.push_back(convert(tensor));
    }
  } catch (const Error& error) {
    fail(error.kind(), "{}[{}]: {}", what, converted.size(), error.what());
  }
  return converted;
}

void run_in_parallel(const ixjit_context& lent, std::int64_t count,
                     const std::function<void(std::int64_t)>& task) {
  auto job = std::cref(task);
  const ixjit_task run = [](void* shared, std::int64_t index) {
    (*static_cast<decltype(job)*>(shared))(index);
  };
  lent.parallel_for(lent.user, count, run, &job);
}

Tensor allocate_result(const ixjit_context& lent, Device device, std::size_t result,
                       TensorType type) {
  if (lent.allocate_result == nullptr) {
    fail(ErrorKind::value,
         "there is no memory for result {}, which is {}; pass the results, or a context with "
         "allocate_result",
         result, to_string(type));
  }
  const auto bytes = static_cast<std::size_t>(element_count(type.shape) * size_of(type.dtype));
  const DLTensor described = dlpack::describe(type, device);
  void* data = lent.allocate_result(lent.user, result, &described, bytes);
  return {data, std::move(type), device};
}

Tensor allocate_workspace(const ixjit_context& lent, std::size_t bytes) {
  void* data = lent.allocate_workspace(lent.user, bytes);
  if (data == nullptr || lent.free_workspace == nullptr) return {data, {}};
  const auto give_back = [&lent](void* memory) { lent.free_workspace(lent.user, memory); };
  return {data, {}, {}, std::shared_ptr<void>(data, give_back)};
}

}  // namespace

void check_list(bool is_null, std::size_t count, std::string_view what) {
  if (count > max_operands) {
    fail(ErrorKind::value, "{} has {} entries; the limit is {}", what, count, max_operands);
  }
  if (is_null && count != 0) {
    fail(ErrorKind::value, "{} is null, but its count is {}", what, count);
  }
}

std::size_t checked_size(const void* sized, std::string_view what) {
  const std::size_t size = *static_cast<const std::size_t*>(sized);
  if (size == 0 || size % alignof(std::size_t) != 0 || size > most_struct_bytes) {
    fail(ErrorKind::value, "{}->size is {}; set it to sizeof *{}", what, size, what);
  }
  return size;
}

void refuse_unknown_fields(const void* sized, std::size_t known_bytes, std::string_view what) {
  const std::span bytes(static_cast<const char*>(sized), checked_size(sized, what));
  if (std::ranges::any_of(bytes.subspan(known_bytes), [](char byte) { return byte != 0; })) {
    fail(ErrorKind::value, "{} sets a field past its first {} bytes, which ixjit {} does not know",
         what, known_bytes, version());
  }
}

std::vector<TensorType> types_of(const DLTensor* tensors, std::size_t count,
                                 std::string_view what) {
  return convert_each(list_of(tensors, count, what), what, dlpack::type_of);
}

std::vector<Tensor> tensors_of(const DLTensor* tensors, std::size_t count, std::string_view what) {
  return convert_each(list_of(tensors, count, what), what, [](const DLTensor& tensor) {
    return Tensor{dlpack::data_of(tensor), dlpack::type_of(tensor),
                  dlpack::device_of(tensor.device)};
  });
}

RuntimeOptions options_of(const ixjit_runtime_options& given) {
  RuntimeOptions options;
  const std::int32_t kind = dlpack::kind_of(given.device);
  if (kind != 0 && kind != kDLCPU && kind != kDLCUDA) {
    fail(ErrorKind::value, "the device has DLPack type {}; it must be kDLCPU or kDLCUDA", kind);
  }
  if (kind == kDLCUDA) options.device = Device::cuda(given.device.device_id);
  if (given.cache_dir != nullptr) options.cache_dir = given.cache_dir;
  if (given.cache_size != nullptr) options.cache_size = parse_size(given.cache_size);
  if (given.cpu != nullptr) options.cpu = given.cpu;
  if (given.threads != 0) options.threads = given.threads;
  if (given.log != 0) options.log = given.log > 0;
  if (given.compile != nullptr) options.compile = given.compile;
  if (given.record != nullptr) options.record = given.record;
  if (given.bundle != nullptr) options.bundle = given.bundle;
  return options;
}

JitOptions options_of(const ixjit_function_options& given) {
  return {.deterministic = given.nondeterministic == 0,
          .name = given.name != nullptr ? given.name : "",
          .integers_first = given.integers_first != 0};
}

PlanOptions options_of(const ixjit_plan_options& given) {
  PlanOptions options{.alignment = given.alignment};
  for (const ixjit_extent_range& range : list_of(given.extents, given.extent_count, "extents")) {
    options.extents.push_back({&required(range.name, "a range's name"), range.least, range.most});
  }
  if (given.result_count == 0 && (given.results != nullptr || given.in_place != nullptr)) {
    fail(ErrorKind::value, "options gives results or in_place, but its result_count is 0");
  }
  if (given.results != nullptr) {
    options.results = types_of(given.results, given.result_count, "results");
  }
  if (given.in_place == nullptr) return options;
  for (const std::int64_t input : list_of(given.in_place, given.result_count, "in_place")) {
    if (input < -1) fail(ErrorKind::value, "in_place holds {}; name an input, or -1", input);
    options.in_place.emplace_back();
    if (input != -1) options.in_place.back() = static_cast<std::size_t>(input);
  }
  return options;
}

Context context_of(const ixjit_context& lent, Device device) {
  if (lent.workspace == nullptr && lent.workspace_bytes != 0) {
    fail(ErrorKind::value, "the context's workspace is null, but has {} bytes",
         lent.workspace_bytes);
  }
  Context context{.stream = lent.stream,
                  .workspace = {static_cast<std::byte*>(lent.workspace), lent.workspace_bytes},
                  .extents = list_of(lent.extents, lent.extent_count, "extents")};
  context.allocate = [&lent, device](std::size_t result, const TensorType& type) {
    return allocate_result(lent, device, result, type);
  };
  if (lent.parallel_for != nullptr) {
    context.parallel_for = [&lent](std::int64_t count, const auto& task) {
      run_in_parallel(lent, count, task);
    };
  }
  if (lent.allocate_workspace != nullptr) {
    context.allocate_workspace = [&lent](std::size_t bytes) {
      return allocate_workspace(lent, bytes);
    };
  }
  return context;
}

}  // namespace ixjit::c
