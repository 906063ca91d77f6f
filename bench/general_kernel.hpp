#pragma once

#include <cstddef>
#include <cstdint>
#include <ixjit/list.hpp>

#include "bench/view.hpp"
#include "tools/workload/thread_team.hpp"

namespace ixjit::bench {

/// One axis of a view, to be looked up through `i32` or `i64` indices, which are checked.
struct Lookup {
  std::size_t axis;
  View index;
};

enum class Combine : std::uint8_t { assign, add, amax };

/// What a framework ships: kernels for any shape and strides, built ahead of time, with a fast path
/// for contiguous runs. Operands broadcast as `common_shape` says. Arithmetic is on `f32`.
class GeneralKernel {
 public:
  explicit GeneralKernel(tools::ThreadTeam& team) : team_(team) {}

  void copy(const View& to, const View& from) const;

  /// `to` takes the shape that `from` and one or two lookups give.
  void gather(const View& to, const View& from, List<Lookup> lookups) const;
  void scatter(const View& to, List<Lookup> lookups, const View& values, Combine combine) const;

  void where(const View& to, const View& mask, const View& chosen, const View& otherwise) const;
  void convert_u8(const View& to, const View& from) const;

  /// Divides the sums whose count is not zero.
  void average(const View& sums, const View& counts) const;

  /// The flat positions of the true elements, as `i64` at the start of `room`.
  static View nonzero(const View& room, const View& mask);

  /// Splits flat positions into those of a row and a column.
  void unravel(const View& rows, const View& columns, const View& positions,
               std::int64_t row_length) const;

 private:
  tools::ThreadTeam& team_;
};

}  // namespace ixjit::bench
