#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <ixjit/internal/recording.hpp>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/fail.hpp"
#include "base/tensor_type.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/node.hpp"
#include "templates/core/trace.hpp"

namespace ixjit {
namespace {

/// Gradients ask for no data: settings are in their rules, and a mask's table is an operand.
class GradientTrace final : public Trace {
  std::optional<std::vector<Size>> read(const Expr& /*setting*/) override { refuse(); }
  std::optional<Tally> tally(const Expr& /*counted*/) override { refuse(); }

  [[noreturn]] static void refuse() { fail(ErrorKind::runtime, "a gradient asked for data"); }
};

/// All that `roots` were made from, themselves included, each after its parts.
std::vector<const Expr*> in_order(const std::vector<Expr>& roots) {
  std::vector<const Expr*> order;
  std::unordered_set<const void*> seen;
  std::vector<std::pair<const Expr*, std::vector<const Expr*>>> path;
  const auto enter = [&](const Expr& expr) {
    if (!seen.insert(identity_of(expr)).second) return;
    std::ranges::reverse(path.emplace_back(&expr, parts_of(expr)).second);
  };
  for (const Expr& root : roots) {
    for (enter(root); !path.empty();) {
      auto& [expr, parts] = path.back();
      if (parts.empty()) {
        order.push_back(expr);
        path.pop_back();
        continue;
      }
      const Expr* next = parts.back();
      parts.pop_back();
      enter(*next);
    }
  }
  return order;
}

bool takes_gradient(const Expr& x) { return !is_integer(x.dtype()) && x.dtype() != DType::boolean; }

/// All that a gradient of `result` flows to, itself included.
std::unordered_set<const void*> upstream_of(const Expr& result) {
  std::unordered_set<const void*> reached;
  for (std::vector unvisited{&result}; !unvisited.empty();) {
    const Expr& expr = *unvisited.back();
    unvisited.pop_back();
    if (!takes_gradient(expr) || !reached.insert(identity_of(expr)).second) continue;
    for (const Expr& source : sources_of(expr)) unvisited.push_back(&source);
  }
  return reached;
}

}  // namespace

Recording::Recording(std::vector<Expr> inputs, std::vector<Expr> results)
    : inputs_(std::move(inputs)), results_(std::move(results)) {}

std::vector<Expr> Recording::replay(std::span<const Expr> inputs) const {
  std::unordered_map<const void*, Expr> made;
  ensure(inputs.size() == inputs_.size(), "a replay with another number of inputs");
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const SizedType then{inputs_[at].dtype(), shape_of(inputs_[at])};
    const SizedType now{inputs[at].dtype(), shape_of(inputs[at])};
    if (now != then) {
      fail(ErrorKind::value, "the backward pass was given {} where the forward pass had {}",
           to_string(now), to_string(then));
    }
    made.emplace(identity_of(inputs_[at]), inputs[at]);
  }

  for (const Expr* expr : in_order(results_)) {
    if (made.contains(identity_of(*expr))) continue;
    const std::vector<const Expr*> old_parts = parts_of(*expr);
    if (old_parts.empty() && std::holds_alternative<Input>(expr->node()->rule)) continue;
    std::vector<Expr> parts;
    for (const Expr* part : old_parts) {
      // The one kind of input that is not listed is the table of the mask before it.
      const auto found = made.find(identity_of(*part));
      parts.push_back(found != made.end() ? found->second : Trace::current().counted(parts.at(0)));
    }
    made.emplace(identity_of(*expr), remade(*expr, std::move(parts)));
  }

  std::vector<Expr> results;
  for (const Expr& result : results_) results.push_back(made.at(identity_of(result)));
  return results;
}

Expr Recording::zeros_for(std::size_t input) const {
  return uniform(inputs_.at(input).dtype(), shape_of(inputs_[input]));
}

