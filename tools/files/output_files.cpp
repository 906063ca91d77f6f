#include "tools/files/output_files.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <list>
#include <optional>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tuple>
#include <unistd.h>
#include <utility>

#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

/// While it lives, a signal that would end the process only makes writing fail. It takes effect
/// afterwards, when the hidden files are gone.
class PostponedEnding {
 public:
  PostponedEnding() {
    struct sigaction note{};  // without SA_RESTART, so that a wait for a pipe ends
    note.sa_handler = [](int number) { received = number; };
    for (std::size_t at = 0; at < endings.size(); ++at) {
      ::sigaction(endings[at], nullptr, &before_[at]);
      if (before_[at].sa_handler != SIG_IGN) ::sigaction(endings[at], &note, nullptr);
    }
  }
  PostponedEnding(const PostponedEnding&) = delete;
  PostponedEnding& operator=(const PostponedEnding&) = delete;
  ~PostponedEnding() {
    for (std::size_t at = 0; at < endings.size(); ++at) {
      ::sigaction(endings[at], &before_[at], nullptr);
    }
    if (is_due()) std::raise(received);
  }

  static bool is_due() { return received != 0; }

 private:
  static constexpr std::array endings{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                      SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
  static inline std::atomic<int> received = 0;

  std::array<struct sigaction, endings.size()> before_{};
};

[[noreturn]] void cannot_write(const std::string& path, int cause = errno) {
  refuse("{}: cannot write it: {}", path, std::strerror(cause));
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

/// Up to and with the last slash; empty if there is none.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

bool is_same_inode(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// The name to replace: the end of any symbolic links, which need not exist. None for what must be
/// written as it is: a pipe, a device, or an open descriptor such as /dev/stdout.
std::optional<std::string> replaceable_name(const std::string& path) {
  constexpr int most_links = 40;  // as the kernel
  if (path == "-") return std::nullopt;
  const auto status = status_of(path);
  if (status && S_ISDIR(status->st_mode)) cannot_write(path, EISDIR);
  if (status && !S_ISREG(status->st_mode)) return std::nullopt;

  const auto descriptors = status_of("/proc/self/fd");
  std::string name = path;
  for (int links = 0; links < most_links; ++links) {
    const auto folder = status_of(folder_of(name) + '.');
    if (folder && descriptors && folder->st_dev == descriptors->st_dev) return std::nullopt;
    std::array<char, PATH_MAX> target{};
    if (::readlink(name.c_str(), target.data(), target.size() - 1) < 0) return name;
    name = (target[0] == '/' ? "" : folder_of(name)) + target.data();
  }
  cannot_write(path, ELOOP);
}

/// Closes `descriptor` either way, and gives 0 or the cause of the failure.
int write_and_close(int descriptor, const OutputFile& file, bool to_disk = false) {
  constexpr std::size_t longest_write = std::size_t{8}
                                        << 20;  // no signal cuts a file's write short
  int cause = 0;
  for (std::string_view rest : file.parts) {
    while (!rest.empty() && cause == 0) {
      const ssize_t count = ::write(descriptor, rest.data(), std::min(rest.size(), longest_write));
      if (count < 0 && errno != EINTR) cause = errno;
      if (PostponedEnding::is_due()) cause = EINTR;
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }
  if (to_disk && cause == 0 && ::fdatasync(descriptor) != 0 && errno != EINVAL) cause = errno;
  return ::close(descriptor) != 0 && cause == 0 ? errno : cause;
}

void write_stream(const OutputFile& file) {
  // Opening /dev/stdout again would lose its position, and fail if it is a socket.
  const auto status = status_of(file.path);
  struct stat standard{};
  const bool is_standard = file.path == "-" || (status && ::fstat(STDOUT_FILENO, &standard) == 0 &&
                                                is_same_inode(*status, standard));
  const int descriptor =
      is_standard ? ::dup(STDOUT_FILENO) : ::open(file.path.c_str(), O_WRONLY | O_APPEND);
  if (descriptor < 0) cannot_write(file.path);
  if (const int cause = write_and_close(descriptor, file)) cannot_write(file.path, cause);
}

/// A file's new contents, under a hidden name beside it until they take its place.
class Replacement {
 public:
  Replacement(const OutputFile& file, std::string name) : file_(file), name_(std::move(name)) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!hidden_.empty()) ::unlink(hidden_.c_str());
  }

  void write() {
    const auto old = status_of(name_);
    if (old && ::access(name_.c_str(), W_OK) != 0) cannot_write(file_.path);
    std::string hidden = folder_of(name_) + ".ixjit-XXXXXX";
    const int descriptor = ::mkstemp(hidden.data());
    if (descriptor < 0) cannot_write(file_.path);
    hidden_ = hidden;
    existed_ = old.has_value();

    // Not every user may give a file away, and not every file system has permissions.
    const mode_t mask = ::umask(0);
    ::umask(mask);
    if (old) std::ignore = ::fchown(descriptor, old->st_uid, old->st_gid);
    std::ignore = ::fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask);
    // The old contents must not be given up for ones that a power cut would lose.
    if (const int cause = write_and_close(descriptor, file_, /*to_disk=*/existed_))
      cannot_write(file_.path, cause);
  }

  /// Leaves the old file under the hidden name, where the file system can swap two names.
  void commit() {
    if (existed_ && swap_names()) return;
    if (std::rename(hidden_.c_str(), name_.c_str()) != 0) cannot_write(file_.path);
    hidden_.clear();
  }

  void undo_commit() const {
    if (!existed_) ::unlink(name_.c_str());
    if (!hidden_.empty()) swap_names();
  }

 private:
  bool swap_names() const {
    return ::renameat2(AT_FDCWD, hidden_.c_str(), AT_FDCWD, name_.c_str(), RENAME_EXCHANGE) == 0;
  }

  const OutputFile& file_;
  std::string name_;
  std::string hidden_;
  bool existed_ = false;
};

}  // namespace

