#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <ixjit/internal/cache.hpp>

#include "tests/jit/mock_kernels.hpp"
#include "tests/jit/sandbox.hpp"

using namespace ixjit;

namespace {

/// Kernels 1 to 4, used in that order.
struct FourKernels {
  FourKernels() { mock::compiles_for(mock::cached_in(folder.path()), 1, 4); }

  std::string file_of(std::size_t place) const {
    return folder / (cache.entries().at(place).key + ".ixjit");
  }

  sandbox::Folder folder;
  Cache cache{mock::cached_in(folder.path())};
};

}  // namespace

TEST_CASE_FIXTURE(FourKernels, "entries are listed by last use, and found by a prefix") {
  mock::compiles_for(mock::cached_in(folder.path()), 2, 2);
  const std::vector<CacheEntry> entries = cache.entries();
  REQUIRE(entries.size() == 4);
  CHECK(entries[0].origin == "x[:] on f32[2]");
  CHECK(entries[1].origin == "x[:] on f32[4]");
  CHECK(entries[0].target == "mock");
  CHECK(entries[0].bytes == std::filesystem::file_size(file_of(0)));
  const CacheEntry found = cache.find(entries[3].key.substr(0, 10));
  CHECK(found.source == "source 1");
  CHECK(found.assembly == "assembly 1");
  CHECK_THROWS_WITH_AS(cache.find(""), doctest::Contains("4 keys"), Error);
  CHECK_THROWS_WITH_AS(cache.find("xyz"), doctest::Contains("no key"), Error);
}

#if IXJIT_WITH_CPU
TEST_CASE("a whole entry whose code is no object file is shown as damaged") {
  const sandbox::Folder folder;
  KernelRecipe recipe = mock::recipe(1);
  recipe.compile = [] { return CompiledKernel{"junk", {}}; };
  KernelCache(mock::cached_in(folder.path())).get(recipe);
  CHECK(Cache(mock::cached_in(folder.path())).find("").damage.starts_with("the entry's code"));
}
#endif

TEST_CASE_FIXTURE(FourKernels, "prune removes the damaged, the old and the least recently used") {
  CHECK(cache.prune({}).entries == 0);
  sandbox::write_file(file_of(0), "junk");
  CHECK(!cache.entries()[0].damage.empty());
  CHECK(cache.prune({}).bytes == 4);

  const std::string aged = file_of(0);
  std::filesystem::last_write_time(aged,
                                   std::filesystem::last_write_time(aged) - std::chrono::hours(48));
  CHECK(cache.prune({}, std::chrono::hours(49)).entries == 0);
  CHECK(cache.prune({}, std::chrono::hours(47)).entries == 1);

  CHECK(cache.prune(cache.entries()[0].bytes).entries == 1);
  CHECK(cache.entries().at(0).origin == "x[:] on f32[2]");
}

TEST_CASE_FIXTURE(FourKernels, "prune and clear leave alone what ixjit did not write") {
  const std::string digits(32, 'a');
  for (const std::string& name :
       {std::string("thesis.tex"), digits, digits + ".o", digits + ".ixjit.bak",
        std::string("notes.ixjit"), "0" + digits + ".ixjit"}) {
    sandbox::write_file(folder / name, "mine");
  }
  std::filesystem::create_directory(folder / (digits + ".ixjit"));
  std::filesystem::create_symlink(folder / "thesis.tex",
                                  folder / (std::string(32, 'b') + ".ixjit"));
  CHECK(cache.prune(0).entries == 4);
  mock::compiles_for(mock::cached_in(folder.path()), 1, 2);
  CHECK(cache.clear().entries == 2);
  CHECK(folder.files().size() == 8);
}

TEST_CASE("looking into a cache that does not exist does not make it") {
  const sandbox::Folder folder;
  const Cache cache(mock::cached_in(folder / "absent"));
  CHECK(cache.entries().empty());
  CHECK(cache.clear().entries == 0);
  CHECK(cache.why_unused().empty());
  CHECK(folder.files().empty());
}
