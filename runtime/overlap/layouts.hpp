#pragma once

#include <functional>
#include <ixjit/tensor.hpp>
#include <optional>
#include <span>
#include <vector>

#include "base/tensor_type.hpp"
#include "runtime/overlap/footprint.hpp"
#include "templates/lowering/lower.hpp"

namespace ixjit {

/// An operand where it lies. By default one that overlaps nothing.
struct Placed {
  const TensorType* type = nullptr;
  const void* data = nullptr;
  std::uintptr_t lowest = 0;
  std::uintptr_t span = 0;  ///< as a Footprint's
};

/// None if `type` would not pass `validate`. It borrows `type`.
inline std::optional<Placed> place(const TensorType& type, const void* data) {
  const std::optional<ByteSpan> bytes = span_if_valid(type.dtype, type.shape, type.strides);
  if (!bytes) return std::nullopt;
  return Placed{&type, data,
                reinterpret_cast<std::uintptr_t>(data) + static_cast<std::uintptr_t>(bytes->begin),
                static_cast<std::uintptr_t>(bytes->end - bytes->begin)};
}

/// A value error if the elements of that result may overlap.
void refuse_self_overlap(std::size_t result, const TensorType& type);

/// Tells of each result that may overlap an input. Results that overlap each other are a value
/// error. Up to rank 6 it allocates nothing.
void find_overlaps(std::span<const Placed> inputs, std::span<const Placed> results,
                   const std::function<void(const Overlap&)>& found);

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

  /// As its namesake. It allocates nothing.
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
