#pragma once

#include <cstddef>
#include <cstdio>
#include <fmt/core.h>
#include <string_view>
#include <unistd.h>

namespace ixjit::tools {

/// One line on a terminal that says how far a long job is, and is gone afterwards.
class Progress {
 public:
  explicit Progress(std::size_t total) : total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// Starts the next item. Its label is cut short, since a line that wraps cannot be erased.
  void next(std::string_view label) {
    clear();
    if (shown_) fmt::print(stderr, "[{}/{}] {:.60}", ++started_, total_, label);
  }

  /// Erases the line, to make way for other output.
  void clear() const {
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

 private:
  std::size_t total_;
  std::size_t started_ = 0;
  bool shown_ = ::isatty(STDERR_FILENO) != 0;
};

}  // namespace ixjit::tools
