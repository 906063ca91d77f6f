#include "templates/core/node.hpp"

#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <new>
#include <utility>

#include "base/fail.hpp"
#include "base/interrupt.hpp"
#include "base/tensor_type.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// More than the longest text spells out. A short one can multiply its nodes, as nested gradients
/// do, and must not take all memory.
constexpr std::size_t most_nodes = std::size_t{1} << 21;

/// Drops references from a list instead of recursively, so that a chain of any length can be freed.
void release_operands(std::vector<Expr> operands) {
  thread_local std::vector<Expr>* pending = nullptr;
  if (pending != nullptr) {
    try {
      for (Expr& operand : operands) pending->push_back(std::move(operand));
    } catch (const std::bad_alloc&) {
      operands.clear();  // by recursion after all, which gives memory back
    }
    return;
  }
  pending = &operands;
  while (!operands.empty()) {
    const Expr last = std::move(operands.back());
    operands.pop_back();
  }
  pending = nullptr;
}

void delete_node(Node* node) {
  std::vector<Expr> operands = std::move(node->operands);
  delete node;
  release_operands(std::move(operands));
}

/// The deleter of an alias, which is what tells it from its original.
struct AliasOwner {
  std::vector<Expr> originals;
  std::vector<Expr> value;

  void operator()(const Node* /*shared*/) {
    release_operands(std::move(originals));
    release_operands(std::move(value));
  }
};

void require_owned(const Trace& trace, std::string_view operation, const Expr& expr) {
  if (trace.owns(expr)) return;
  fail(ErrorKind::value,
       "{}: an operand was traced in another function or an earlier call; pass it in instead",
       operation);
}

std::size_t hash_of(const Node& node) {
  std::size_t hash = std::hash<std::string_view>{}(node.operation);
  const auto mix = [&hash](auto word) {
    hash = hash * 0x9e3779b1U + std::hash<decltype(word)>{}(word);
  };
  mix(node.parameter.value_or(SizedBits{}).low.identity().first);
  for (const Size extent : node.shape) mix(extent.identity().first);
  for (const Expr& operand : node.operands) mix(identity_of(operand));
  return hash;
}

bool is_same(const Node& a, const Node& b) {
  const auto parameter_of = [](const Node& node) {
    const SizedBits bits = node.parameter.value_or(SizedBits{});
    return std::pair(bits.low.identity(), bits.high.identity());
  };
  return a.operation == b.operation && parameter_of(a) == parameter_of(b) && a.dtype == b.dtype &&
         std::ranges::equal(a.shape, b.shape, {}, &Size::identity, &Size::identity) &&
         std::ranges::equal(a.operands, b.operands, {}, identity_of, identity_of);
}

/// Refuses a type that is too large in this call, and guards that it is fit in every other.
void validate_type(const Node& node) {
  try {
    validate({node.dtype, node.hints}, "the result", /*may_be_unknown=*/true);
  } catch (const Error& error) {
    node.shape.pinned();  // the function may catch the error, and go on
    fail(error.kind(), "{}: {}", node.operation, error.what());
  }
  if (!varies(node.shape)) return;
  Size bytes = size_of(node.dtype);
  for (const Size extent : node.shape) {
    ensure(extent >= 0, "a negative extent");  // which the tape may not have been able to prove
    bytes *= extent;
  }
}

/// A node that is empty along with an operand that always is says so, lest its rule read that one.
void settle_emptiness(Node& node) {
  const auto is_void = [](const Expr& operand) { return is_surely_empty(shape_of(operand)); };
  if (is_surely_empty(node.shape) || std::ranges::none_of(node.operands, is_void)) return;
  const auto zero = std::ranges::find(node.shape, 0, &Size::hint);
  if (zero != node.shape.end() && *zero == 0) *zero = 0;
}

const Node& node_of_expr(const Expr& expr) {
  if (!expr.node()) fail(ErrorKind::value, "this Expr is empty; it may have been moved from");
  return *expr.node();
}

}  // namespace

DType Expr::dtype() const { return node_of_expr(*this).dtype; }

std::size_t Expr::ndim() const { return shape_of(*this).size(); }

const Shape& shape_of(const Expr& x) { return node_of_expr(x).shape; }

std::span<const Size> internal::extents_of(const Expr& x) { return shape_of(x); }

