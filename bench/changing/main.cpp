// What shapes that change cost, from C++.
//
//   build/bin/ixjit_changing_bench calls           a call with new extents beside a warm one
//   build/bin/ixjit_changing_bench kernels [FILE]  kernels for any extents beside baked ones

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fmt/core.h>
#include <functional>
#include <ixjit/ixjit.hpp>
#include <random>

#include "tools/workload/operands.hpp"
#include "tools/workload/race.hpp"
#include "tools/workload/refuse.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::bench {
namespace {

constexpr std::int64_t longest = 48;

/// `length` draws a new number from 1 to `longest`.
struct Loop {
  const char* expression;
  std::function<std::vector<TensorType>(const std::function<std::int64_t()>& length)> types;
};

std::vector<Loop> loops() {
  using Types = std::vector<TensorType>;
  const auto f32 = [](Dims shape) { return TensorType{DType::f32, std::move(shape)}; };
  const auto ids = [](std::int64_t count) { return TensorType{DType::i64, {count}}; };
  return {
      {"take(x, i, 0)", [=](const auto& n) { return Types{f32({99 + n(), 16}), ids(n())}; }},
      {"concat([k, n], 1)",
       [=](const auto& n) {
         const std::int64_t batch = 2 + n() % 4;
         return Types{f32({batch, n(), 8}), f32({batch, 1, 8})};
       }},
      {"x[:, 1:-1:2] * 2", [=](const auto& n) { return Types{f32({n(), 4 + n()})}; }},
      {"x.T", [=](const auto& n) { return Types{f32({n(), n()})}; }},
      {"index_reduce(y, i, x, 0, reduce='add')",
       [=](const auto& n) {
         const std::int64_t updates = n();
         return Types{f32({n(), 16}), ids(updates), f32({updates, 16})};
       }},
      {"concat([a, b, c, d, e, f, g, h, i, j, k, l])",
       [=](const auto& n) {
         Types pieces(12);
         for (TensorType& piece : pieces) piece = f32({n()});
         return pieces;
       }},
  };
}

/// Each set of operands is timed twice: when it follows another, and again at once on a Function
/// that has met nothing else. So both move the same bytes.
std::vector<std::string> compare_calls(const Loop& loop) {
  constexpr int calls = 100'000;
  constexpr int calls_to_learn = 1000;
  constexpr int calls_per_warm_one = 1000;
  std::vector<std::byte> zeros(1 << 16);
  std::mt19937 random(1);
  const auto draw = [&] {
    std::vector<Tensor> inputs;
    for (const TensorType& type :
         loop.types([&] { return 1 + std::int64_t(random() % longest); })) {
      inputs.emplace_back(zeros.data(), type);
    }
    return inputs;
  };

  const Runtime runtime({.cache_size = 0});
  const Function changing = runtime.jit(loop.expression);
  for (int call = 0; call < calls_to_learn; ++call) changing(draw());
  std::vector<double> seconds;
  std::vector<std::pair<std::vector<Tensor>, double>> samples;
  for (int call = 0; call < calls; ++call) {
    const std::vector<Tensor> inputs = draw();
    seconds.push_back(tools::seconds_of([&] { changing(inputs); }));
    if (call % calls_per_warm_one == 0) samples.emplace_back(inputs, seconds.back());
  }

  std::vector<double> ratios;
  for (const auto& [inputs, when_new] : samples) {
    const Function fixed = Runtime({.cache_size = 0}).jit(loop.expression);
    std::vector<double> warm(50);
    for (double& each : warm) each = tools::seconds_of([&, &same = inputs] { fixed(same); });
    ratios.push_back(when_new / tools::median(warm));
  }
  std::ranges::sort(seconds);
  const double median = seconds[calls / 2];
  return {loop.expression,
          std::to_string(runtime.stats().compiles),
          std::to_string(runtime.stats().plans),
          tools::spell_seconds(median),
          fmt::format("{:.2f}", tools::median(ratios)),
          fmt::format("{:.1f}", seconds[calls - calls / 1000] / median)};
}

/// Its time with every extent passed, but those as short as an image's channels, over baked.
double passed_over_baked(const Runtime& runtime, const tools::Workload& workload) {
  constexpr std::int64_t most_channels = 4;
  const Runtime other({.cache_size = 0});
  tools::Call baked = tools::make_call(other, workload);
  if (baked.out.empty()) baked.out = baked();

  PlanOptions options;
  std::vector<TensorType> types;
  std::vector<std::int64_t> extents;
  std::vector<const void*> inputs;
  for (const Tensor& input : baked.inputs) {
    inputs.push_back(input.data());
    for (std::int64_t& extent : types.emplace_back(input.type()).shape) {
      if (extent <= most_channels) continue;
      const std::string name = fmt::format("n{}", extent);
      if (std::ranges::count(extents, extent) == 0) {
        options.extents.push_back({name, extent, extent});
        extents.push_back(extent);
      }
      extent = named_extent(name);
    }
  }
  std::vector<void*> results;
  for (const Tensor& out : baked.out) results.push_back(out.data());
  for (const std::size_t input : tools::operand_places(baked.function, workload.out)) {
    options.in_place.emplace_back(input);
  }
  const Plan plan = runtime.jit(workload.expr).plan(types, options);
  const Context context{.extents = extents};
  tools::Race race(runtime, {[&] { plan.run(inputs, results, context); }, [&] { baked(); }});
  race.run();
  return race.seconds(0) / race.seconds(1);
}

void compare_kernels(const std::string& file) {
  std::vector<double> ratios;
  for (const tools::Workload& workload : tools::read_workloads(file)) {
    if (workload.name.starts_with("small/")) continue;
    try {
      ratios.push_back(passed_over_baked(Runtime({.cache_size = 0}), workload));
      fmt::print("{:28} {:5.2f}\n", workload.name, ratios.back());
    } catch (const Error& error) {
      fmt::print("{:28} has no Plan: {}\n", workload.name, error.what());
    }
  }
  if (ratios.empty()) tools::refuse("{} has no workload with a Plan", file);
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  fmt::print("passed/baked over {} workloads: geometric mean {:.2f}, most {:.2f}\n", ratios.size(),
             std::exp(logarithms / static_cast<double>(ratios.size())), std::ranges::max(ratios));
}

void run_part(const std::vector<std::string>& words) {
  const std::string part = words.empty() ? "" : words[0];
  if (part == "kernels") return compare_kernels(words.size() > 1 ? words[1] : IXJIT_WORKLOADS);
  if (part != "calls") tools::refuse("say which part to run: calls or kernels");
  tools::Table table = {{"loop", "compiles", "plans", "median", "new/warm", "99.9%/median"}};
  for (const Loop& loop : loops()) table.push_back(compare_calls(loop));
  fmt::print("{}", tools::aligned(table, 1));
}

}  // namespace
}  // namespace ixjit::bench

int main(int count, char** arguments) {
  try {
    ixjit::bench::run_part({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ixjit_changing_bench: %s\n", error.what());
    return 1;
  }
}
