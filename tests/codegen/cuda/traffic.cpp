// How well each workload uses the sectors and banks of the stand-in's model of memory.

#include "tests/stand_in/traffic.hpp"

#include <regex>

#include "tests/codegen/cuda/trials.hpp"
#include "tools/workload/operands.hpp"

namespace cuda_trials {
namespace {

using ixjit::tests::call_driver;

/// Enough to take in every piece of a Move, and several rows of its tiles.
constexpr std::uint64_t sampled_blocks = 24;

/// Of the blocks at both ends of each launch.
stand_in::Traffic traffic_of(const ixjit::tools::Workload& workload) {
  const ixjit::Runtime runtime({.device = ixjit::Device::cuda()});
  const ixjit::tools::Call call = ixjit::tools::make_call(runtime, workload);
  call_driver<void>("stand_in_watch", true);
  call_driver<void>("stand_in_run_ends_only", sampled_blocks);
  const std::vector<ixjit::Tensor> results = call();
  call_driver<void>("stand_in_run_ends_only", std::uint64_t{0});
  call_driver<void>("stand_in_watch", false);
  runtime.synchronize();
  stand_in::Traffic traffic;
  call_driver<void>("stand_in_take_traffic", &traffic);
  return traffic;
}

}  // namespace

TEST_CASE("cuda: moves, row gathers and folds touch few more sectors than they need") {
  if (!ixjit::tests::stand_in_is_ready()) return;
  const std::regex chosen(
      "(move|assemble|chain|fold)/.*|gather/(embedding|narrow_rows|keep_tokens|paged_kv)");
  int checked = 0;
  for (const std::string file : {"workloads.jsonl", "model_workloads.jsonl"}) {
    for (const auto& workload : ixjit::tools::read_workloads(IXJIT_SOURCE_DIR "/bench/" + file)) {
      if (!std::regex_match(workload.name, chosen) || !workload.out.empty()) continue;
      INFO(workload.name);
      const stand_in::Traffic traffic = traffic_of(workload);
      CHECK_GT(traffic.sectors_needed, 0);
      CHECK_LE(traffic.sectors_requested, 3 * traffic.sectors_needed);
      CHECK_LE(traffic.sectors_touched, 1.25 * traffic.sectors_needed);
      CHECK_EQ(traffic.bank_turns, traffic.least_bank_turns);
      ++checked;
    }
  }
  CHECK(checked == 45);
}

TEST_CASE("cuda: transposes of every width meet no bank conflict") {
  if (!ixjit::tests::stand_in_is_ready()) return;
  for (const std::string type : {"u8[256,384]", "u8[260,388]", "f16[256,192]", "f16[130,258]",
                                 "f32[129,257]", "f64[64,96]", "c128[64,96]"}) {
    INFO(type);
    const stand_in::Traffic traffic =
        traffic_of({.expr = "x.T", .operands = {{"x", ixjit::parse_type(type)}}});
    CHECK_GT(traffic.bank_turns, 0);
    CHECK_EQ(traffic.bank_turns, traffic.least_bank_turns);
  }
}

}  // namespace cuda_trials
