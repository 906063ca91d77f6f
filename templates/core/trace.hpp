#pragma once

#include <cstdint>
#include <ixjit/expr.hpp>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sizes/shape.hpp"

namespace ixjit {

/// The tracing of one signature. While it lives, it is its thread's current one; they may nest.
///
/// Some shapes depend on data: a setting held in a tensor, or a mask's count. A template asks for
/// those here. In a call that runs a stage of the Function at once; `infer` has no data to give,
/// and `plan` refuses.
class Trace {
 public:
  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  virtual ~Trace();

  /// A value error outside a traced function.
  static Trace& current();

  /// The call's input of that index. Making a node from another Trace's input is a value error.
  Expr input(std::size_t index, DType dtype, const Shape& shape, std::string name);

  /// What messages call an input: its name, or nothing if `expr` is computed.
  std::optional<std::string> name_of(const Expr& expr) const;

  /// Of an input, in elements.
  virtual Shape strides_of(const Expr& input) const;

  /// Whether `expr` was made in this Trace.
  bool owns(const Expr& expr) const;

  /// Whether some extent or setting could not be told so far, which happens only under `infer`.
  bool has_unknowns() const { return has_unknowns_; }

  /// Whether nothing will run, as under `infer`. A choice of speed should then leave no guard.
  virtual bool wants_only_types() const { return false; }

  /// Whether some result overlaps an input, which a template may then prefer to leave as it is.
  bool is_in_place() const { return is_in_place_; }
  void set_in_place(bool in_place) { is_in_place_ = in_place; }

  /// While one lives, equal nodes are one, and an operation that changes nothing makes no alias.
  /// That is for `vjp`, whose own values nobody can name, and keeps nested gradients small.
  class Sharing {
   public:
    Sharing() : trace_(current()), outer_(std::exchange(trace_.shares_nodes_, true)) {}
    Sharing(const Sharing&) = delete;
    Sharing& operator=(const Sharing&) = delete;
    ~Sharing() { trace_.shares_nodes_ = outer_; }

   private:
    Trace& trace_;
    bool outer_;
  };
  bool shares_nodes() const { return shares_nodes_; }

  /// Every Checked node made so far, in order.
  const std::vector<Expr>& checks() const { return checks_; }

  /// The elements of an integer tensor, row-major, of which a u64 beyond i64 is negative.
  /// None under `infer`.
  virtual std::optional<std::vector<Size>> read(const Expr& setting) = 0;

  struct Tally {
    Expr table;  ///< the computed table, now one more input
    Size count;
  };

  /// Computes a Counted node and reads its last element. None under `infer`.
  virtual std::optional<Tally> tally(const Expr& counted) = 0;

  /// The Counted node of a mask that has elements, and its Tally. Each is made once a mask.
  Expr counted(const Expr& mask);
  std::optional<Tally> tally_of(const Expr& mask);

 private:
  friend Expr make(Node node);

  Trace* outer_;
  std::uint64_t serial_;
  std::size_t nodes_made_ = 0;
  bool has_unknowns_ = false;
  bool is_in_place_ = false;
  bool shares_nodes_ = false;
  std::unordered_multimap<std::size_t, Expr> shared_;  ///< by hash
  std::unordered_map<const Node*, Expr> counted_;
  std::unordered_map<const Node*, std::optional<Tally>> tallies_;
  std::vector<Expr> checks_;
};

}  // namespace ixjit
