#include "base/allowance.hpp"

#include <doctest/doctest.h>

#include "tests/jit/sandbox.hpp"

namespace {

/// Control groups whose files the test writes.
struct MockCgroups {
  void write(const std::filesystem::path& name, const std::string& text) const {
    std::filesystem::create_directories(root / name.parent_path().string());
    sandbox::write_file(root / name.string(), text);
  }

  ixjit::Cgroups of(const std::string& membership) const {
    write("membership", membership);
    return {root / "membership", root.path()};
  }

  sandbox::Folder root;
};

}  // namespace

TEST_CASE_FIXTURE(MockCgroups, "the tightest quota on a cgroup or its parents bounds the threads") {
  write("pod/job/cpu.max", "max 100000\n");
  CHECK(!of("0::/pod/job\n").cores());
  write("pod/cpu.max", "250000 100000\n");
  CHECK(of("0::/pod/job\n").cores().value_or(0) == 3);
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  CHECK(!of("5:cpuset:/\n").cores());
  CHECK(of("5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n").cores().value_or(0) == 1);
}

TEST_CASE_FIXTURE(MockCgroups, "the tightest limit on a cgroup or its parents bounds the memory") {
  write("pod/job/memory.max", "max\n");
  CHECK(!of("0::/pod/job\n").bytes());
  write("pod/memory.max", "9000\n");
  CHECK(of("0::/pod/job\n").bytes().value_or(0) == 9000);
  write("pod/job/memory.high", "8000\n");
  CHECK(of("0::/pod/job\n").bytes().value_or(0) == 8000);
  write("memory/memory.limit_in_bytes", "7000\n");
  CHECK(of("5:cpu:/\n4:memory:/docker/abc\n").bytes().value_or(0) == 7000);
}