const Dims& Expr::shape() const {
  shape_of(*this).pinned();
  return node_->hints;
}

std::int64_t Expr::extent(std::int64_t axis) const {
  const std::int64_t rank = std::ssize(shape_of(*this));
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::value, "extent: axis {} is out of range for rank {}", axis, rank);
  }
  const std::int64_t found = node_->shape[static_cast<std::size_t>(axis < 0 ? axis + rank : axis)];
  if (found == unknown) {
    fail(ErrorKind::value,
         "infer: axis {} of {} has no extent to compute with; give its entry of shape() as it is "
         "to an operation, or infer with that extent known",
         axis, to_string(TensorType{dtype(), node_->hints}));
  }
  return found;
}

Expr make(Node node) {
  poll_interrupt();
  Trace& trace = Trace::current();
  const bool is_shared = trace.shares_nodes() && node.parameter;
  const std::size_t hash = is_shared ? hash_of(node) : 0;
  for (auto [known, end] = trace.shared_.equal_range(hash); is_shared && known != end; ++known) {
    if (is_same(*known->second.node(), node)) return known->second;
  }
  if (++trace.nodes_made_ > most_nodes) {
    fail(ErrorKind::value, "{}: the function is past the limit of {} steps; cut it into several",
         node.operation, most_nodes);
  }
  node.hints = node.shape.hint();
  validate_type(node);
  for (const Expr& operand : node.operands) require_owned(trace, node.operation, operand);
  settle_emptiness(node);
  const auto* mapped = std::get_if<Mapped>(&node.rule);
  if (!is_known(node.shape) || (mapped != nullptr && !mapped->element)) trace.has_unknowns_ = true;
  node.trace = trace.serial_;
  node.serial = trace.nodes_made_;

  Expr made(std::shared_ptr<Node>(new Node(std::move(node)), delete_node));
  if (std::holds_alternative<Checked>(made.node()->rule)) trace.checks_.push_back(made);
  if (is_shared) trace.shared_.emplace(hash, made);
  return made;
}

Gradient linear(std::function<Expr(const Expr& g)> transposed) {
  return [transposed = std::move(transposed)](const Expr&, const Expr& g,
                                              const std::vector<bool>&) -> Gradients {
    return {transposed(g)};
  };
}

Expr placeholder(std::string_view operation, DType dtype, const Shape& shape) {
  return make({operation, dtype, shape, {}, Mapped{}});
}

Expr alias(const Expr& value, std::vector<Expr> originals) {
  require_owned(Trace::current(), "copy", value);
  for (const Expr& original : originals) require_owned(Trace::current(), "copy", original);
  return Expr({value.node().get(), AliasOwner{std::move(originals), {value}}});
}

Expr alias(const Expr& x) { return Trace::current().shares_nodes() ? x : alias(x, {x}); }

Expr ignoring(const Expr& value, std::vector<Expr> unread) {
  unread.insert(unread.begin(), value);
  return alias(value, std::move(unread));
}

const std::vector<Expr>* originals_of(const Expr& expr) {
  const auto* owner = std::get_deleter<AliasOwner>(expr.node());
  return owner == nullptr ? nullptr : &owner->originals;
}

const void* identity_of(const Expr& expr) {
  if (const std::vector<Expr>* originals = originals_of(expr)) return originals;
  return expr.node().get();
}

std::span<const Expr> sources_of(const Expr& expr) {
  if (const std::vector<Expr>* originals = originals_of(expr)) return *originals;
  return expr.node()->gradient ? expr.node()->operands : std::span<const Expr>();
}

std::vector<const Expr*> parts_of(const Expr& expr) {
  const auto* owner = std::get_deleter<AliasOwner>(expr.node());
  std::vector<const Expr*> parts;
  for (const Expr& part : owner != nullptr ? owner->originals : expr.node()->operands) {
    parts.push_back(&part);
  }
  if (owner != nullptr) parts.push_back(&owner->value.front());
  return parts;
}

Expr remade(const Expr& expr, std::vector<Expr> parts) {
  if (originals_of(expr) == nullptr) {
    Node node = *expr.node();
    node.operands = std::move(parts);
    return make(std::move(node));
  }
  const Expr value = parts.back();
  parts.pop_back();
  return alias(value, std::move(parts));
}

}  // namespace ixjit
