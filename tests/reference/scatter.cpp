#include "tests/reference/scatter.hpp"

#include <algorithm>
#include <cmath>

#include "tests/reference/values.hpp"

namespace reference {
namespace {

/// An element of `x` or of `values` that goes into a result.
struct Participant {
  const Array* array;
  Int position;

  Number number() const { return array->at(position); }
};

using Group = std::vector<Participant>;

/// Calls `visit` with each element that is hit, and what goes into it, in order.
void for_each_group(const Scatter& scatter, const std::function<void(Int, const Group&)>& visit) {
  std::vector<Group> groups(scatter.x.size());
  Int update = 0;
  for (const Int position : scatter.selection.positions) {
    if (position != nowhere) {
      Group& group = groups[position];
      if (group.empty() && scatter.include_self) group.push_back({&scatter.x, position});
      group.push_back({&scatter.values, update});
    }
    ++update;
  }
  for (Int position = 0; position < Int(groups.size()); ++position) {
    if (!groups[position].empty()) visit(position, groups[position]);
  }
}

Binary combiner_of(Reduce reduce) {
  if (reduce == Reduce::mul) return Binary::multiply;
  if (reduce == Reduce::amin) return Binary::minimum;
  return reduce == Reduce::amax ? Binary::maximum : Binary::add;
}

Number reduce_inexact(const Group& group, Reduce reduce, DType dtype) {
  Number total = group[0].number();
  for (std::size_t k = 1; k < group.size(); ++k) {
    total = compute(combiner_of(reduce), dtype, total, group[k].number());
  }
  if (reduce != Reduce::mean) return total;
  const DType part = dtype == DType::f64 || dtype == DType::c128 ? DType::f64 : DType::f32;
  const Number count{static_cast<long double>(group.size())};
  return {compute(Binary::divide, part, {total.real}, count).real,
          compute(Binary::divide, part, {total.imaginary}, count).real};
}

Wide reduce_integers(const Group& group, Reduce reduce) {
  Wide total = group[0].array->integer_at(group[0].position);
  for (std::size_t k = 1; k < group.size(); ++k) {
    total = compute(combiner_of(reduce), total, group[k].array->integer_at(group[k].position));
  }
  return reduce == Reduce::mean ? floor_quotient(total, Wide(group.size())) : total;
}

/// Whether every partial result is a whole number that an `f32` holds, or is not finite at all.
bool stays_exact(const Group& group, Reduce reduce, DType dtype) {
  long double bound = 1;
  for (const Participant& participant : group) {
    const auto [real, imaginary] = participant.number();
    if (!std::isfinite(real) && kind_of(dtype) == Kind::real) continue;
    if (real != std::trunc(real) || imaginary != std::trunc(imaginary)) return false;
    const long double magnitude = std::fabs(real) + std::fabs(imaginary);
    bound = reduce == Reduce::mul ? bound * std::max(magnitude, 1.0L) : bound + magnitude;
  }
  return bound < 1 << 24;
}

/// How much the result moves with each participant.
std::vector<long double> derivatives(const Group& group, Reduce reduce, DType dtype) {
  std::vector<long double> shares(group.size(), 1);
  if (reduce == Reduce::assign) {
    std::fill(shares.begin(), shares.end() - 1, 0);
  } else if (reduce == Reduce::mean) {
    std::ranges::fill(shares, 1.0L / group.size());
  } else if (reduce == Reduce::mul) {
    for (std::size_t other = 0; other < group.size(); ++other) {
      const long double factor = group[other].number().real;
      for (std::size_t k = 0; k < group.size(); ++k) shares[k] *= k == other ? 1 : factor;
    }
  } else if (reduce != Reduce::add) {
    const long double extreme = reduce_inexact(group, reduce, dtype).real;
    const auto ties = [&](const Participant& participant) {
      return participant.number().real == extreme || std::isnan(participant.number().real);
    };
    const auto tied = std::ranges::count_if(group, ties);
    for (std::size_t k = 0; k < group.size(); ++k) shares[k] = ties(group[k]) ? 1.0L / tied : 0;
  }
  return shares;
}

}  // namespace

Array Scatter::result() const {
  Array updated = x;
  for_each_group(*this, [&](Int position, const Group& group) {
    if (reduce == Reduce::assign) {
      updated.copy_element(position, values, group.back().position);
    } else if (is_inexact(x.dtype)) {
      updated.set(position, reduce_inexact(group, reduce, x.dtype));
    } else {
      updated.set_integer(position, reduce_integers(group, reduce));
    }
  });
  return updated;
}

bool Scatter::collides() const {
  std::vector<bool> hit(x.size());
  for (const Int position : selection.positions) {
    if (position == nowhere) continue;
    if (hit[position]) return true;
    hit[position] = true;
  }
  return false;
}

bool Scatter::depends_on_grouping() const {
  const bool rounds = reduce == Reduce::add || reduce == Reduce::mul || reduce == Reduce::mean;
  if (!rounds || !is_inexact(x.dtype)) return false;
  // A complex product that starts from 1 makes a NaN of an infinity, however few its factors.
  const std::size_t always_exact = kind_of(x.dtype) == Kind::complex ? 0 : 2;
  bool depends = false;
  for_each_group(*this, [&](Int, const Group& group) {
    depends = depends || (group.size() > always_exact && !stays_exact(group, reduce, x.dtype));
  });
  return depends;
}

std::pair<Array, Array> Scatter::gradients(const Array& g) const {
  Array of_x = astype(g, DType::f64);
  Array of_values(DType::f64, values.shape);
  for_each_group(*this, [&](Int position, const Group& group) {
    of_x.set(position, {0});
    const std::vector<long double> shares = derivatives(group, reduce, x.dtype);
    for (std::size_t k = 0; k < group.size(); ++k) {
      Array& gradient = k == 0 && include_self ? of_x : of_values;
      gradient.set(group[k].position, {g.at(position).real * shares[k]});
    }
  });
  return {of_x, of_values};
}

Array gather_gradient(const Array& g, const Shape& shape, const Selection& selection) {
  return Scatter{Array(g.dtype, shape), selection, g, Reduce::add}.result();
}

}  // namespace reference
