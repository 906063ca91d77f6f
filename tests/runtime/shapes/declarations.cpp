#include "runtime/shapes/declarations.hpp"

#include <doctest/doctest.h>

#include "tests/jit/sandbox.hpp"

using namespace ixjit;

namespace {

std::string declared(Declarations& declarations, const char* owner, const char* type) {
  const auto found = declarations.find(digest_of(owner), std::array{parse_type(type)});
  if (!found) return "none";
  std::string flags = found->is_own ? "own " : "";
  for (const bool varies : found->varies) flags += varies ? 'v' : '.';
  return flags;
}

}  // namespace

TEST_CASE("inputs find the declaration that covers them, in this process and the next") {
  const sandbox::Folder path;
  const KernelCache folder({.cache_dir = path.path(), .cache_size = 1 << 20});
  Declarations first(folder);
  Declarations beside(folder);
  CHECK(declared(beside, "f", "f32[3,40]") == "none");
  first.add(digest_of("f"), std::array{parse_type("f32[n,40]")},
            std::array{ExtentRange{"n", 1, 32}});
  beside.add(digest_of("g"), std::array{parse_type("f32[8,40]{40,1}")}, {});
  first.add(digest_of("f"), std::array{parse_type("f32[500,40]")}, {});

  Declarations later(folder);
  CHECK(declared(later, "f", "f32[8,40]") == "own v.");
  CHECK(declared(later, "f", "f32[500,40]") == "own ..");
  CHECK(declared(later, "f", "f32[501,40]") == "own v.");
  CHECK(declared(later, "g", "f32[8,40]") == "own ..");
  CHECK(declared(later, "h", "f32[8,40]") == "..");
  CHECK(declared(later, "h", "f32[9,40]") == "v.");
  CHECK(declared(later, "f", "f32[8,41]") == "none");
  CHECK(declared(later, "f", "f16[8,40]") == "none");
}
