#include "codegen/cuda/emit/tile.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

namespace ixjit::cuda {
namespace {

/// Elements further apart share no word, so their distance need not be part of the kernel's key.
constexpr std::int64_t near_bytes = 64;

/// Its value, if it is fixed and that near to zero.
std::optional<std::int64_t> if_near(Size bytes, std::int64_t limit) {
  if (bytes.varies() || bytes.hint() < -limit || bytes.hint() > limit) return std::nullopt;
  return bytes.hint();
}

/// Lays out the loads of a Tile, one group of neighbours at a time.
class AccessPlanner {
 public:
  AccessPlanner(Tile& tile, std::size_t shared_loops, const Alignments& alignments)
      : tile_(tile),
        code_(tile.code),
        dependencies_(dependencies(tile.code)),
        shared_loops_(shared_loops),
        alignments_(alignments) {
    for (std::size_t loop = 0; loop < tile.steps.size(); ++loop) {
      if (tile.steps[loop] > 1) tiled_ |= loop_bit(loop);
    }
  }

  void plan() {
    std::vector<std::vector<Ref>> groups;
    for (Ref load = 0; load < std::ssize(code_); ++load) {
      if (code_[load].op != Op::load) continue;
      tile_.accesses[load] = lone_access(load);
      const auto group = std::ranges::find_if(
          groups, [&](const auto& members) { return are_neighbours(members.front(), load); });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(load);
    }
    for (const std::vector<Ref>& group : groups) anchor(group);
  }

 private:
  const Instruction& sum_of(Ref load) const { return address_of(code_, code_[load]); }

  /// The alignment that survives every look-up, and every step other than those of `steps`.
  std::int64_t alignment_across(Ref load, std::span<const std::int64_t> steps) const {
    const Instruction& sum = sum_of(load);
    std::int64_t alignment = alignment_of(code_[load].address.pointer, alignments_);
    for (const Multiple& addend : sum.addends) alignment = aligned_to(alignment, addend.factor);
    for (std::size_t loop = 0; loop < sum.strides.size(); ++loop) {
      if (steps.empty() || steps[loop] == 0) {
        alignment = aligned_to(alignment, sum.strides[loop]);
      } else if (loop < shared_loops_) {
        alignment = aligned_to(alignment, steps[loop] * tile_.steps[loop]);
      }
    }
    return alignment;
  }

  Access lone_access(Ref load) const {
    Access access{.anchor = load};
    access.alignment = std::min(alignment_across(load, {}), size_of(code_[load].dtype));
    for (std::size_t loop = 0; loop < tile_.steps.size(); ++loop) {
      const std::optional<std::int64_t> stride = if_near(sum_of(load).strides[loop], near_bytes);
      access.steps.push_back(tile_.steps[loop] > 1 ? stride.value_or(0) : 0);
    }
    return access;
  }

  /// Whether the two stay a small constant apart, wherever the tile is.
  bool are_neighbours(Ref a, Ref b) const {
    const Pointer& first = code_[a].address.pointer;
    const Pointer& second = code_[b].address.pointer;
    if (tiled_ == 0 || !first.same_tensor(second) || code_[a].dtype != code_[b].dtype) return false;
    const auto distance = if_near(first.offset - second.offset, near_bytes - 1);
    if (!distance || *distance % size_of(code_[a].dtype) != 0) return false;
    if (!sum_of(a).addends.empty() || !sum_of(b).addends.empty()) return false;

    const auto is_constant = [&](Ref load, std::size_t loop) {
      return sum_of(load).strides[loop].is(tile_.accesses[load].steps[loop]);
    };
    for (std::size_t loop = 0; loop < tile_.steps.size(); ++loop) {
      const bool together = loop < shared_loops_ ? sum_of(a).strides[loop].identity() ==
                                                       sum_of(b).strides[loop].identity()
                                                 : is_constant(a, loop) && is_constant(b, loop);
      if (!together) return false;
    }
    return true;
  }

  /// Moves the first load's pointer to the lowest address of the group, and measures from there.
  void anchor(std::span<const Ref> group) {
    const Ref first = group.front();
    const std::int64_t size = size_of(code_[first].dtype);
    Size& start = code_[first].address.pointer.offset;
    std::int64_t low = 0;
    std::int64_t high = 0;
    for (const Ref load : group) {
      Access& access = tile_.accesses[load];
      access.offset = (code_[load].address.pointer.offset - start).hint();
      std::int64_t back = 0;
      std::int64_t forth = size;
      for (std::size_t loop = 0; loop < access.steps.size(); ++loop) {
        (access.steps[loop] < 0 ? back : forth) += access.steps[loop] * (tile_.steps[loop] - 1);
      }
      low = std::min(low, access.offset + back);
      high = std::max(high, access.offset + forth);
    }
    start += low;

    const std::int64_t word = word_for(first, high - low);
    for (const Ref load : group) {
      Access& access = tile_.accesses[load];
      access.anchor = first;
      access.offset -= low;
      access.word = word > size ? word : 0;
      access.span = word > size ? high - low : 0;
    }
  }

  /// The word that the tile's shape suggests, else 4 bytes, else none. Taking whatever the
  /// addresses allow would cost a compile for each alignment that changing shapes come upon.
  std::int64_t word_for(Ref anchor, std::int64_t span) const {
    if ((lookup_dependencies(sum_of(anchor), dependencies_) & tiled_) != 0) return 0;
    const std::vector<std::int64_t>& steps = tile_.accesses[anchor].steps;
    auto wanted =
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::min(span, widest_word)));
    for (std::size_t loop = 0; loop < shared_loops_; ++loop) {
      wanted = std::gcd(wanted, steps[loop] * tile_.steps[loop]);
    }
    const std::int64_t alignment = alignment_across(anchor, steps);
    if (alignment >= wanted) return wanted;
    return alignment >= narrow_word ? narrow_word : 0;
  }

  Tile& tile_;
  Code& code_;
  std::vector<LoopSet> dependencies_;
  std::size_t shared_loops_;
  const Alignments& alignments_;
  LoopSet tiled_ = 0;
};

}  // namespace

Tile::Tile(Code instructions, std::span<const Size> extents, std::vector<std::int64_t> tile_steps,
           std::size_t shared_loops, Premises& premises)
    : code(std::move(instructions)),
      steps(std::move(tile_steps)),
      accesses(code.size()),
      narrow(narrow_coordinates(code, extents, premises.narrowing)) {
  AccessPlanner(*this, shared_loops, premises.alignments).plan();
}

Tile Tile::with_one_step(std::size_t loop) const {
  Tile single = *this;
  if (std::exchange(single.steps[loop], 1) > 1) {
    for (Access& access : single.accesses) access.word = 0;
  }
  return single;
}

void Tile::describe(Spec& spec) {
  spec.add(code, steps.size());
  spec.fix(steps);
  for (std::size_t ref = 0; ref < code.size(); ++ref) {
    spec.fix(static_cast<bool>(narrow[ref]));
    if (code[ref].op != Op::load) continue;
    const Access& access = accesses[ref];
    spec.fix(access.anchor, access.offset, access.alignment, access.word, access.span,
             access.steps);
  }
}

std::int64_t alignment_of(const Pointer& pointer, const Alignments& alignments) {
  return aligned_to(std::min(widest_word, alignments.of_base(pointer)), pointer.offset);
}

}  // namespace ixjit::cuda
