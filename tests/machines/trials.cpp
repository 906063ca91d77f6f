// The random trials, on kernels for other CPUs than this one.

#include <doctest/doctest.h>

#include "tests/machines/emulator.hpp"
#include "tests/machines/runtimes.hpp"
#include "tests/support/seeds.hpp"

namespace machines {
namespace {

using namespace support;
using ixjit::CpuTarget;

std::vector<Recipe> small_recipes() {
  const std::vector every_family{move_steps(),    assemble_steps(), gather_steps(),
                                 scatter_steps(), mask_steps(),     value_steps()};
  return {
      {{move_steps(), transpose_steps()}},
      {{assemble_steps(), transpose_steps()}},
      {{gather_steps()}},
      {.families = {scatter_steps()}, .flavours = {Flavour::wild, Flavour::whole, Flavour::ties}},
      {{mask_steps()}},
      {{value_steps()}},
      {.families = every_family, .most_operations = 4},
      {.families = {gather_steps(), scatter_steps()}, .bad_index = true}};
}

Recipe large_recipe() {
  return {.families = {move_steps(), transpose_steps(), assemble_steps(), gather_steps(),
                       scatter_steps(), mask_steps()},
          .large = true};
}

/// One CPU, set up in each way that changes its code.
std::vector<Target> targets_of(const std::string& name, const ixjit::RuntimeOptions& options,
                               const std::function<void(CpuTarget&)>& adjust,
                               ixjit::cpu::Loader loader = nullptr) {
  const auto with_tiny_caches = [&](CpuTarget& cpu) {
    adjust(cpu);
    shrink_caches(cpu);
  };
  const ixjit::Runtime unbaked = altered(ixjit::Runtime(options), adjust, loader);
  ixjit::Runtime::State::of(unbaked).baking = ixjit::Baking::nothing;
  return {{name, altered(ixjit::Runtime(options), adjust, loader)},
          {name + ", tiny caches", altered(ixjit::Runtime(options), with_tiny_caches, loader)},
          {name + ", nothing baked", unbaked}};
}

/// The oldest AArch64, and two that servers have; the last has SVE.
std::vector<Target> emulated_targets() {
  std::vector<Target> all;
  for (const char* cpu : {"cortex-a53", "neoverse-n1", "neoverse-v1"}) {
    const auto some = targets_of(cpu, {.threads = 2, .cpu = cpu}, [](CpuTarget&) {}, load_emulated);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

/// No emulator at hand runs AVX-512. But its schedules are vector IR, which LLVM cuts to size for
/// any CPU. A host that has AVX-512 runs the real instructions here.
std::vector<Target> widest_targets() {
  std::vector<Target> all;
  for (const bool permutes_bytes : {false, true}) {
    const auto widen = [=](CpuTarget& cpu) {
      cpu.vector_bytes = 64;
      cpu.permutes_bytes = permutes_bytes;
    };
    const auto some = targets_of(permutes_bytes ? "VBMI" : "AVX-512", {.threads = 2}, widen);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace

TEST_CASE("random AArch64 kernels pass under qemu") {
  if (!emulator_is_ready()) return;
  const std::vector<Target> emulated = emulated_targets();
  for (const Recipe& recipe : small_recipes()) check_draws(recipe, 15, emulated);
}

TEST_CASE("random large AArch64 kernels pass under qemu") {
  if (emulator_is_ready()) check_draws(large_recipe(), 3, emulated_targets());
}

TEST_CASE("random kernels pass with the schedules of AVX-512") {
  const std::vector<Target> widest = widest_targets();
  for (const Recipe& recipe : small_recipes()) check_draws(recipe, 15, widest);
}

TEST_CASE("random large kernels pass with the schedules of AVX-512") {
  check_draws(large_recipe(), 4, widest_targets());
}

TEST_CASE("random kernels compile and link for AVX-512") {
  const std::vector runtimes{linking_for("x86-64-v4"), linking_for("znver4"),
                             linking_for("sapphirerapids")};
  for (const Recipe& recipe : small_recipes()) {
    for_each_draw(recipe, 8, [&](Draw& draw) -> Verdict {
      if (draw.trial.reads_data) return {};
      std::vector<ixjit::TensorType> types;
      for (const Placement& input : draw.arrangement.inputs) types.push_back(input.type());
      try {
        runtimes[draw.random.below(std::ssize(runtimes))].jit(draw.trial.text()).plan(types);
      } catch (const ixjit::Error& error) {
        if (!draw.trial.refusal || error.kind() != draw.trial.refusal->kind) return error.what();
      }
      return {};
    });
  }
}

}  // namespace machines
