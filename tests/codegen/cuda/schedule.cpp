// What the real NVRTC makes of each workload.

#include <algorithm>
#include <ixjit/internal/stages.hpp>
#include <map>
#include <regex>
#include <set>

#include "jit/cuda/nvrtc.hpp"
#include "tests/codegen/cuda/trials.hpp"
#include "tools/workload/operands.hpp"

namespace cuda_trials {
namespace {

/// What a workload's stages compile to, one after another.
struct PlannedWorkload {
  std::string name;
  std::string schedule = {};
  std::string source = {};
  std::size_t launches = 0;
};

ixjit::Runtime runtime_for(const std::string& arch) {
  return ixjit::Runtime({.device = ixjit::Device::cuda(), .arch = arch});
}

std::vector<PlannedWorkload> plan_workloads(const ixjit::Runtime& runtime,
                                            const std::string& file_name,
                                            std::string_view family = "") {
  std::vector<PlannedWorkload> planned;
  ixjit::observe_stages(runtime, [&](const ixjit::CompiledStage& stage) {
    planned.back().schedule += stage.explain("schedule");
    planned.back().source += stage.explain("cuda");
    planned.back().launches += stage.schedules.size();
  });
  const std::set<std::string> shaped_by_data = {"ragged/unpad", "ragged/permute", "ragged/repeat"};
  for (const auto& workload :
       ixjit::tools::read_workloads(IXJIT_SOURCE_DIR "/bench/" + file_name)) {
    if (!workload.name.starts_with(family)) continue;
    planned.push_back({workload.name});
    if (shaped_by_data.contains(workload.name)) {
      const ixjit::tools::Call call = ixjit::tools::make_call(runtime, workload);
      call();
      runtime.synchronize();
    } else {
      ixjit::tools::precompile_workload(runtime, workload);
    }
  }
  return planned;
}

/// Some have to be run, so they are for the device at hand.
const std::vector<PlannedWorkload>& model_workloads() {
  static const std::vector<PlannedWorkload> planned =
      plan_workloads(ixjit::Runtime({.device = ixjit::Device::cuda()}), "model_workloads.jsonl");
  return planned;
}

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

std::vector<std::string> kernels_of(const std::string& all) {
  const std::string opening = all.substr(0, all.find('\n'));
  std::vector<std::string> sources;
  for (std::size_t begin = 0; begin != std::string::npos;) {
    const std::size_t end = all.find(opening, begin + 1);
    sources.push_back(all.substr(begin, end - begin));
    begin = end;
  }
  return sources;
}

/// The log has a line for each kernel of a module.
bool stays_in_registers(const std::string& log) {
  return has(log, " 0 bytes spill") &&
         !std::regex_search(log, std::regex("[1-9][0-9]* bytes (spill|stack)"));
}

bool divides(const std::string& ptx) { return has(ptx, "\tdiv.") || has(ptx, "\trem."); }

}  // namespace

TEST_CASE(
    "cuda: every workload compiles for Turing, Hopper and Blackwell, to the code that is meant") {
  if (!gpu_is_ready()) return;
  const auto nvrtc = ixjit::cuda::Nvrtc::open();
  for (const std::string arch : {"sm_75", "sm_90", "sm_120"}) {
    auto workloads = plan_workloads(runtime_for(arch), "workloads.jsonl");
    REQUIRE(workloads.size() == 60);
    if (arch == "sm_90") std::ranges::copy(model_workloads(), std::back_inserter(workloads));
    for (const PlannedWorkload& workload : workloads) {
      const std::string& name = workload.name;
      INFO(name, " for ", arch);
      std::string ptx;
      for (const std::string& source : kernels_of(workload.source)) {
        const auto output = nvrtc.compile(source, arch);
        CHECK_FALSE(has(source, "#include"));
        CHECK_MESSAGE(stays_in_registers(output.log), output.log);
        CHECK_FALSE(has(output.ptx, ".local"));
        ptx += output.ptx;
      }
      if (name.starts_with("move/") || name.starts_with("assemble/")) CHECK_FALSE(divides(ptx));
      if (name == "move/transpose") CHECK((has(ptx, "st.shared") && has(ptx, "ld.shared")));
      if (std::set<std::string>{"move/crop", "move/split_heads", "move/bgr_to_rgb",
                                "move/hwc_to_chw", "gather/embedding", "assemble/concat_features"}
              .contains(name)) {
        CHECK((has(ptx, "ld.global.v4.u32") || has(ptx, "ld.global.v4.b32")));
        CHECK((has(ptx, "st.global.v4.u32") || has(ptx, "st.global.v4.b32")));
      }
    }
  }
}

TEST_CASE("cuda: the edges of a padded image of bytes spill no register") {
  if (!gpu_is_ready()) return;
  const ixjit::Plan plan = runtime_for("sm_90")
                               .jit("pad(x, [[0,0],[3,4],[2,5],[0,0]], mode='edge')")
                               .plan({ixjit::parse_type("u8[8,481,643,3]")});
  CHECK(stays_in_registers(ixjit::cuda::Nvrtc::open().compile(plan.explain("cuda"), "sm_90").log));
}

TEST_CASE("cuda: each workload takes one launch, or as many as it is known to") {
  if (!gpu_is_ready()) return;
  const std::map<std::string, std::size_t> several = {
      {"scatter/graph_sum", 6},    {"scatter/embedding_grad", 5},
      {"scatter/histogram", 2},    {"scatter/hot_rows", 2},
      {"scatter/kv_write", 2},     {"scatter/along_add", 2},
      {"scatter/along_amax", 2},   {"scatter/along_mean", 5},
      {"scatter/points_add", 6},   {"mask/half", 3},
      {"mask/sparse", 3},          {"mask/rows", 4},
      {"mask/nonzero", 3},         {"chain/message_passing", 5},
      {"small/put_along_axis", 2}, {"fold/embedding_bag", 3},
      {"fold/weighted_bag", 3},    {"fold/half_bag", 3},
      {"fold/byte_bag", 3},        {"fold/graph_sum", 3},
      {"fold/graph_max", 3},       {"fold/segment_sums", 3},
      {"fold/segment_softmax", 9}, {"fold/masked_pool", 2},
      {"ragged/pad", 3},           {"ragged/unpad", 5},
      {"ragged/permute", 10},      {"ragged/repeat", 8},
      {"ragged/offsets", 2},       {"ragged/expert_dispatch", 4},
      {"ragged/group", 9},         {"value/latent_cache_write", 4},
      {"value/token_bitmask", 2}};
  for (const auto& file :
       {plan_workloads(runtime_for("sm_90"), "workloads.jsonl"), model_workloads()}) {
    for (const PlannedWorkload& workload : file) {
      const auto known = several.find(workload.name);
      CHECK_MESSAGE(workload.launches == (known == several.end() ? 1 : known->second),
                    workload.name);
    }
  }
}

TEST_CASE("cuda: no large workload falls to the general schedule") {
  if (!gpu_is_ready()) return;
  for (const PlannedWorkload& workload : plan_workloads(runtime_for("sm_90"), "workloads.jsonl")) {
    const std::string& schedule = workload.schedule;
    INFO(workload.name, "\n", schedule);
    // It is for pieces that do not fill a block, such as a corner of a pad, and nothing else.
    for (auto at = schedule.find("general over "); at != std::string::npos;
         at = schedule.find("general over ", at + 1)) {
      Int steps = 1;
      for (char* extent = const_cast<char*>(schedule.c_str()) + at + 12; *extent != ':';) {
        steps *= std::strtol(extent + 1, &extent, 10);
      }
      CHECK(steps <= 8192);
    }
    if (!workload.name.starts_with("small/")) CHECK_FALSE(schedule.starts_with("general: "));
  }
}

TEST_CASE("cuda: a fold over a range asks for far less workspace than its largest input") {
  if (!gpu_is_ready()) return;
  constexpr std::size_t most_rows = 100000;
  for (const std::string text : {"sum(x, 0)", "cumsum(x, 0)", "sum(x)"}) {
    INFO(text);
    const ixjit::Plan plan =
        gpu().jit(text).plan({ixjit::parse_type("f32[n,64]")}, {.extents = {{"n", 1, most_rows}}});
    CHECK_LE(plan.workspace_bytes(), most_rows * 64 * sizeof(float) / 8);
  }
}

TEST_CASE("cuda: a widening bitcast of looked-up rows is right at any address") {
  if (!gpu_is_ready()) return;
  const Array x = noise(DType::u8, {300, 72});
  const Array i = numbers(DType::i64, {500}, 0, 299);
  Array expected(DType::f32, {500, 2});
  for (Int row = 0; row < 500; ++row) {
    std::copy_n(&x.bytes[std::size_t(i.integer_at(row)) * 72 + 64], 8,
                &expected.bytes[std::size_t(row) * 8]);
  }
  check_thoroughly({"bitcast(x[i, 64:], 'f32')", {{"x", x}, {"i", i}}, {expected}}, "");
}

TEST_CASE("cuda: with nothing baked, a move still divides by no variable") {
  if (!gpu_is_ready()) return;
  for (const PlannedWorkload& workload :
       plan_workloads(with_nothing_baked({.device = ixjit::Device::cuda(), .arch = "sm_90"}),
                      "workloads.jsonl", "move/")) {
    INFO(workload.name);
    for (const std::string& source : kernels_of(workload.source)) {
      CHECK_FALSE(divides(ixjit::cuda::Nvrtc::open().compile(source, "sm_90").ptx));
    }
  }
}

}  // namespace cuda_trials
