#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/cpu/emit/cursor.hpp"

namespace ixjit::cpu {

/// Strides up to this are read by whole vectors and shuffled. Past it, most of a load is wasted.
inline constexpr std::int64_t widest_shuffled_stride = 64;

/// Which step of a loop each lane of a vector stands for.
struct LaneLoop {
  Value origin;
  std::vector<std::int64_t> steps;  ///< past `origin`, by lane

  /// The steps past `origin` that exist. Loads may cover them all, and no more.
  std::int64_t reach;

  /// `lanes` steps in a row.
  static LaneLoop consecutive(Value origin, int lanes);
};

/// Evaluates Code on a vector of steps of the loops that a Cursor has yet to enter.
class Lanes {
 public:
  /// Lanes that are not `wanted` may hold anything, but their steps must exist too.
  Lanes(const Cursor& cursor, std::vector<LaneLoop> loops, std::vector<bool> wanted = {});

  /// Always a whole vector.
  Value vector(Ref ref) { return splat(value(ref), count()); }
  /// A scalar, if it is the same in every lane.
  Value value(Ref ref);

  /// Supplies a value that the caller has a better way to get.
  void supply(Ref ref, Value value) { values_[ref] = value; }

  /// Where a load reads at the loops' origins, leaving out the look-ups that vary.
  Value source_at_origin(Ref load) const;

  /// Where a load reads in one lane.
  Value source(Ref load, int lane);

 private:
  int count() const { return static_cast<int>(loops_.front().steps.size()); }
  Value computed(Ref ref);
  Value sum(Ref ref);
  Value load(Ref ref);
  Value load_each_lane(Ref ref);
  Value load_lane(Ref ref, int lane);
  Value index_in(Ref coordinate, int lane);
  bool is_contiguous(Ref load) const;

  const Cursor& cursor_;
  RoutineBuilder& b_;
  std::vector<LaneLoop> loops_;
  std::vector<bool> wanted_;
  std::vector<Value> values_;
};

}  // namespace ixjit::cpu
