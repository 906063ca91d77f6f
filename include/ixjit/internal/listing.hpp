#pragma once

// The current tape as plain data, for a binding that hands its formulas and guards on to a
// framework's own symbolic integers. Not installed.

#include <cstddef>
#include <cstdint>
#include <ixjit/internal/size.hpp>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace ixjit {
inline namespace internal {

/// A sum of products, each of a factor and of atoms by their numbers.
using ListedFormula = std::vector<std::pair<std::int64_t, std::vector<std::uint32_t>>>;

struct ListedAtom {
  std::string_view kind;  ///< "input", "quotient", "least", or "applied" for one that has no name
  std::size_t input;
  ListedFormula a;
  ListedFormula b;
  std::int64_t value;  ///< in this call
};

struct ListedGuard {
  ListedFormula formula;
  std::optional<std::int64_t> least;
  std::optional<std::int64_t> most;
};

struct TapeListing {
  std::vector<ListedAtom> atoms;  ///< each is made of earlier ones
  std::vector<ListedGuard> guards;
};

IXJIT_API ListedFormula list_formula(Size size);
IXJIT_API TapeListing list_tape();

}  // namespace internal
}  // namespace ixjit
