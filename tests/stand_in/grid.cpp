// A block's threads are fibers, which switch at barriers and warp operations.

#include "tests/stand_in/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <random>
#include <ucontext.h>
#include <utility>

#include "tests/stand_in/half.hpp"

namespace stand_in {
namespace {

constexpr unsigned warp_lanes = 32;
constexpr std::size_t stack_bytes = std::size_t{128} << 10;
constexpr char shared_garbage = 0x5a;

enum class Stop : std::uint8_t { done, at_barrier, at_warp_operation };

struct Fiber {
  ucontext_t context;
  std::array<void*, 5> registers;
  bool started = false;
  std::unique_ptr<std::array<char, stack_bytes>> stack;
  Stop stop = Stop::done;
  std::uint64_t offered = 0;
};

#if defined(__x86_64__)
// swapcontext makes a system call each time, which would be most of a test's running time.
[[gnu::noinline]] void resume(Fiber& fiber) { __builtin_longjmp(fiber.registers.data(), 1); }

[[gnu::noinline]] void switch_fibers(Fiber& from, Fiber& to) {
  from.started = true;
  if (__builtin_setjmp(from.registers.data()) != 0) return;
  if (to.started) resume(to);
  setcontext(&to.context);
  std::abort();  // a tail call would give up the frame that `registers` points into
}
#else
void switch_fibers(Fiber& from, Fiber& to) {
  from.started = true;
  swapcontext(&from.context, &to.context);
}
#endif

struct Machine {
  Fiber scheduler;
  std::array<Fiber, most_threads> fibers;
  std::array<std::uint64_t, warp_lanes> offers = {};
  std::minstd_rand random;

  const StandInKernel* kernel = nullptr;
  std::array<void*, 2> parameters = {};
  Status status = success;
};

Machine& machine() {
  static Machine& only = *new Machine;
  return only;
}

void stop(Stop why) {
  Fiber& fiber = machine().fibers[hooks().thread.x];
  fiber.stop = why;
  switch_fibers(fiber, machine().scheduler);
}

void fault(int status) {
  machine().status = status;
  stop(Stop::done);
}

void offer(unsigned mask, std::uint64_t value) {
  if (mask != ~0U) fault(error_illegal_instruction);
  machine().fibers[hooks().thread.x].offered = value;
  stop(Stop::at_warp_operation);
}

unsigned long long shuffle(unsigned mask, unsigned long long value, unsigned lane) {
  offer(mask, value);
  return machine().offers[lane];
}

unsigned match(unsigned mask, unsigned long long value, unsigned long long wanted) {
  offer(mask, value);
  const auto& offers = machine().offers;
  unsigned lanes = 0;
  for (unsigned lane = 0; lane < warp_lanes; ++lane) {
    lanes |= (offers[lane] == wanted ? 1U : 0U) << lane;
  }
  return lanes;
}

void serve_threads() {
  for (Machine& m = machine();; stop(Stop::done)) m.kernel->enter(m.parameters[0], m.parameters[1]);
}

void run_thread(unsigned thread) {
  Fiber& fiber = machine().fibers[thread];
  if (!fiber.started) {
    if (!fiber.stack) fiber.stack = std::make_unique_for_overwrite<std::array<char, stack_bytes>>();
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack->data(), .ss_flags = 0, .ss_size = stack_bytes};
    makecontext(&fiber.context, serve_threads, 0);
  }
  hooks().thread.x = thread;
  switch_fibers(machine().scheduler, fiber);
}

/// Runs a warp until each lane is done or at the barrier. Tells whether any is at the barrier.
bool run_warp(unsigned warp, bool is_starting) {
  Machine& m = machine();
  Fiber* const lanes = &m.fibers[std::size_t{warp} * warp_lanes];
  const auto count = [&](Stop why) {
    return std::count_if(lanes, lanes + warp_lanes,
                         [&](const Fiber& lane) { return lane.stop == why; });
  };
  for (;; is_starting = false) {
    const unsigned scramble = m.random() % warp_lanes;
    for (unsigned k = 0; k < warp_lanes && m.status == success; ++k) {
      if (is_starting || lanes[k ^ scramble].stop != Stop::done) {
        run_thread(warp * warp_lanes + (k ^ scramble));
      }
    }
    if (m.status != success) return false;
    const auto meeting = count(Stop::at_warp_operation);
    if (meeting == 0) return count(Stop::at_barrier) > 0;
    if (meeting < warp_lanes) {
      m.status = error_illegal_instruction;
      return false;
    }
    for (unsigned lane = 0; lane < warp_lanes; ++lane) m.offers[lane] = lanes[lane].offered;
  }
}

void run_block(unsigned threads) {
  Machine& m = machine();
  std::fill(m.kernel->shared_begin, m.kernel->shared_end, shared_garbage);
  std::array<unsigned, most_threads / warp_lanes> warps = {};
  const auto end = warps.begin() + threads / warp_lanes;
  std::iota(warps.begin(), end, 0);
  for (bool is_starting = true, waiting = true; waiting && m.status == success;
       is_starting = false) {
    std::shuffle(warps.begin(), end, m.random);
    waiting = false;
    for (auto warp = warps.begin(); warp != end; ++warp) {
      waiting = run_warp(*warp, is_starting) || waiting;
    }
  }
}

}  // namespace

StandInHooks& hooks() {
  static StandInHooks only{.sync_block = [] { stop(Stop::at_barrier); },
                           .shuffle = shuffle,
                           .match = match,
                           .fault = fault,
                           .f32_to_f16 = f32_to_f16,
                           .f16_to_f32 = f16_to_f32,
                           .fmod = [](double a, double b) { return std::fmod(a, b); },
                           .floor = [](double x) { return std::floor(x); },
                           .sqrt = [](double x) { return std::sqrt(x); }};
  return only;
}

Status run_grid(const StandInKernel& kernel, const Grid& grid, void* first_parameter,
                void* second_parameter) {
  Machine& m = machine();
  m.kernel = &kernel;
  m.parameters = {first_parameter, second_parameter};
  hooks().grid = grid.blocks;

  const auto [width, height, depth] = grid.blocks;
  const std::uint64_t all = std::uint64_t{width} * height * depth;
  const std::uint64_t count = grid.ends_only == 0 ? all : std::min(all, 2 * grid.ends_only);
  std::uint64_t stride = m.random();
  while (std::gcd(stride, count) != 1) ++stride;
  for (std::uint64_t k = 0, at = m.random() % count; k < count && m.status == success; ++k) {
    at = (at + stride) % count;
    const std::uint64_t block = at < count / 2 ? at : at + (all - count);
    hooks().block = {static_cast<unsigned>(block % width),
                     static_cast<unsigned>(block / width % height),
                     static_cast<unsigned>(block / width / height)};
    run_block(grid.threads);
  }
  if (m.status != success) {
    for (Fiber& fiber : m.fibers) fiber.started = false;
  }
  return std::exchange(m.status, success);
}

}  // namespace stand_in
