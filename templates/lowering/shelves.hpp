#pragma once

#include <cstddef>
#include <ixjit/internal/size.hpp>
#include <vector>

#include "templates/lowering/moment.hpp"

namespace ixjit {

/// Room for values whose sizes vary, and so cannot be fitted into each other's holes. A shelf holds
/// one at a time, and is as large as the largest of them in each call.
class Shelves {
 public:
  /// A shelf that is the caller's from `now` to `until`, both included. `now` never goes back.
  std::size_t take(Size size, Moment now, Moment until);

  std::size_t count() const { return shelves_.size(); }
  /// Final only once all is taken.
  Size size_of(std::size_t shelf) const { return shelves_[shelf].size; }

 private:
  struct Shelf {
    Size size;
    double nominal;
    Moment until;
  };

  std::vector<Shelf> shelves_;
};

}  // namespace ixjit
