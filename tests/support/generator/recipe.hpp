#pragma once

#include "tests/support/generator/steps.hpp"

namespace support {

/// One kind of random trial.
struct Recipe {
  std::vector<Steps> families;  ///< each operation comes from any one of them
  Int most_operations = 1;
  std::vector<Finish> finishes = {};  ///< if any, one of them gives the results
  std::vector<DType> dtypes = {};     ///< of the first operand; by default any
  std::vector<Flavour> flavours = {Flavour::wild, Flavour::wild, Flavour::whole};
  bool large = false;
  bool branches = false;  ///< gives several chains from one source
  bool settings_in_tensors = false;
  bool differentiable = false;
  bool any_grouping = false;
  bool bad_index = false;
  bool miswritten = false;  ///< one number of the text is changed, so the outcome is not known
};

Trial draw_trial(const Recipe& recipe, Random& random);

}  // namespace support
