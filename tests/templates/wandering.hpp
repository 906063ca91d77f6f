#pragma once

// Expressions whose extents and numbers wander from call to call.

#include <bit>
#include <cstdint>
#include <ixjit/internal/expressions.hpp>
#include <map>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace ixjit::testing {

struct WanderingCase {
  /// A lambda of the text form.
  std::string text;
  /// Between spaces: a type whose extents may be letters, or one letter for a number.
  std::string operands;
  std::size_t most_plans;
};

/// The letters' values in one call: `s`, `t` and `u` may be negative, and `a` is a float.
class Letters {
 public:
  explicit Letters(std::mt19937& random) : random_(random) {}

  std::int64_t operator[](const std::string& letter) {
    const auto draw = [&](int low, int high) {
      return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
    };
    const bool is_signed = letter == "s" || letter == "t" || letter == "u";
    std::int64_t value = is_signed ? draw(-7, 7) : draw(0, 6);
    if (letter == "a") value = std::bit_cast<std::int64_t>(draw(-20, 20) * 0.3);
    return values_.try_emplace(letter, value).first->second;
  }

 private:
  std::mt19937& random_;
  std::map<std::string, std::int64_t> values_;
};

/// A tensor or a number of one call.
struct WanderingOperand {
  std::optional<DType> dtype;  ///< none for a number
  bool is_float = false;
  Dims words;  ///< the extents, or the number
  std::vector<bool> varies;

  Scalar number(Size word) const { return is_float ? float_scalar(word) : integer_scalar(word); }
};

inline std::vector<WanderingOperand> draw_operands(const WanderingCase& row, Letters& letters) {
  std::vector<WanderingOperand> operands;
  std::istringstream all(row.operands);
  for (std::string spelling; all >> spelling;) {
    WanderingOperand& operand = operands.emplace_back();
    operand.is_float = spelling == "a";
    if (const std::size_t open = spelling.find('['); open != std::string::npos) {
      operand.dtype = parse_dtype(spelling.substr(0, open));
      spelling = spelling.substr(open + 1, spelling.size() - open - 2);
    }
    std::istringstream words(spelling);
    for (std::string word; std::getline(words, word, ',');) {
      operand.varies.push_back(word[0] > '9');
      operand.words.push_back(operand.varies.back() ? letters[word] : std::stoll(word));
    }
  }
  return operands;
}

/// `concat` of that many pieces, each of a length of its own.
inline WanderingCase wandering_pieces(int count, const std::string& before,
                                      const std::string& after) {
  WanderingCase row{.most_plans = 1};
  std::string names;
  for (int k = 0; k < count; ++k) {
    names += (k == 0 ? "p" : ", p") + std::to_string(k);
    row.operands += "f32[n" + std::to_string(k) + ",m] ";
  }
  row.text = "lambda " + names + ": " + before + "[" + names + "]" + after;
  return row;
}

