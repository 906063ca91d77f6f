#include "templates/core/trace.hpp"

#include <atomic>
#include <utility>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "codegen/ir/transfer.hpp"
#include "templates/core/node.hpp"

namespace ixjit {
namespace {

thread_local Trace* current_trace = nullptr;

/// An address would not do: the next Trace is likely to live where the last one did.
std::uint64_t next_trace_serial() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

}  // namespace

Trace::Trace() : outer_(std::exchange(current_trace, this)), serial_(next_trace_serial()) {}

Trace::~Trace() { current_trace = outer_; }

Trace& Trace::current() {
  if (current_trace == nullptr) {
    fail(ErrorKind::value,
         "an operation on traced values was used outside the function that is given to jit");
  }
  return *current_trace;
}

Expr Trace::input(std::size_t index, DType dtype, const Shape& shape, std::string name) {
  ensure(current_trace == this, "an input of a Trace that is not the current one");
  return make({"input", dtype, shape, {}, Input{index}, {}, {}, std::move(name)});
}

std::optional<std::string> Trace::name_of(const Expr& expr) const {
  if (!owns(expr) || expr.node()->name.empty()) return std::nullopt;
  return expr.node()->name;
}

Shape Trace::strides_of(const Expr& input) const { return row_major_strides(shape_of(input)); }

bool Trace::owns(const Expr& expr) const { return expr.node() && expr.node()->trace == serial_; }

Expr Trace::counted(const Expr& mask) {
  if (const auto found = counted_.find(mask.node().get()); found != counted_.end()) {
    return found->second;
  }
  const Shape& shape = shape_of(mask);
  const Size entries =
      is_known(shape) ? ceil_div(element_count(shape), mask_chunk) * (words_of_mask_chunk + 1) + 1
                      : Size(unknown);
  Expr table = make({"count", DType::i64, {entries}, {mask}, Counted{}});
  counted_.emplace(mask.node().get(), table);
  return table;
}

std::optional<Trace::Tally> Trace::tally_of(const Expr& mask) {
  if (const auto found = tallies_.find(mask.node().get()); found != tallies_.end()) {
    return found->second;
  }
  std::optional<Tally> result = tally(counted(mask));
  tallies_.emplace(mask.node().get(), result);
  return result;
}

}  // namespace ixjit
