#include "runtime/cpu/memory_pool.hpp"

#include <cstdint>
#include <cstring>
#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <thread>

#include "base/allowance.hpp"
#include "tests/jit/sandbox.hpp"

using ixjit::cpu::MemoryPool;

namespace {

constexpr std::size_t large_block = 5 << 20;

char& first_byte(const std::shared_ptr<void>& block) { return *static_cast<char*>(block.get()); }

}  // namespace

TEST_CASE("pooled memory is aligned and whole, and outlives its pool") {
  for (const std::size_t bytes :
       {0UL, 1UL, 63UL, 4096UL, (2UL << 20) - 1, 2UL << 20, large_block + 1}) {
    const std::shared_ptr<void> block = MemoryPool().allocate(bytes);
    REQUIRE(block != nullptr);
    CHECK(reinterpret_cast<std::uintptr_t>(block.get()) % 64 == 0);
    std::memset(block.get(), 1, bytes);
  }
}

TEST_CASE("a large block is reused once it is dropped, until the pool is emptied") {
  MemoryPool pool;
  first_byte(pool.allocate(large_block)) = 7;
  {
    const auto again = pool.allocate(large_block - 100);
    CHECK(first_byte(again) == 7);
    CHECK(first_byte(pool.allocate(large_block)) == 0);
  }
  pool.empty();
  CHECK(first_byte(pool.allocate(large_block)) == 0);
}

TEST_CASE("a block that stays idle is let go") {
  MemoryPool pool(std::chrono::milliseconds(20));
  first_byte(pool.allocate(large_block)) = 7;
  std::this_thread::sleep_for(std::chrono::milliseconds(40));
  CHECK(first_byte(pool.allocate(large_block)) == 0);
}

TEST_CASE("idle blocks leave most of a limited process's memory to others" *
          doctest::skip(sandbox::sanitized)) {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    CHECK(0 == sandbox::run_child([&] {
            rlimit limit{rlim_t{1} << 46, RLIM_INFINITY};
            setrlimit(resource, &limit);
            limit.rlim_cur -= ixjit::memory_left_to_map().value() - (600 << 20);
            setrlimit(resource, &limit);
            MemoryPool pool;
            for (std::size_t size = 40; size <= 90; size += 10) pool.allocate(size << 20);
            first_byte(pool.allocate(large_block)) = 7;
            if (first_byte(pool.allocate(large_block)) != 7) return 1;
            return MemoryPool().allocate(480 << 20) ? 0 : 2;
          }));
  }
}

TEST_CASE("a block that no machine could give is a memory error") {
  for (const std::size_t bytes : {std::size_t{1} << 60, SIZE_MAX}) {
    CHECK_THROWS_WITH_AS(MemoryPool().allocate(bytes), doctest::Contains("cannot allocate"),
                         ixjit::Error);
  }
}