/// With the plans that each one's meaning needs: for a sign, a broadcast, an axis with nothing to
/// look up, or the order of additions.
inline std::vector<WanderingCase> wandering_cases() {
  const std::string x = "f32[n,m] ";
  const std::string indexed = x + "i64[k] ";
  const std::string offsets = "minimum(cumsum(i % 3, include_initial=True), x.shape[0])";
  return {
      {"lambda x: x.T", x, 1},
      {"lambda x: flip(x)", x, 1},
      {"lambda x: x[1:, :-1]", x, 1},
      {"lambda x: x[1:] - x[:-1]", x, 1},
      {"lambda x: x[-3:, 1::2]", x, 1},
      {"lambda x: x[::-2, 4:0:-3]", x, 1},
      {"lambda x: x[::2**63 - 1, ::-2**63]", x, 2},
      {"lambda x, p, q: x[p:q]", x + "p q", 1},
      {"lambda x, s, t: x[s:t]", x + "s t", 4},
      {"lambda x, s, t, u: x[:, s:t:u]", x + "s t u", 8},
      {"lambda x, p: x[p:p + 3, ::2] * 2", x + "p", 2},
      {"lambda x, t: x[t:t - 2:-1]", x + "t", 5},
      {"lambda x: x[:x.shape[0] // 2, x.shape[1] % 3:]", x, 1},
      {"lambda x, t: x[t]", x + "t", 2},
      {"lambda x, t: getitem(x, s_[:, t], mode='wrap')", x + "t", 1},
      {"lambda x, t: getitem(x, t, mode='clip')", x + "t", 1},
      {"lambda x, t: getitem(x, t, mode='skip', fill=t)", x + "t", 4},
      {"lambda x, p, q: slice(x, axes=[1], starts=[p], ends=[q])", x + "p q", 1},
      {"lambda x: x.reshape(-1)", x, 1},
      {"lambda x: reshape(x.T, [x.shape[0], 1, x.shape[1]])", x, 1},
      {"lambda x: reshape(x, [-1, 4])", x, 1},
      {"lambda x: reshape(x, [x.shape[0], -1, 2])", "f32[n,m,6]", 1},
      {"lambda x, s: roll(x.T, s)", x + "s", 1},
      {"lambda x, s: roll(x, [s, 3, 2**62], [0, 0, 1])", x + "s", 2},
      {"lambda x, k: tile(x, [k, 2, k])", x + "k", 1},
      {"lambda x, k: repeat(x, k, 1)", x + "k", 1},
      {"lambda x, k, s: roll(flip(repeat(x.T.reshape(-1), k), 0), s)[::-2]", x + "k s", 1},
      {"lambda x, k: broadcast_to(x[:, None], [x.shape[0], k, x.shape[1]])", x + "k", 1},
      {"lambda x, k: sliding_window_view(x, k, 1)", x + "k", 1},
      {"lambda x, p, q, a: pad(x, [[p, 1], [q, p]], value=a)", x + "p q a", 1},
      {"lambda x, s, t: pad(x, [[s, t], [0, 0]])", x + "s t", 4},
      {"lambda x: pad(x, [[0, -x.shape[0] % 4], [0, -x.shape[1] % 4]])", x, 1},
      {"lambda x, p, q: pad(x, [[0, 0], [p, q]], mode='edge')", x + "p q", 2},
      {"lambda x, p, q: pad(x, [[p + 1, q], [q, p + 1]], mode='reflect')", x + "p q", 2},
      {"lambda x, p, q: pad(x, [[p + 1, q], [q, p + 1]], mode='symmetric')", x + "p q", 2},
      {"lambda x, p, q: pad(x, [[p + 1, q], [q, p + 1]], mode='wrap')", x + "p q", 2},
      {"lambda x, y: stack([x, y], 1)", x + x, 1},
      {"lambda x, p, q: split(x, [p, -1, q], 1)", x + "p q", 1},
      {"lambda x: split(x, 2)", x, 1},
      {"lambda x: concat(x, 0)", "f32[k,n,m]", 1},
      wandering_pieces(12, "concat(", ")"),
      {"lambda x, k, a: full([k, x.shape[1]], a, 'f16')", x + "k a", 1},
      {"lambda x, t: arange(t, 'i8')", x + "t", 2},
      {"lambda x, a, t: x * a + t / (x.shape[1] + 1) ** 0.5", x + "a t", 1},
      {"lambda x, a: astype(x, 'c64') * -a + [a]", x + "a", 1},
      {"lambda i, t: i // t + i % t + (i * t)[::-1]", "i32[n] t", 1},
      {"lambda x, y: x + y", x + "f32[k,m]", 3},
      {"lambda x, y, a: where(x > a, y[:, None], a)", x + "f32[n] a", 1},
      {"lambda x, i: take(x, i, 0)", indexed, 2},
      {"lambda x, i: take(x, i, 1, mode='wrap')", indexed, 2},
      {"lambda x, i: take(x, i, mode='skip')", indexed, 2},
      {"lambda x, i: x[i, i]", indexed, 4},
      {"lambda x: x[[0, -2], 1:]", x, 1},
      {"lambda x, p, q: take(x, [p, q, 1], 0, mode='clip')", x + "p q", 1},
      {"lambda x, i: take_along_axis(x, i, 1)", x + "i64[n,k]", 2},
      {"lambda x, i: take_along_axis(x, i, 1, broadcast=False)", x + "i64[j,k]", 2},
      {"lambda x, i: gather_nd(x, i, 1)", x + "i64[n,k,1]", 2},
      {"lambda x, v, t: update(x, s_[:, t], v)", x + "f32[n] t", 2},
      {"lambda x, p, a: update(x, s_[p:], a)", x + "p a", 1},
      {"lambda x, i, v: index_reduce(x, i, v, 0, reduce='mean')", indexed + "f32[k,m]", 2},
      {"lambda x, i, v: put_along_axis(x, i, v, 1, reduce='add')", x + "i64[n,k] f32[n,k]", 2},
      {"lambda x, i, v: scatter_nd(x, i, v)", x + "i64[k,2] f32[k]", 4},
      {"lambda x, p: update(x.T, s_[p:], 1).T", x + "p", 1},
      {"lambda x, m: x[m]", x + "bool[n,m]", 3},
      {"lambda x, m: x[:, m]", x + "bool[m]", 2},
      {"lambda m: nonzero(m)", "bool[n,m]", 3},
      {"lambda x, m, a: update(x, m, a)", x + "bool[n] a", 1},
      {"lambda x, m, k: compact(x, m, k)", x + "bool[n] k", 2},
      {"lambda x: sum(x * x, 1)", x, 5},
      {"lambda x: cumsum(x, 0)", x, 5},
      {"lambda x, i: segment_reduce(x, " + offsets + ")", indexed, 12},
      {"lambda x, i, p: segment_pad(x, " + offsets + ", p)", indexed + "p", 12},
      {"lambda i, p: group_by(i, p + 1, mode='wrap')", "i64[k] p", 4},
      {"lambda x, p, q: vjp(x[p:q, ::-1], x, 1)", x + "p q", 1},
      {"lambda x, p, q: vjp(x[p:q:2], x, 1)", x + "p q", 1},
      {"lambda x, p: vjp([x[:p], x[p:]], x, [1, 2])", x + "p", 1},
      {"lambda x, p, q: vjp(split(x, [p, q, -1], 1), x, [x[:, :p], 2, 3])", x + "p q", 1},
      {"lambda x: vjp(x[:-2] * x[1:-1] * x[2:], x, 1)", "f32[n]", 5},
      {"lambda x, y, a: vjp(x * y * a, [x, y], x)", x + "f32[m] a", 5},
      {"lambda x, y: vjp(concat([x, y]) * 2, [x, y], concat([y, x]))", x + "f32[k,m]", 1},
      {"lambda x, k, s: vjp(roll(repeat(x, k, 0), s, 1), x, 1)", x + "k s", 1},
      {"lambda x, p, v: vjp(pad(x, p, value=v), [x, v], 1)", x + "p f32[]", 12},
      {"lambda x, p: vjp(pad(x, p + 1, mode='reflect'), x, 1)", x + "p", 2},
      {"lambda x: vjp(sliding_window_view(x, 3, 1)[:, ::2], x, 1)", x, 5},
      {"lambda x, i: vjp(x[i] * x[i], x, 1)", indexed, 2},
      {"lambda x, i, v: vjp(update(x, i, v), [x, v], x)", indexed + "f32[k,m]", 2},
      {"lambda x, i, v: vjp(update(x, i, v, reduce='mean'), [x, v], x)", indexed + "f32[k,m]", 2},
      {"lambda x, i, v: vjp(update(x, i, v, reduce='amax'), [x, v], x)", indexed + "f32[k,m]", 2},
      {"lambda x, i, v: vjp(update(x, i, v, reduce='mul'), [x, v], x)", indexed + "f32[k,m]", 2},
      {"lambda x, m: vjp(x[m], x, 1)", x + "bool[n]", 2},
  };
}

}  // namespace ixjit::testing
