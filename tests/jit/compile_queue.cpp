#include "jit/compile_queue.hpp"

#include <doctest/doctest.h>
#include <future>
#include <sys/resource.h>
#include <unistd.h>

TEST_CASE("the queue of compiles is bounded, and its thread gives way to all others") {
  std::promise<int> niceness;
  std::promise<void> release;
  ixjit::CompileQueue queue;
  REQUIRE(queue.submit([&] {
    niceness.set_value(getpriority(PRIO_PROCESS, static_cast<id_t>(gettid())));
    release.get_future().wait();
  }));
  CHECK(niceness.get_future().get() == 19);
  int taken = 0;
  while (taken < 10'000 && queue.submit([] {})) ++taken;
  CHECK(taken == 256);
  release.set_value();
}
