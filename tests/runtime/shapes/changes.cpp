#include "runtime/shapes/changes.hpp"

#include <doctest/doctest.h>

#include "tests/jit/sandbox.hpp"

using namespace ixjit;

namespace {

/// A Function's Changes in one process. Its numbers are one of a kind, and then three that are kin.
struct Process {
  explicit Process(const sandbox::Folder& path, const char* identity = "f")
      : folder(path.path(), 1 << 20), changes(folder, digest_of(identity)) {}

  /// Spells which of them vary in the plan that these get.
  std::string plan(std::vector<std::int64_t> values, bool succeeds = true) {
    const Sighting sighting{digest_of("kind"), std::move(values), {0, 1, 1, 1}};
    const Openness chosen = changes.choose(sighting);
    if (succeeds) changes.learn(sighting, chosen);
    std::string flags;
    for (const bool varies : chosen.varies) flags += varies ? 'v' : '.';
    return flags;
  }

  CacheFolder folder;
  Changes changes;
};

}  // namespace

TEST_CASE("a number varies once it has changed, and its kin follow when others do too") {
  const sandbox::Folder folder;
  Process gradual(folder, "gradual");
  CHECK(gradual.plan({1, 2, 3, 4}) == "....");
  CHECK(gradual.plan({1, 5, 3, 4}) == ".v..");
  CHECK(gradual.plan({1, 6, 3, 4}) == ".v..");
  CHECK(gradual.plan({1, 6, 7, 4}) == ".vvv");
  CHECK(gradual.plan({9, 6, 7, 4}) == "vvvv");

  Process sudden(folder, "sudden");
  sudden.plan({1, 2, 3, 4});
  CHECK(sudden.plan({1, 5, 6, 4}) == ".vvv");
}

TEST_CASE("a call that fails teaches nothing") {
  const sandbox::Folder folder;
  Process process(folder);
  process.plan({1, 2, 3, 4});
  process.plan({9, 2, 3, 4}, /*succeeds=*/false);
  CHECK(process.plan({1, 5, 3, 4}) == ".v..");
}

TEST_CASE("a later process plans as the last one ended, or as it did for the same numbers") {
  const sandbox::Folder folder;
  Process(folder).plan({7, 7, 7, 7});
  CHECK(folder.files().empty());

  Process first(folder);
  for (const std::int64_t number : {2, 5}) first.plan({1, number, 3, 4});
  first.plan({8, 5, 3, 4});
  Process same(folder);
  CHECK(same.plan({1, 2, 3, 4}) == "....");
  CHECK(same.plan({1, 5, 3, 4}) == ".v..");
  CHECK(Process(folder).plan({20, 21, 22, 23}) == "vv..");
  CHECK(Process(folder, "another").plan({20, 21, 22, 23}) == "....");
}

TEST_CASE("a damaged record is a miss, and is replaced") {
  const sandbox::Folder folder;
  for (int round = 0; round < 2; ++round) {
    Process process(folder);
    CHECK(process.plan({round, 2, 3, 4}) == "....");
    process.plan({round, 5, 3, 4});
    REQUIRE(folder.files().size() == 1);
    CHECK(Process(folder).plan({round, 6, 3, 4}) == ".v..");
    std::string bytes = sandbox::read_file(*folder.files().begin());
    bytes.back() ^= 1;
    sandbox::write_file(*folder.files().begin(), bytes);
  }
}
