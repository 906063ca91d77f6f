#pragma once

// A folder and child processes of a test's own.

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <set>
#include <stdexcept>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandbox {

/// A new empty folder, removed with all that it holds.
class Folder {
 public:
  Folder() : path_(std::filesystem::temp_directory_path() / "ixjit-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::permissions(path_, std::filesystem::perms::owner_all, ignored);
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  std::set<std::string> files() const {
    std::set<std::string> paths;
    for (const auto& file : std::filesystem::directory_iterator(path_)) paths.insert(file.path());
    return paths;
  }

 private:
  std::string path_;
};

inline std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline void write_file(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

/// Forks a process whose exit status is what `body` gives. One that hangs is ended.
inline pid_t start_child(const std::function<int()>& body) {
  constexpr unsigned most_seconds = 120;
  constexpr int threw = 99;
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child != 0) return child;
  alarm(most_seconds);
  try {
    _exit(body());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a child: %s\n", error.what());
    _exit(threw);
  }
}

/// Its exit status, or minus the signal that ended it.
inline int wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

inline int run_child(const std::function<int()>& body) { return wait_for(start_child(body)); }

/// A sanitizer does not survive a cap on memory.
#if defined(__has_feature)
inline constexpr bool sanitized =
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
inline constexpr bool sanitized = false;
#endif

/// From now on this process may map only so many more bytes.
inline void cap_memory(std::size_t spare_bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::stoul(read_file("/proc/self/statm")) * getpagesize() + spare_bytes;
  if (setrlimit(RLIMIT_AS, &limit) != 0) throw std::runtime_error("cannot cap memory");
}

inline void uncap_memory() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_AS, &limit);
}

/// What `body` writes to standard error.
inline std::string standard_error_of(const std::function<void()>& body) {
  const Folder folder;
  run_child([&] {
    if (std::freopen((folder / "log").c_str(), "w", stderr) == nullptr) return 1;
    body();
    return std::fflush(stderr);
  });
  return read_file(folder / "log");
}

}  // namespace sandbox
