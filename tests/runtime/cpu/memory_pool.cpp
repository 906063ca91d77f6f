#include "runtime/cpu/memory_pool.hpp"

#include <cstdint>
#include <cstring>
#include <doctest/doctest.h>
#include <ixjit/error.hpp>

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

TEST_CASE("a block that no machine could give is a memory error") {
  for (const std::size_t bytes : {std::size_t{1} << 60, SIZE_MAX}) {
    CHECK_THROWS_WITH_AS(MemoryPool().allocate(bytes), doctest::Contains("cannot allocate"),
                         ixjit::Error);
  }
}
