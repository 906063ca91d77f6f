// A block's threads are fibers, which switch at barriers and warp operations.

#include "tests/stand_in/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <ucontext.h>
#include <utility>
#include <vector>

#include "tests/stand_in/half.hpp"
#include "tests/stand_in/traffic.hpp"

namespace stand_in {
namespace {

constexpr std::size_t stack_bytes = std::size_t{128} << 10;
constexpr char shared_garbage = 0x5a;

/// With three, a block can find its neighbour at work, and the next one done.
constexpr std::size_t resident_blocks = 3;
/// Turns in a row that end with threads asleep. After so many, nobody is left to wake them.
constexpr int most_idle_turns = 10000;

enum class Stop : std::uint8_t { done, ready, at_barrier, at_warp_operation };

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

struct Block {
  StandInIndex index = {};
  bool is_running = false;
  std::array<Fiber, most_threads> fibers;
  std::vector<char> shared;  ///< while another block has the kernel's
  BlockTraffic traffic;
};

struct Machine {
  Fiber scheduler;
  std::array<Block, resident_blocks> blocks;
  Block* current = nullptr;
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
  Fiber& fiber = machine().current->fibers[hooks().thread.x];
  fiber.stop = why;
  switch_fibers(fiber, machine().scheduler);
}

void fault(int status) {
  machine().status = status;
  stop(Stop::done);
}

void offer(unsigned mask, std::uint64_t value) {
  if (mask != ~0U) fault(error_illegal_instruction);
  machine().current->fibers[hooks().thread.x].offered = value;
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

void note_access(const void* address, unsigned bytes, bool is_store, const void* site) {
  const Machine& m = machine();
  const Access access{static_cast<const char*>(address), bytes, is_store, site};
  if (access.address >= m.kernel->shared_begin && access.address < m.kernel->shared_end) {
    m.current->traffic.note_shared(hooks().thread.x, access);
  } else if (is_device_memory(address)) {
    m.current->traffic.note_global(hooks().thread.x, access);
  }
}

void serve_threads() {
  for (Machine& m = machine();; stop(Stop::done)) m.kernel->enter(m.parameters[0], m.parameters[1]);
}

void run_thread(unsigned thread) {
  Fiber& fiber = machine().current->fibers[thread];
  if (!fiber.started) {
    if (!fiber.stack) fiber.stack = std::make_unique_for_overwrite<std::array<char, stack_bytes>>();
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack->data(), .ss_flags = 0, .ss_size = stack_bytes};
    makecontext(&fiber.context, serve_threads, 0);
  }
  hooks().thread.x = thread;
  switch_fibers(machine().scheduler, fiber);
}

auto count(std::span<const Fiber> fibers, Stop why) {
  return std::ranges::count(fibers, why, &Fiber::stop);
}

void wake(std::span<Fiber> fibers, Stop why) {
  for (Fiber& fiber : fibers) fiber.stop = fiber.stop == why ? Stop::ready : fiber.stop;
}

/// Runs a warp until each lane is done, at the barrier, or waiting for one that sleeps.
void run_warp(unsigned warp) {
  Machine& m = machine();
  const auto lanes =
      std::span(m.current->fibers).subspan(std::size_t{warp} * warp_lanes, warp_lanes);
  for (;;) {
    const unsigned scramble = m.random() % warp_lanes;
    for (unsigned k = 0; k < warp_lanes && m.status == success; ++k) {
      if (lanes[k ^ scramble].stop == Stop::ready) run_thread(warp * warp_lanes + (k ^ scramble));
    }
    const auto meeting = count(lanes, Stop::at_warp_operation);
    if (m.status != success || meeting == 0 || count(lanes, Stop::ready) > 0) return;
    if (meeting < warp_lanes) {
      m.status = error_illegal_instruction;
      return;
    }
    for (unsigned lane = 0; lane < warp_lanes; ++lane) m.offers[lane] = lanes[lane].offered;
    wake(lanes, Stop::at_warp_operation);
  }
}

/// A kernel has one copy of its shared memory, which the blocks take in turn.
void make_current(Block& block) {
  Machine& m = machine();
  const std::span shared(m.kernel->shared_begin, m.kernel->shared_end);
  if (m.current != &block) {
    if (m.current != nullptr) m.current->shared.assign(shared.begin(), shared.end());
    if (block.is_running) std::ranges::copy(block.shared, shared.begin());
  }
  if (!block.is_running) std::ranges::fill(shared, shared_garbage);
  m.current = &block;
}

void start_block(Block& block, StandInIndex index, unsigned threads) {
  make_current(block);
  block.index = index;
  block.is_running = true;
  wake(std::span(block.fibers).first(threads), Stop::done);
}

/// Runs it to its next barrier, or its end. False if a thread sleeps before that.
bool take_turn(Block& block, unsigned threads) {
  Machine& m = machine();
  make_current(block);
  hooks().block = block.index;
  std::array<unsigned, most_threads / warp_lanes> all_warps = {};
  const auto warps = std::span(all_warps).first(threads / warp_lanes);
  std::iota(warps.begin(), warps.end(), 0);
  std::ranges::shuffle(warps, m.random);
  for (const unsigned warp : warps) run_warp(warp);

  const auto fibers = std::span(block.fibers).first(threads);
  if (count(fibers, Stop::ready) > 0) return false;
  block.is_running = count(fibers, Stop::at_barrier) > 0;
  wake(fibers, Stop::at_barrier);
  if (!block.is_running) block.traffic.finish();
  return true;
}

}  // namespace

StandInHooks& hooks() {
  static StandInHooks only{.sync_block = [] { stop(Stop::at_barrier); },
                           .sleep = [] { stop(Stop::ready); },
                           .shuffle = shuffle,
                           .match = match,
                           .fault = fault,
                           .note_access = note_access,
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

  const std::uint64_t width = grid.blocks.x;
  const std::uint64_t height = grid.blocks.y;
  const std::uint64_t all = width * height * grid.blocks.z;
  const std::uint64_t count = grid.ends_only == 0 ? all : std::min(all, 2 * grid.ends_only);
  std::uint64_t stride = m.random();
  while (std::gcd(stride, count) != 1) ++stride;
  std::uint64_t at = m.random() % count;
  const auto next_index = [&]() -> StandInIndex {
    at = (at + stride) % count;
    const std::uint64_t block = at < count / 2 ? at : at + (all - count);
    return {static_cast<unsigned>(block % width), static_cast<unsigned>(block / width % height),
            static_cast<unsigned>(block / width / height)};
  };

  m.current = nullptr;
  std::uint64_t unstarted = count;
  int idle_turns = 0;
  while (m.status == success &&
         (unstarted > 0 || std::ranges::any_of(m.blocks, &Block::is_running))) {
    Block& block = m.blocks[m.random() % resident_blocks];
    if (!block.is_running) {
      if (unstarted == 0) continue;
      start_block(block, next_index(), grid.threads);
      --unstarted;
    }
    idle_turns = take_turn(block, grid.threads) ? 0 : idle_turns + 1;
    if (idle_turns > most_idle_turns) m.status = error_launch_timeout;
  }
  if (m.status != success) {
    for (Block& block : m.blocks) {
      block.is_running = false;
      block.traffic = {};
      for (Fiber& fiber : block.fibers) fiber = {};
    }
  }
  finish_launch_traffic();
  return std::exchange(m.status, success);
}

}  // namespace stand_in