std::string_view OutputFile::keep(std::string bytes) {
  const auto kept = std::make_shared<const std::string>(std::move(bytes));
  owners.push_back(kept);
  return *kept;
}

std::string_view OutputFile::keep_mapped(const std::string& source) {
  const auto status = status_of(source);
  const auto size = static_cast<std::size_t>(status ? status->st_size : 0);
  const int descriptor = ::open(source.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int cause = errno;
  ::close(descriptor);
  if (start == MAP_FAILED) cannot_write(path, cause);
  owners.emplace_back(start, [size](void* mapped) { ::munmap(mapped, size); });
  return {static_cast<const char*>(start), size};
}

bool is_same_output(const std::string& a, const std::string& b) {
  const std::optional<std::string> first = replaceable_name(a);
  const std::optional<std::string> second = replaceable_name(b);
  if (!first || !second) return false;
  const auto first_folder = status_of(folder_of(*first) + '.');
  const auto second_folder = status_of(folder_of(*second) + '.');
  return first_folder && second_folder && is_same_inode(*first_folder, *second_folder) &&
         first->substr(folder_of(*first).size()) == second->substr(folder_of(*second).size());
}

void write_outputs(const std::vector<OutputFile>& files) {
  // A closed pipe and a limit on file size become errors of `write`.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const PostponedEnding postponed;
  std::list<Replacement> replacements;
  std::vector<const OutputFile*> streams;
  for (const OutputFile& file : files) {
    if (const std::optional<std::string> name = replaceable_name(file.path)) {
      replacements.emplace_back(file, *name).write();
    } else {
      streams.push_back(&file);
    }
  }
  for (const OutputFile* stream : streams) write_stream(*stream);

  for (auto next = replacements.begin(); next != replacements.end(); ++next) {
    try {
      next->commit();
    } catch (const Error&) {
      for (auto done = replacements.begin(); done != next; ++done) done->undo_commit();
      throw;
    }
  }
}

}  // namespace ixjit::tools
