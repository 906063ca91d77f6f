// Reverse-mode differentiation. It builds only Exprs, so it nests; it visits each tensor once, and
// never recurses along the expression.

#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/fail.hpp"
#include "templates/core/constant.hpp"
#include "templates/core/elementwise.hpp"
#include "templates/core/number.hpp"
#include "templates/core/selection.hpp"
#include "templates/core/shape.hpp"
#include "templates/core/trace.hpp"
#include "templates/gradients/sum.hpp"

namespace ixjit {
namespace {

class Backward {
 public:
  Backward(const std::vector<Expr>& ys, const std::vector<Expr>& wrt) {
    for (const Expr& x : wrt) state_of(x).is_asked_for = true;
    for (const Expr& y : ys) visit(y);
  }

  /// The user's own `g` must stay whole in the result, for an outer `vjp` to find.
  void seed(const Expr& y, const Expr& g) {
    state_of(y).is_reached = true;
    state_of(y).gradients.push_back(part_of(g) ? alias(g, {g}) : g);
  }

  std::vector<std::optional<Expr>> gradients_of(const std::vector<Expr>& xs) {
    // A gradient has the type of its tensor, which is all that `infer` asks.
    const bool only_types = Trace::current().has_unknowns();
    for (; !only_types && !order_.empty(); order_.pop_back()) pass_back(*order_.back());

    std::vector<std::optional<Expr>> gradients;
    for (const Expr& x : xs) {
      gradients.push_back(only_types ? placeholder("vjp", x.dtype(), shape_of(x)) : gradient_of(x));
    }
    return gradients;
  }

 private:
  struct State {
    bool is_visited = false;
    bool is_asked_for = false;  ///< it is one of `wrt`
    bool is_needed = false;     ///< it is that, or depends on one
    bool is_reached = false;    ///< it has a gradient, if only one of zeros
    /// If it ends a chain of moves, the last of them that may repeat elements.
    const Expr* repeater = nullptr;
    std::vector<Expr> gradients;
  };

  std::optional<Expr> gradient_of(const Expr& x) {
    const State& state = state_of(x);
    if (!state.is_reached) return std::nullopt;
    const Expr g =
        state.gradients.empty() ? uniform(x.dtype(), shape_of(x)) : state.gradients.front();
    return alias(g, {g});
  }

  State& state_of(const Expr& expr) { return states_[identity_of(expr)]; }

  /// Appends the needed tensors under `root` to the order, each after its sources.
  void visit(const Expr& root) {
    std::vector<std::pair<const Expr*, std::size_t>> path;
    const auto enter = [&](const Expr& expr) {
      if (!std::exchange(state_of(expr).is_visited, true)) path.emplace_back(&expr, 0);
    };
    for (enter(root); !path.empty();) {
      const Expr& expr = *path.back().first;
      if (const std::size_t next = path.back().second++; next < sources_of(expr).size()) {
        enter(sources_of(expr)[next]);
        continue;
      }
      State& state = state_of(expr);
      state.is_needed = state.is_asked_for || std::ranges::count(wanted_sources(expr), true) > 0;
      if (state.is_needed && !state.is_asked_for) state.repeater = find_repeater(expr);
      if (state.is_needed) order_.push_back(&expr);
      path.pop_back();
    }
  }

  const Expr* find_repeater(const Expr& expr) {
    const bool is_move = originals_of(expr) != nullptr || remap_of(expr);
    if (!is_move || Trace::current().has_unknowns()) return nullptr;
    const Expr& source = sources_of(expr).front();
    return surely_at_most(element_count(shape_of(expr)), element_count(shape_of(source)))
               ? state_of(source).repeater
               : &expr;
  }

  /// Whether one does. That sets the order of additions, so it is guarded.
  bool repeats(const Expr& expr) {
    for (const Expr* move = state_of(expr).repeater; move != nullptr;) {
      const Expr& source = sources_of(*move).front();
      if (element_count(shape_of(*move)) > element_count(shape_of(source))) return true;
      move = state_of(source).repeater;
    }
    return false;
  }

  /// Maps compose before a gradient is taken, so that of a few windows visits only those.
  bool pass_parts_back(const Expr& expr) {
    const std::vector<Expr>& received = state_of(expr).gradients;
    if ((received.size() == 1 && !part_of(received.front())) || !repeats(expr)) return false;
    const auto sent =
        originals_of(expr) != nullptr ? std::optional(received) : sent_through(expr, received);
    if (!sent) return false;
    State& source = state_of(sources_of(expr).front());
    source.is_reached = true;
    source.gradients.insert(source.gradients.end(), sent->begin(), sent->end());
    return true;
  }

