#include "templates/lowering/workspace.hpp"

#include <algorithm>

namespace ixjit {

std::int64_t Workspace::take(std::int64_t bytes, Moment now, Moment until) {
  for (; !lent_.empty() && lent_.begin()->first < now; lent_.erase(lent_.begin())) {
    give_back(lent_.begin()->second);
  }
  Stretch taken{top_, bytes};
  if (const auto fit = holes_by_size_.lower_bound({bytes, 0}); fit != holes_by_size_.end()) {
    const Stretch hole = remove_hole(holes_.find(fit->second));
    taken.offset = hole.offset;
    if (hole.bytes > bytes) give_back({hole.offset + bytes, hole.bytes - bytes});
  } else {
    top_ += bytes;
    bytes_ = std::max(bytes_, top_);
  }
  lent_.emplace(until, taken);
  return taken.offset;
}

void Workspace::give_back(Stretch stretch) {
  if (const auto next = holes_.find(stretch.offset + stretch.bytes); next != holes_.end()) {
    stretch.bytes += remove_hole(next).bytes;
  }
  if (auto before = holes_.lower_bound(stretch.offset); before != holes_.begin()) {
    --before;
    if (before->first + before->second == stretch.offset) {
      const Stretch hole = remove_hole(before);
      stretch = {hole.offset, hole.bytes + stretch.bytes};
    }
  }
  if (stretch.offset + stretch.bytes == top_) {
    top_ = stretch.offset;
  } else {
    holes_.emplace(stretch.offset, stretch.bytes);
    holes_by_size_.emplace(stretch.bytes, stretch.offset);
  }
}

Workspace::Stretch Workspace::remove_hole(std::map<std::int64_t, std::int64_t>::iterator hole) {
  const Stretch removed{hole->first, hole->second};
  holes_by_size_.erase({removed.bytes, removed.offset});
  holes_.erase(hole);
  return removed;
}

}  // namespace ixjit