Recording::Places Recording::differentiable(const Places& wanted) const {
  std::unordered_set<const void*> found;
  const auto is_found = [&](const Expr& expr) { return found.contains(identity_of(expr)); };
  for (const std::size_t input : wanted) found.insert(identity_of(inputs_.at(input)));
  for (const Expr* expr : in_order(results_)) {
    if (takes_gradient(*expr) && std::ranges::any_of(sources_of(*expr), is_found)) {
      found.insert(identity_of(*expr));
    }
  }
  Places places;
  for (std::size_t result = 0; result < results_.size(); ++result) {
    if (is_found(results_[result])) places.push_back(result);
  }
  return places;
}

Recording::Places Recording::sources(std::size_t result, const Places& wanted) const {
  const std::unordered_set<const void*> reached = upstream_of(results_.at(result));
  Places places = wanted;
  std::erase_if(
      places, [&](std::size_t input) { return !reached.contains(identity_of(inputs_.at(input))); });
  return places;
}

Recording::Places Recording::feeders(std::size_t result, const Places& others) const {
  if (others.size() < 2) return {};
  std::unordered_set<const void*> reached = upstream_of(results_.at(result));
  reached.erase(identity_of(results_[result]));
  Places places;
  for (const std::size_t other : others) {
    const Expr& value = results_.at(other);
    if (!sources_of(value).empty() && reached.erase(identity_of(value)) != 0) {
      places.push_back(other);
    }
  }
  return places;
}

Recording Recording::starting_from(const Places& results) const {
  Recording rest = *this;
  for (const std::size_t result : results) rest.inputs_.push_back(results_.at(result));
  return rest;
}

BackwardPass Recording::backward(const Places& wanted, const Places& seeded) const {
  GradientTrace trace;
  std::size_t count = 0;
  const auto input_like = [&](const Expr& x) {
    return trace.input(count++, x.dtype(), shape_of(x), x.node()->name);
  };
  std::vector<Expr> xs;
  for (const Expr& input : inputs_) xs.push_back(input_like(input));
  const std::vector<Expr> results = replay(xs);

  std::vector<Expr> ys;
  std::vector<Expr> given;
  for (const std::size_t result : seeded) {
    ys.push_back(results.at(result));
    given.push_back(input_like(ys.back()));
  }
  std::vector<Expr> wrt;
  for (const std::size_t input : wanted) wrt.push_back(xs.at(input));

  Places reaches;
  std::vector<Expr> gradients;
  for (std::size_t at = 0; const std::optional<Expr>& gradient : vjp_or_none(ys, wrt, given)) {
    if (gradient) {
      reaches.push_back(wanted[at]);
      gradients.push_back(*gradient);
    }
    ++at;
  }

  std::unordered_set<const void*> used;
  for (const Expr* expr : in_order(gradients)) used.insert(identity_of(*expr));
  Places reads;
  for (std::size_t at = 0; at < xs.size(); ++at) {
    if (!used.contains(identity_of(xs[at]))) continue;
    reads.push_back(at);
    given.push_back(xs[at]);
  }
  return {{std::move(given), std::move(gradients)}, std::move(reads), std::move(reaches)};
}

std::size_t Recording::bytes() const {
  std::size_t total = 0;
  for (const Expr* expr : in_order(results_)) {
    const auto* literal = std::get_if<Literal>(&expr->node()->rule);
    total += 2 * sizeof(Node) + (literal != nullptr ? literal->bytes.size() : 0);
  }
  return total;
}

Expr internal::differentiated_as(const Expr& value, const Expr& original) {
  if (value.dtype() != original.dtype() || shape_of(value) != shape_of(original)) {
    fail(ErrorKind::value, "{} cannot have the gradient of {}", type_name(value),
         type_name(original));
  }
  return stand_in(value, original);
}

const void* internal::address_of(const Expr& value) { return identity_of(value); }

Expr internal::constant_of(DType dtype, const Dims& shape, std::span<const std::byte> bytes) {
  if (!is_known(shape) || std::ssize(bytes) != element_count(shape) * size_of(dtype)) {
    fail(ErrorKind::value, "{} bytes are not those of a constant {}", bytes.size(),
         to_string(TensorType{dtype, shape}));
  }
  return make({"constant", dtype, shape, {}, Literal{{bytes.begin(), bytes.end()}}});
}

}  // namespace ixjit
