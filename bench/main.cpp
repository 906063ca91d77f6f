// Times every workload beside a threaded copy and a general kernel. Google Benchmark's own lines go
// to standard error, and the tables to standard output.
//
//   build/bin/ixjit_bench                     everything
//   build/bin/ixjit_bench ^move/ ^assemble/   names that match any of these regular expressions

#include <benchmark/benchmark.h>
#include <cstring>
#include <exception>
#include <fmt/core.h>
#include <ixjit/internal/calls.hpp>
#include <utility>

#include "bench/ladders.hpp"
#include "bench/recipes.hpp"
#include "bench/report.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/race.hpp"
#include "tools/workload/refuse.hpp"
#include "tools/workload/survey.hpp"

namespace ixjit::bench {
namespace {

using tools::Call;
using tools::Race;
using tools::Workload;

struct Bench {
  Runtime runtime{{.cache_size = 0}};
  tools::ThreadTeam team{runtime.options().threads.value_or(1)};
  Report report;
};

View view_of_tensor(const Tensor& tensor) {
  return View::of(tensor.data(), size_of(tensor.dtype()), tensor.shape());
}

/// From the text to loaded code, in a Runtime that holds nothing of this workload.
double cold_compile_seconds(const Workload& workload, const Call& call) {
  const Runtime runtime({.cache_size = 0});
  runtime.jit("x.T").plan({{DType::c128, {3, 5}}});  // Starting LLVM is paid once, not by a kernel.
  try {
    return tools::seconds_of([&] { plan_like(runtime.jit(workload.expr), call.inputs, call.out); });
  } catch (const Error&) {
    // A shape that depends on data has no Plan, so take what a first call costs beyond a second.
    const Function function = runtime.jit(workload.expr);
    const auto run = [&] { function(call.inputs, call.out); };
    const double first = tools::seconds_of(run);
    return std::max(first - tools::seconds_of(run), 0.0);
  }
}

/// Runs both once and compares every bit, which the whole numbers in float operands allow. Gives
/// the rival's results, and leaves ours in `call.out`, so that both reuse their memory from now on.
std::vector<Tensor> run_and_compare(const Runtime& runtime, Call& call, Rival& rival,
                                    const Recipe& recipe) {
  std::vector<Tensor> expected = call.out;
  for (Tensor& own : expected) {
    const Tensor operand = std::exchange(own, runtime.allocate(own.type()));
    std::memcpy(own.data(), operand.data(), tools::bytes_of(own.type()));
  }
  call.out = call();
  for (std::size_t at = expected.size(); at < call.out.size(); ++at) {
    expected.push_back(tools::make_tensor(runtime, call.out[at].type(), {}, ~at));
  }
  for (const Tensor& input : call.inputs) rival.in.push_back(view_of_tensor(input));
  for (const Tensor& result : expected) rival.out.push_back(view_of_tensor(result));
  recipe(rival);
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const auto bytes = static_cast<std::size_t>(tools::bytes_of(expected[at].type()));
    if (std::memcmp(expected[at].data(), call.out[at].data(), bytes) != 0) {
      tools::refuse("result {} differs from the general kernel's", at);
    }
  }
  return expected;
}

/// An iteration is one round, and its time is that of the first contender.
void run_rounds(benchmark::State& state, Race& race) {
  for ([[maybe_unused]] const auto round : state) {
    race.run_round();
    state.SetIterationTime(race.seconds(0));
  }
}

void time_kernel(Bench& bench, const Workload& workload, benchmark::State& state) {
  const Recipe recipe = find_recipe(workload.name);
  Call call = tools::make_call(bench.runtime, workload);
  Rival rival(bench.team);
  const std::vector<Tensor> rival_memory = run_and_compare(bench.runtime, call, rival, recipe);

  const std::int64_t bytes = tools::survey(bench.runtime, workload, call).bytes;
  Race race(bench.runtime,
            {[&] { call(); }, tools::make_plain_copy(bench.runtime, bench.team, bytes),
             [&] { recipe(rival); }});
  run_rounds(state, race);
  const auto compile = [&] { return cold_compile_seconds(workload, call); };
  const Standing standing{workload.name,   bytes,
                          race.seconds(0), race.seconds(1),
                          race.seconds(2), tools::median({compile(), compile(), compile()})};
  state.counters["of_copy"] = standing.copy / standing.ours;
  state.counters["vs_general"] = standing.general / standing.ours;
  state.counters["compile_ms"] = standing.compile * 1e3;
  state.SetBytesProcessed(bytes * state.iterations());
  bench.report.standings.push_back(standing);
}

void time_warm_call(Bench& bench, const Workload& workload, benchmark::State& state) {
  const Call allocating = tools::make_call(bench.runtime, workload);
  const Call into_out{allocating.function, allocating.inputs, allocating()};
  const Plan plan = plan_like(into_out.function, into_out.inputs, into_out.out);
  std::vector<const void*> inputs;
  std::vector<void*> results;
  for (const Tensor& input : into_out.inputs) inputs.push_back(input.data());
  for (const Tensor& result : into_out.out) results.push_back(result.data());
  std::vector<std::byte> workspace(plan.workspace_bytes());
  const Context context{.workspace = workspace};

  Race race(bench.runtime, {[&] { allocating(); }, [&] { into_out(); },
                            [&] { plan.run(inputs, results, context); }});
  run_rounds(state, race);
  state.counters["with_out_ns"] = race.seconds(1) * 1e9;
  state.counters["plan_run_ns"] = race.seconds(2) * 1e9;
  bench.report.calls.push_back({workload.name, race.seconds(0), race.seconds(1), race.seconds(2)});
}

void register_timing(Bench& bench, const std::string& name, const Workload& workload,
                     void (*time)(Bench&, const Workload&, benchmark::State&)) {
  const auto guarded = [=, &bench](benchmark::State& state) {
    try {
      time(bench, workload, state);
    } catch (const std::exception& error) {
      bench.report.failures.push_back(fmt::format("{}: {}", name, error.what()));
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), guarded)
      ->Iterations(Race::rounds)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

/// The arguments that Google Benchmark left, as one pattern; else its own filter.
std::string filter_from(std::span<char*> arguments) {
  std::string filter;
  for (const std::string_view pattern : arguments) {
    if (pattern.starts_with('-')) tools::refuse("unknown option {}; try --help", pattern);
    filter += fmt::format("{}({})", filter.empty() ? "" : "|", pattern);
  }
  return filter.empty() ? benchmark::GetBenchmarkFilter() : filter;
}

bool run_benchmarks(const std::string& filter) {
  Bench bench;
  for (const Workload& workload : tools::read_workloads(IXJIT_WORKLOADS)) {
    register_timing(bench, workload.name, workload, time_kernel);
    if (workload.name.starts_with("small/")) {
      register_timing(bench, "call/" + workload.name, workload, time_warm_call);
    }
  }
  for (const Workload& rung : ladders()) register_timing(bench, rung.name, rung, time_kernel);

  benchmark::ConsoleReporter progress(benchmark::ConsoleReporter::OO_None);
  progress.SetOutputStream(&progress.GetErrorStream());
  const std::size_t matches = benchmark::RunSpecifiedBenchmarks(&progress, filter);
  fmt::print("{}", summarise(bench.report));
  return matches > 0 && bench.report.failures.empty();
}

}  // namespace
}  // namespace ixjit::bench

int main(int count, char** arguments) {
  using namespace ixjit::bench;
  try {
    benchmark::Initialize(&count, arguments);
    return run_benchmarks(filter_from({arguments + 1, arguments + count})) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ixjit_bench: %s\n", error.what());
    return 1;
  }
}
