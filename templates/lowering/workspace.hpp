#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "templates/lowering/moment.hpp"

namespace ixjit {

/// Lends out stretches of one block, each for as long as its value lives.
class Workspace {
 public:
  /// The offset of `bytes` that are the caller's from `now` to `until`, both included.
  /// `now` never goes back.
  std::int64_t take(std::int64_t bytes, Moment now, Moment until);

  /// What the block must hold.
  std::int64_t bytes() const { return bytes_; }

 private:
  struct Stretch {
    std::int64_t offset;
    std::int64_t bytes;
  };

  void give_back(Stretch stretch);
  Stretch remove_hole(std::map<std::int64_t, std::int64_t>::iterator hole);

  std::int64_t top_ = 0;  ///< all is free from here on
  std::int64_t bytes_ = 0;
  std::multimap<Moment, Stretch> lent_;
  std::map<std::int64_t, std::int64_t> holes_;                     ///< bytes, by offset
  std::set<std::pair<std::int64_t, std::int64_t>> holes_by_size_;  ///< bytes and offset
};

}  // namespace ixjit
