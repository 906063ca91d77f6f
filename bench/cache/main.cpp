// What the kernel cache costs and saves. It works in a temporary folder of its own.
//
//   build/bin/ixjit_cache_bench shared           shared kernels beside baked ones
//   build/bin/ixjit_cache_bench disk [FILE]      a disk hit beside the compile that it saves
//   build/bin/ixjit_cache_bench memory [COUNT]   memory and mappings over 20,000 distinct kernels

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fmt/core.h>
#include <fstream>
#include <functional>
#include <iterator>
#include <ixjit/internal/cache.hpp>
#include <random>
#include <unistd.h>

#include "tools/workload/operands.hpp"
#include "tools/workload/race.hpp"
#include "tools/workload/refuse.hpp"
#include "tools/workload/table.hpp"

namespace ixjit::bench {
namespace {

using tools::Workload;

/// An expression whose operands change from step to step.
struct Sequence {
  std::string name;
  int steps;
  std::function<Workload(int step)> at;
};

Workload step_of(std::string expr, const std::vector<std::string>& types) {
  Workload workload{.expr = std::move(expr)};
  for (const std::string& type : types) {
    workload.operands.push_back({workload.operands.empty() ? "x" : "y", parse_type(type)});
  }
  return workload;
}

std::vector<Sequence> sequences() {
  using fmt::format;
  const auto image = [](int step) {
    std::mt19937 random(step);
    const auto height = 100 + random() % 700;
    return format("u8[{},{},3]", height, 100 + random() % 700);
  };
  return {
      {"batch, outermost", 1000,
       [](int n) { return step_of("x[:, :, 8:40]", {format("f32[{},16,64]", n)}); }},
      {"batch, moved inward", 1000,
       [](int n) { return step_of("swapaxes(x, 0, 1)", {format("f32[{},16,64]", n)}); }},
      {"KV cache, append", 2000,
       [](int n) {
         return step_of("concat([x, y], 2)", {format("f16[2,4,{},64]", n), "f16[2,4,1,64]"});
       }},
      {"KV cache, slice", 2000,
       [](int n) { return step_of(format("x[:, :, :{}]", n), {"f16[2,4,2048,64]"}); }},
      {"KV cache, transpose", 2000,
       [](int n) { return step_of("swapaxes(x, 2, 3)", {format("f16[2,4,{},64]", n)}); }},
      {"KV cache, innermost", 2000,
       [](int n) {
         return step_of("concat([x, y], 2)", {format("f16[8,64,{}]", n), "f16[8,64,1]"});
       }},
      {"sliding window", 1000,
       [](int n) {
         return step_of(format("x[:, {}:{}]", std::max(n - 512, 0), n), {"f32[256,1000]"});
       }},
      {"images, to planes", 500,
       [=](int n) { return step_of("transpose(x, [2, 0, 1])", {image(n)}); }},
      {"images, crop and mirror", 500,
       [=](int n) { return step_of("x[8:-8, -9:7:-1]", {image(n)}); }},
      {"images, pad", 500,
       [=](int n) { return step_of("pad(x, [[2, 2], [2, 2], [0, 0]])", {image(n)}); }},
  };
}

/// The time of a call that `runtime` plans now, over that of a baked one. Too few to count as hot.
double shared_over_baked(const Runtime& runtime, const Workload& workload) {
  const Runtime fresh({.cache_size = 0});
  tools::Call baked = tools::make_call(fresh, workload);
  baked.out = baked();
  constexpr int rounds = 31;
  constexpr int calls = 8;
  const Function shared = runtime.jit(workload.expr);
  const auto time = [&](const Function& function) {
    function(baked.inputs, baked.out);
    return tools::seconds_of([&] {
      for (int call = 0; call < calls; ++call) function(baked.inputs, baked.out);
    });
  };
  std::vector<double> ratios;
  for (int round = 0; round < rounds; ++round) {
    ratios.push_back(time(shared) / time(baked.function));
  }
  return tools::median(ratios);
}

void compare_shared_kernels() {
  tools::Table table = {
      {"sequence", "steps", "compiles", "shared/baked at 5%", "at 30%", "at 100%"}};
  for (const Sequence& sequence : sequences()) {
    const Runtime runtime({.cache_size = 0});
    std::vector<std::byte> zeros(16 << 20);
    for (int step = 1; step <= sequence.steps; ++step) {
      const Workload workload = sequence.at(step);
      std::vector<Tensor> inputs;
      for (const auto& operand : workload.operands) inputs.emplace_back(zeros.data(), operand.type);
      runtime.jit(workload.expr)(inputs);
    }
    table.push_back(
        {sequence.name, std::to_string(sequence.steps), std::to_string(runtime.stats().compiles)});
    for (const int percent : {5, 30, 100}) {
      const Workload workload = sequence.at(sequence.steps * percent / 100);
      table.back().push_back(fmt::format("{:.2f}", shared_over_baked(runtime, workload)));
    }
  }
  fmt::print("{}", tools::aligned(table, 1));
}

void compare_disk_hits(const std::string& folder, const std::string& workloads) {
  const RuntimeOptions options{.cache_dir = folder, .cache_size = 1 << 30};
  std::vector<double> compiles;
  std::vector<double> hits;
  std::vector<double> ratios;
  for (const Workload& workload : tools::read_workloads(workloads)) {
    const auto first_plan = [&](std::uint64_t Stats::* counted) {
      const Runtime runtime(options);
      runtime.jit("x.T").plan({{DType::c128, {3, 5}}});  // LLVM is started once, not by a kernel
      const Stats before = runtime.stats();
      const double seconds =
          tools::seconds_of([&] { tools::precompile_workload(runtime, workload); });
      if (runtime.stats().*counted == before.*counted) tools::refuse("{} missed", workload.name);
      return seconds;
    };
    Cache(options).clear();
    compiles.push_back(first_plan(&Stats::compiles));
    const auto hit = [&] { return first_plan(&Stats::disk_hits); };
    hits.push_back(tools::median({hit(), hit(), hit()}));
    ratios.push_back(compiles.back() / hits.back());
  }
  fmt::print("From text to loaded code, medians over {} workloads: compile {}, disk hit {}\n",
             hits.size(), tools::spell_seconds(tools::median(compiles)),
             tools::spell_seconds(tools::median(hits)));
  fmt::print("compile/hit: median {:.1f}, least {:.1f}\n", tools::median(ratios),
             std::ranges::min(ratios));
}

std::string resident_mebibytes() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return fmt::format("{:.1f}", static_cast<double>(pages * sysconf(_SC_PAGESIZE)) / (1 << 20));
}

std::string mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::to_string(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'));
}

void watch_memory(std::int64_t kernels) {
  const Runtime runtime({.cache_size = 0});
  const Function column = runtime.jit("x[:, 0]");
  const auto plan_for = [&](std::int64_t width) { return column.plan({{DType::i32, {2, width}}}); };
  const Plan kept = plan_for(2);
  tools::Table table = {{"kernels", "resident MiB", "mappings"}};
  for (std::int64_t made = 1; made <= kernels; ++made) {
    plan_for(100 + made);
    if (made % std::max<std::int64_t>(kernels / 10, 1) != 0) continue;
    table.push_back(
        {std::to_string(runtime.stats().compiles - 1), resident_mebibytes(), mappings()});
  }
  const std::vector<std::int32_t> x{1, 2, 3, 4};
  std::vector<std::int32_t> y(2);
  kept.run({x.data()}, {y.data()});
  if (y != std::vector{1, 3}) tools::refuse("the plan that was kept gave a wrong result");
  fmt::print("{}The plan from before them all still runs.\n", tools::aligned(table, 0));
}

void run_part(const std::vector<std::string>& words) {
  const std::string part = words.empty() ? "" : words[0];
  if (part == "shared") return compare_shared_kernels();
  if (part == "memory") return watch_memory(words.size() > 1 ? std::stoll(words[1]) : 20000);
  if (part != "disk") tools::refuse("say which part to run: shared, disk or memory");
  std::string folder = std::filesystem::temp_directory_path() / "ixjit-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) tools::refuse("cannot make {}", folder);
  const std::shared_ptr<void> remover(nullptr, [&](void*) { std::filesystem::remove_all(folder); });
  compare_disk_hits(folder, words.size() > 1 ? words[1] : IXJIT_WORKLOADS);
}

}  // namespace
}  // namespace ixjit::bench

int main(int count, char** arguments) {
  try {
    ixjit::bench::run_part({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ixjit_cache_bench: %s\n", error.what());
    return 1;
  }
}
