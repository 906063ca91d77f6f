// How work divides for 64 threads. Only the schedule choosers are asked; nothing is compiled.

#include <algorithm>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <ixjit/ixjit.hpp>

#include "base/arithmetic.hpp"
#include "codegen/cpu/schedule.hpp"
#include "runtime/runtime_state.hpp"

namespace machines {
namespace {

constexpr std::int64_t many_threads = 64;

/// Schedules what it is asked to compile, and throws the answer.
class Scheduler final : public ixjit::BackEnd {
 public:
  struct Division {
    double speedup;  ///< if a phase's tasks are equal, and its time goes by its bytes
    std::string schedule;
  };

  std::shared_ptr<const ixjit::Executable> compile(const ixjit::Request& request) override {
    const ixjit::CpuTarget server{.vector_bytes = 64, .l2_bytes = 1 << 20, .threads = many_threads};
    double alone = 0;
    double together = 0;
    std::string text;
    for (const ixjit::Transfer* transfer : request.transfers) {
      const auto kernel = ixjit::cpu::schedule(*transfer, server, request.baking, 0);
      for (const ixjit::cpu::Phase& phase : kernel.phases) {
        std::int64_t tasks = 0;
        for (const ixjit::cpu::Job& job : phase.jobs) tasks += job.tasks().size();
        alone += double(phase.bytes);
        together +=
            double(phase.bytes) / double(tasks) * double(ixjit::ceil_div(tasks, many_threads));
      }
      text += kernel.to_string();
    }
    throw Division{alone / together, text};  // NOLINT(*-exception-baseclass)
  }