  std::vector<bool> wanted_sources(const Expr& expr) {
    std::vector<bool> wanted;
    for (const Expr& source : sources_of(expr)) wanted.push_back(state_of(source).is_needed);
    return wanted;
  }

  void pass_back(const Expr& expr) {
    if (!state_of(expr).is_reached) return;
    const std::span<const Expr> sources = sources_of(expr);
    for (const Expr& source : sources) {
      if (is_inexact(source.dtype())) state_of(source).is_reached = true;
    }
    std::vector<Expr>& received = state_of(expr).gradients;
    if (received.empty() || pass_parts_back(expr)) return;
    const Expr g = sum_gradients(received);
    received = {g};

    const std::vector<bool> wanted = wanted_sources(expr);
    if (std::ranges::count(wanted, true) == 0) return;
    const Gradients passed =
        originals_of(expr) != nullptr ? Gradients{g} : expr.node()->gradient(expr, g, wanted);
    for (std::size_t k = 0; k < passed.size(); ++k) {
      const std::optional<Expr>& one = passed[k];
      if (!wanted[k] || !one) continue;
      state_of(sources[k]).is_reached = true;
      state_of(sources[k]).gradients.push_back(*one);
    }
  }

  std::unordered_map<const void*, State> states_;
  std::vector<const Expr*> order_;
};

std::vector<Argument> one_or_many(const Argument& argument) {
  return argument.is_sequence() ? argument.items() : std::vector<Argument>(1, argument);
}

std::vector<Expr> vjp_tensors(std::string_view name, const Argument& argument) {
  std::vector<Expr> tensors;
  for (const Argument& item : one_or_many(argument)) {
    if (item.kind() != Argument::Kind::tensor) {
      fail(ErrorKind::type, "vjp: {} is a tensor or a list of them, not {}", name, describe(item));
    }
    if (!Trace::current().owns(item.tensor())) {
      fail(ErrorKind::value, "vjp: {} was traced in another function; pass it in instead", name);
    }
    tensors.push_back(item.tensor());
  }
  return tensors;
}

Expr read_seed(const Expr& y, const Argument& g) {
  if (g.kind() == Argument::Kind::number) {
    return uniform(y.dtype(), shape_of(y), to_bits("vjp", g.number(), y.dtype()));
  }
  Expr seed = to_tensor("vjp", "g", g, y.dtype());
  require_dtype("vjp", "g", seed, y.dtype());
  require_gradient_shape("vjp", seed, shape_of(y));
  return seed;
}

std::vector<std::optional<Expr>> gradients_or_none(const Argument& y, const Argument& wrt,
                                                   const Argument& g) {
  const std::vector<Expr> ys = vjp_tensors("y", y);
  const std::vector<Expr> xs = vjp_tensors("wrt", wrt);
  const std::vector<Argument> gs = one_or_many(g);
  if (gs.size() != ys.size()) {
    fail(ErrorKind::value, "vjp: y holds {} tensors, but g holds {}", ys.size(), gs.size());
  }
  const Trace::Sharing sharing;
  Backward backward(ys, xs);
  for (std::size_t k = 0; k < ys.size(); ++k) {
    if (gs[k].kind() != Argument::Kind::none) backward.seed(ys[k], read_seed(ys[k], gs[k]));
  }
  return backward.gradients_of(xs);
}

}  // namespace

Expr stop_gradient(const Expr& x) { return alias(x, {}); }

std::vector<Expr> vjp(const Argument& y, const Argument& wrt, const Argument& g) {
  const std::vector<std::optional<Expr>> found = gradients_or_none(y, wrt, g);
  std::vector<Expr> gradients = vjp_tensors("wrt", wrt);
  for (std::size_t k = 0; k < found.size(); ++k) {
    const std::optional<Expr>& one = found[k];
    gradients[k] = one ? *one : uniform(gradients[k].dtype(), shape_of(gradients[k]));
  }
  return gradients;
}

std::vector<std::optional<Expr>> internal::vjp_or_none(const std::vector<Expr>& ys,
                                                       const std::vector<Expr>& wrt,
                                                       const std::vector<Expr>& gs) {
  return gradients_or_none(ys, wrt, gs);
}

}  // namespace ixjit
