#pragma once

#include <cstdint>
#include <ixjit/internal/size.hpp>
#include <map>
#include <optional>

#include "sizes/polynomial.hpp"

namespace ixjit {

/// One formula that none of many Sizes exceeds, so that one guard on it stands for a guard on each.
/// It takes each product of atoms once, with the most that any of them has of it.
class Envelope {
 public:
  void cover(Size size);

  /// Empty if it is too long for a formula, or overflows in this call.
  std::optional<Size> bound() const;

 private:
  struct Factors {
    std::int64_t least = 0;
    std::int64_t most = 0;
  };

  std::int64_t constant_ = 0;
  std::map<decltype(Monomial::atoms), Factors> products_;
};

}  // namespace ixjit
