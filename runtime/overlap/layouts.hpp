#pragma once

#include <functional>
#include <ixjit/tensor.hpp>
#include <span>
#include <vector>

#include "runtime/overlap/footprint.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// The types of a run's inputs and results, prepared so that their addresses are quick to compare.
class Layouts {
 public:
  Layouts() = default;

  /// All have passed `validate`. A result that overlaps itself is a value error.
  Layouts(std::vector<TensorType> inputs, std::vector<TensorType> results);

  const std::vector<TensorType>& inputs() const { return inputs_; }
  const std::vector<TensorType>& results() const { return results_; }
  const Footprint& input_footprint(std::size_t input) const { return input_footprints_[input]; }
  const Footprint& result_footprint(std::size_t result) const { return result_footprints_[result]; }

  /// Tells of each result that may overlap an input. Results that overlap each other are a value
  /// error. It allocates nothing.
  void find_overlaps(const void* const* inputs, void* const* results,
                     const std::function<void(const Overlap&)>& found) const;

  /// The same as a list, in the order of `precedes`.
  std::vector<Overlap> overlaps(const void* const* inputs, void* const* results) const;

 private:
  std::vector<TensorType> inputs_;
  std::vector<TensorType> results_;
  std::vector<Footprint> input_footprints_;
  std::vector<Footprint> result_footprints_;
};

/// By result, then by input.
inline bool precedes(const Overlap& a, const Overlap& b) {
  return a.result != b.result ? a.result < b.result : a.input < b.input;
}

}  // namespace ixjit
