#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/call/function_trace.hpp"
#include "runtime/call/plan_state.hpp"

namespace ixjit {

/// What a Function is planned for, with no data.
struct PlanTerms {
  const Function::State& function;
  std::vector<TensorType> inputs;
  PlanOptions options;  ///< with its alignment filled in
  NamedExtents extents;
  std::vector<Overlap> overlaps = {};  ///< beyond what `options` says
  std::span<const std::int64_t> numbers = {};
  bool is_for_calls = false;   ///< at any thread count, and not only for a Plan's own runs
  bool skips_invalid = false;  ///< it is enough that some of the range is no error
};

/// Plans at one value of each name. It lets the named numbers vary exactly as a call will, and
/// tells the tape neither their ranges nor which are equal, so both compile the same kernels.
class PlanTrace final : public FunctionTrace {
 public:
  /// Stands for how many of a mask's flags are true.
  using Counter = std::function<Size(PlanTrace&, Size flags)>;

  /// With no `counter`, it refuses a shape that depends on a mask.
  PlanTrace(const PlanTerms& terms, std::span<const std::int64_t> extents, Counter counter = {});

  /// The next input of the tape, which is that variable of the range.
  Size add_variable(std::size_t variable, std::int64_t value, std::string name);
  const std::vector<std::size_t>& variables() const { return variables_; }

  /// Traces and compiles. Then `result_types` may be asked.
  PlanCase plan();
  const std::vector<SizedType>& result_types() const { return result_types_; }

  std::optional<std::vector<Size>> read(const Expr& setting) override;

 private:
  std::optional<Tally> count(const Expr& counted, Size flags) override;

  SizedType open(const TensorType& type, const std::string& name);
  std::vector<SizedType> open_results(std::span<const Expr> results);
  void place_in_inputs(Traced& traced) const;
  Stage compile(const Traced& traced, const Program& program) const;

  const PlanTerms& terms_;
  std::vector<std::int64_t> extents_;
  Counter counter_;
  std::vector<std::size_t> variables_;
  std::vector<SizedType> result_types_;
};

/// Which numbers of `type` are names.
std::vector<bool> named_numbers(const TensorType& type);

/// Plans at enough points that every run within the ranges passes the guards of one.
/// With `takes_masks` it covers every count too, and gives a State that must not run.
std::shared_ptr<Plan::State> plan_range(const PlanTerms& terms, bool takes_masks);

}  // namespace ixjit