  std::size_t useful_alignment() const override { return 1; }
  std::shared_ptr<void> allocate(std::size_t, void*) override { return {}; }
  void empty_pool() override {}
  Place locate(const ixjit::Tensor&) const override { return Place::device; }
  void copy_bytes(void*, const void*, std::size_t, void*, std::string_view) override {}
  void synchronize(void*) override {}
};

/// In the types, {0}, {1} and {2} are extents, of which each in turn is the long one.
struct Work {
  const char* expression;
  std::vector<const char*> types;
};

void check_division(const std::vector<Work>& works) {
  const ixjit::Runtime runtime;
  ixjit::Runtime::State::of(runtime).back_end = std::make_shared<Scheduler>();
  for (const auto& [expression, patterns] : works) {
    for (std::size_t long_axis = 0; long_axis < 3; ++long_axis) {
      std::array<std::int64_t, 3> extents{3, 5, 7};
      extents.at(long_axis) = 400'009;
      std::vector<ixjit::TensorType> types;
      std::string asked = expression;
      for (const char* pattern : patterns) {
        const std::string type =
            fmt::format(fmt::runtime(pattern), extents[0], extents[1], extents[2]);
        types.push_back(ixjit::parse_type(type));
        asked += " " + type;
      }
      try {
        runtime.jit(expression).plan(types);
        FAIL("nothing was scheduled for ", asked);
      } catch (const Scheduler::Division& division) {
        CHECK_MESSAGE(division.speedup >= many_threads / 2, asked, "\n", division.schedule);
      }
    }
  }
}

constexpr const char* floats = "f32[{0},{1},{2}]";
constexpr const char* positions = "i64[{0},{1},{2}]";

}  // namespace

TEST_CASE("moves divide among 64 threads, whichever axis is long") {
  check_division({{"copy(x)", {floats}},
                  {"x[1:, 1:, 1:]", {floats}},
                  {"x[::2, :, ::-1]", {floats}},
                  {"flip(x)", {"u8[{0},{1},{2}]"}},
                  {"roll(x, [1, 2, 3], [0, 1, 2])", {floats}},
                  {"x.T", {floats}},
                  {"transpose(x, [1, 0, 2])", {floats}},
                  {"transpose(x, [0, 2, 1])", {"u8[{0},{1},{2}]"}},
                  {"transpose(x, [2, 0, 1])", {"c128[{0},{1},{2}]"}},
                  {"swapaxes(x, 1, 3)", {"f16[{0},{1},{2},33]"}},
                  {"tile(x, [2, 2, 2])", {floats}},
                  {"repeat(x, 3, 1)", {floats}}});
}

TEST_CASE("assembles divide among 64 threads, whichever axis is long") {
  check_division({{"concat([a, b], 0)", {floats, floats}},
                  {"concat([a, b], 1)", {floats, floats}},
                  {"concat([a, b], 2)", {floats, "f32[{0},{1},1]"}},
                  {"stack([a, b], 3)", {floats, floats}},
                  {"split(x, [1, -1], 1)", {floats}},
                  {"pad(x, 1)", {floats}},
                  {"pad(x, 2, 'reflect')", {floats}}});
}

TEST_CASE("gathers divide among 64 threads, whichever axis is long") {
  check_division({{"take(x, i, 0)", {"f32[9,{1},{2}]", "i64[{0}]"}},
                  {"take(x, i, 1)", {"f32[{0},9,{2}]", "i64[{1}]"}},
                  {"take(x, i, 2)", {"f32[{0},{1},9]", "i64[{2}]"}},
                  {"take(x, i, 1)", {floats, "i64[{1}]"}},
                  {"x[i]", {"f32[1000]", positions}},
                  {"x[i, :, j]", {floats, "i64[{0},1]", "i64[{2}]"}},
                  {"take_along_axis(x, i, 0)", {floats, positions}},
                  {"take_along_axis(x, i, 2)", {floats, positions}},
                  {"gather_nd(x, i)", {"f32[9,9,{2}]", "i64[{0},{1},2]"}}});
}

TEST_CASE("scatters divide among 64 threads, whichever axis is long") {
  check_division(
      {{"index_reduce(x, i, v, 0)", {floats, "i64[{0}]", floats}},
       {"index_reduce(x, i, v, 0, reduce='add')", {floats, "i64[{0}]", floats}},
       {"index_reduce(x, i, v, 1, reduce='add')", {floats, "i64[{1}]", floats}},
       {"index_reduce(x, i, v, 2, reduce='amax')", {floats, "i64[{2}]", floats}},
       {"index_reduce(x, i, v, 1, reduce='mean')", {floats, "i64[{1}]", floats}},
       {"index_reduce(x, i, v, 0, reduce='add')", {"f32[9,{1},{2}]", "i64[{0}]", floats}},
       {"index_reduce(x, i, v, 1, reduce='mean')", {"f32[{0},9,{2}]", "i64[{1}]", floats}},
       {"index_reduce(x, i, v, 2)", {"f32[{0},{1},9]", "i64[{2}]", floats}},
       {"index_reduce(x, i, v, 1, unique=True)", {floats, "i64[{1}]", floats}},
       {"put_along_axis(x, i, v, 0, reduce='add')", {floats, positions, floats}},
       {"put_along_axis(x, i, v, 2)", {floats, positions, floats}},
       {"update(x, i, v, reduce='add')", {"f32[1000]", positions, floats}},
       {"update(x, i, v, reduce='add')", {"f32[900000]", positions, floats}},
       {"update(x, i, v, reduce='mean')", {"f32[900000]", positions, floats}}});
}

TEST_CASE("masks divide among 64 threads, whichever axis is long") {
  check_division({{"compact(x, m, 9000000)", {floats, "bool[{0},{1},{2}]"}},
                  {"compact(x, m, x.shape[0] * x.shape[1])", {floats, "bool[{0},{1}]"}},
                  {"compact(x, m, x.shape[0])", {floats, "bool[{0}]"}},
                  {"compact(x.T, x.T > 0, 9000000)", {floats}},
                  {"where(m, x, 0)", {"bool[{0},1,{2}]", floats}},
                  {"update(x, m, 0)", {floats, "bool[{0},{1},{2}]"}}});
}

TEST_CASE("gradients divide among 64 threads, whichever axis is long") {
  check_division({{"vjp(x[1:, ::2], [x], x[1:, ::2])", {floats}},
                  {"vjp(x[i], [x], x)", {floats, "i64[{0}]"}},
                  {"vjp(x * w, [w], x)", {floats, "f32[{0},1,1]"}},
                  {"vjp(x * w, [w], x)", {floats, "f32[{2}]"}},
                  {"vjp(x * w, [w], x)", {floats, "f32[]"}},
                  {"put_along_axis_grad(v, v, i, v, 1, reduce='amax')", {floats, positions}}});
}

TEST_CASE("chains divide among 64 threads, whichever axis is long") {
  check_division(
      {{"astype(x.T, 'f32') / 255", {"u8[{0},{1},{2}]"}},
       {"concat([x[i], flip(x, 1)], 2)", {floats, "i64[{0}]"}},
       {"index_reduce(y, j, x[i], 0, reduce='add')", {floats, "i64[{0}]", floats, "i64[{0}]"}}});
}

}  // namespace machines
