#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>
#include <doctest/doctest.h>

int main(int argc, char** argv) {
  // No test may touch the user's cache folder. One that wants a cache names a folder and a size.
  setenv("IXJIT_CACHE_SIZE", "0", 1);
  return doctest::Context(argc, argv).run();
}
