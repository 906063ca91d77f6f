// The store of terms, and the constructors of values. Coordinates are in coordinates.cpp and
// divisions.cpp.

#include "codegen/terms/graph.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/fail.hpp"
#include "base/interrupt.hpp"

namespace ixjit {
namespace {

std::uint64_t hash_of(const TermData& data) {
  std::uint64_t hash =
      static_cast<std::uint64_t>(data.op) << 8U | static_cast<std::uint64_t>(data.dtype);
  const auto mix = [&hash](auto word) {
    hash = (hash ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 29U;
  };
  for (const Term operand : data.operands) mix(operand.id);
  for (const Addend& addend : data.addends) {
    mix(addend.factor.identity().first);
    mix(addend.term.id);
  }
  for (const Size size : {data.bound, data.number, data.bits.low, data.pointer.offset}) {
    mix(size.identity().first);
  }
  mix(data.pointer.index);
  return hash;
}

bool same_term(const TermData& a, const TermData& b) {
  const auto same = [](Size ours, Size theirs) { return ours.identity() == theirs.identity(); };
  return a.op == b.op && a.dtype == b.dtype && a.operands == b.operands && same(a.bound, b.bound) &&
         same(a.number, b.number) && same(a.bits.low, b.bits.low) &&
         same(a.bits.high, b.bits.high) && a.pointer.same_tensor(b.pointer) &&
         same(a.pointer.offset, b.pointer.offset) && a.addends == b.addends;
}

/// Nothing is claimed of a 64-bit integer: a u64 may not even fit in a Range.
Range range_of_dtype(DType dtype) {
  if (!is_integer(dtype) || size_of(dtype) == 8) return {};
  const std::int64_t count = std::int64_t{1} << (8 * size_of(dtype));
  return is_signed(dtype) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

}  // namespace

struct Graph::Store {
  using Quotients = std::map<std::pair<std::uint32_t, std::pair<std::int64_t, bool>>, Term>;

  std::deque<TermData> terms;
  std::unordered_multimap<std::uint64_t, std::uint32_t> by_hash;
  Quotients quotients;

  // In the order in which they came, for a Scope to take back.
  std::vector<std::uint64_t> hashes;
  std::vector<Quotients::iterator> remembered;
};

Graph::Scope::Scope(Graph& graph)
    : graph_(graph), terms_(graph.size()), quotients_(graph.store_->remembered.size()) {}

Graph::Scope::~Scope() {
  Store& store = *graph_.store_;
  for (; store.remembered.size() > quotients_; store.remembered.pop_back()) {
    store.quotients.erase(store.remembered.back());
  }
  for (; store.hashes.size() > terms_; store.hashes.pop_back()) {
    auto found = store.by_hash.equal_range(store.hashes.back()).first;
    while (found->second != store.hashes.size() - 1) ++found;
    store.by_hash.erase(found);
    store.terms.pop_back();
  }
}

Graph::Graph() : store_(std::make_unique<Store>()) {}
Graph::~Graph() = default;

const TermData& Graph::operator[](Term term) const { return store_->terms[term.id]; }

std::size_t Graph::size() const { return store_->terms.size(); }

Term& Graph::remembered_quotient(Term a, Size divisor) {
  const auto [found, is_new] = store_->quotients.try_emplace({a.id, divisor.identity()});
  if (is_new) store_->remembered.push_back(found);
  return found->second;
}

Term Graph::intern(TermData data) {
  poll_interrupt();
  const std::uint64_t hash = hash_of(data);
  const auto [first, last] = store_->by_hash.equal_range(hash);
  for (auto found = first; found != last; ++found) {
    if (same_term(store_->terms[found->second], data)) return {this, found->second};
  }
  for (const Term operand : data.operands) {
    data.may_be_void |= operand && (*this)[operand].may_be_void;
  }
  for (const Addend& addend : data.addends) data.may_be_void |= (*this)[addend.term].may_be_void;
  const auto id = static_cast<std::uint32_t>(size());
  store_->terms.push_back(std::move(data));
  store_->by_hash.emplace(hash, id);
  store_->hashes.push_back(hash);
  return {this, id};
}

std::optional<bool> Graph::decided(Term condition) const {
  const TermData& data = (*this)[condition];
  if (data.op != Op::constant || data.bits.low.varies()) return std::nullopt;
  return !data.bits.low.is(0);
}

Term Graph::constant(DType dtype, SizedBits bits) {
  return intern({.op = Op::constant, .dtype = dtype, .bits = bits, .range = range_of_dtype(dtype)});
}

Term Graph::baked(DType dtype, Size value) {
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * size_of(dtype));
  return intern(
      {.op = Op::constant,
       .dtype = dtype,
       .number = 1,
       .bits = value.varies() ? value : Size(static_cast<std::uint64_t>(value.hint()) & mask),
       .range = range_of_dtype(dtype)});
}

Term Graph::load(DType dtype, Pointer base, Term byte_offset) {
  return intern({.op = Op::load,
                 .dtype = dtype,
                 .operands = {byte_offset},
                 .pointer = base,
                 .range = range_of_dtype(dtype)});
}

Term Graph::sorted(Term a) {
  TermData data = (*this)[a];
  data.number = 1;
  return data.op == Op::load ? intern(std::move(data)) : a;
}

Term Graph::cast(Term a, DType dtype) {
  const TermData& from = (*this)[a];
  if (from.dtype == dtype) return a;
  const Range whole = range_of_dtype(dtype);
  const bool keeps_value =
      is_integer(from.dtype) && is_integer(dtype) &&
      surely_at_most(dtype == DType::u64 ? Size(0) : whole.low, from.range.low) &&
      surely_at_most(from.range.high, whole.high);
  // A coordinate that was narrowed without loss is still one that the simplifier can read.
  if (from.op == Op::cast && dtype == DType::i64 && is_integer(from.dtype)) {
    const TermData& origin = (*this)[from.operands[0]];
    if (origin.dtype == dtype && surely_at_most(0, origin.range.low) &&
        surely_equal(origin.range.low, from.range.low) &&
        surely_equal(origin.range.high, from.range.high)) {
      return from.operands[0];
    }
  }
  return intern(
      {.op = Op::cast, .dtype = dtype, .operands = {a}, .range = keeps_value ? from.range : whole});
}

Term Graph::select(Term condition, Term if_true, Term if_false) {
  const TermData& test = (*this)[condition];
  const TermData& yes = (*this)[if_true];
  const TermData& no = (*this)[if_false];
  ensure(test.dtype == DType::boolean && yes.dtype == no.dtype, "a select of mixed dtypes");
  if (const std::optional<bool> truth = decided(condition)) return *truth ? if_true : if_false;
  if (if_true == if_false) return if_true;
  return intern({.op = Op::select,
                 .dtype = yes.dtype,
                 .operands = {condition, if_true, if_false},
                 .range = yes.range.hull(no.range)});
}

Term Graph::apply(Op op, Term a, Term b) {
  const DType dtype = (*this)[a].dtype;
  const OpTraits& traits = traits_of(op);
  ensure(traits.computes() && (traits.arity == 2) == static_cast<bool>(b), "a misused operation");
  ensure(!b || (*this)[b].dtype == dtype, "an operation on mixed dtypes");
  if (op == Op::less && known(b)) return below(a, known(b).value_or(0));
  if (op == Op::bit_and && dtype == DType::boolean) {
    // Conditions that templates join must fold as their loops are split.
    for (const auto& [test, other] : {std::pair(a, b), std::pair(b, a)}) {
      const Op computed = (*this)[other].op;
      const bool is_0_or_1 = computed == Op::within || traits_of(computed).computes();
      if (test == truth(false)) return test;
      if (test == truth(true) && is_0_or_1) return other;
    }
    if (a == truth(true) && b == a) return a;
  }
  return unfolded(op, is_comparison(op) ? DType::boolean : dtype, {a, b});
}

Term Graph::unfolded(Op op, DType dtype, const std::array<Term, 3>& operands) {
  return intern({.op = op, .dtype = dtype, .operands = operands, .range = range_of_dtype(dtype)});
}

Term Graph::rebuild(const TermData& original, const std::array<Term, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (original.op) {
    case Op::quotient:
      return quotient(a, original.bound);
    case Op::remainder:
      return remainder(a, original.bound);
    case Op::clamp:
      return clamp(a, original.bound);
    case Op::wrap:
      return wrap(a, original.bound);
    case Op::check:
      return check(a, original.bound, b);
    case Op::within:
      return within(a, original.bound);
    case Op::constant:
      return intern(original);
    case Op::load: {
      const Term loaded = load(original.dtype, original.pointer, a);
      return original.number.is(1) ? sorted(loaded) : loaded;
    }
    case Op::cast:
      return cast(a, original.dtype);
    case Op::select:
      return select(a, b, c);
    default:
      return traits_of(original.op).computes() ? apply(original.op, a, b)
                                               : unfolded(original.op, original.dtype, operands);
  }
}

}  // namespace ixjit
