#include "bench/general_kernel.hpp"

#include <atomic>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "bench/strided_loop.hpp"

namespace ixjit::bench {
namespace {

template <class T>
T& element(std::byte* first, std::int64_t stride = 0, std::int64_t at = 0) {
  return *reinterpret_cast<T*>(first + at * stride);
}

/// Calls `action` with a value of the unsigned type of that width.
template <class Action>
void with_word(std::int64_t width, const Action& action) {
  if (width == 1) action(std::uint8_t{});
  if (width == 2) action(std::uint16_t{});
  if (width == 4) action(std::uint32_t{});
  if (width == 8) action(std::uint64_t{});
}

/// Calls `action` with one element of each view at a time.
template <class... T, class Action, std::size_t... At>
auto elementwise(const Action& action, std::index_sequence<At...> /*places*/) {
  return [action](auto pointers, auto strides, std::int64_t length) {
    if (((strides[At] == sizeof(T)) && ...)) {  // Constant strides let the compiler use vectors.
      for (std::int64_t at = 0; at < length; ++at) {
        action(element<T>(pointers[At], sizeof(T), at)...);
      }
    } else {
      for (std::int64_t at = 0; at < length; ++at) {
        action(element<T>(pointers[At], strides[At], at)...);
      }
    }
  };
}

template <class... T, class Action>
auto elementwise(const Action& action) {
  return elementwise<T...>(action, std::index_sequence_for<T...>{});
}

struct Assign {
  template <class T>
  void operator()(T& to, T from) const {
    to = from;
  }
};

template <class T, class Update>
void update_run(std::byte* to, std::int64_t to_stride, std::byte* from, std::int64_t from_stride,
                std::int64_t length, const Update& update) {
  // Below this many bytes a loop beats the call.
  constexpr std::int64_t least_for_memcpy = 64;
  const std::int64_t bytes = length * std::int64_t{sizeof(T)};
  if (std::is_same_v<Update, Assign> && to_stride == sizeof(T) && from_stride == sizeof(T) &&
      bytes >= least_for_memcpy) {
    std::memcpy(to, from, bytes);
  } else if (to_stride == sizeof(T) && from_stride == 0) {
    const T value = element<T>(from);
    for (std::int64_t at = 0; at < length; ++at) update(element<T>(to, sizeof(T), at), value);
  } else {
    elementwise<T, T>(update)(std::array{to, from}, std::array{to_stride, from_stride}, length);
  }
}

/// A loop over a destination, a source and `K` indices, where view `Side` is the one looked up.
template <std::size_t Side, std::size_t K>
class IndexedLoop {
 public:
  IndexedLoop(const View& to, const View& from, List<Lookup> lookups) : views_{to, from} {
    for (std::size_t k = 0; k < K; ++k) {
      const std::size_t axis = lookups[k].axis;
      axes_[k] = {views_[Side].shape[axis], views_[Side].strides[axis],
                  lookups[k].index.width == 8};
      views_[Side].shape[axis] = 1;
      views_[2 + k] = lookups[k].index;
    }
    if (Side == 1) {
      views_[0] = {};
      views_[0] = to.reshape(common_shape(views_));
    }
  }

  template <class T, class Update>
  void run(tools::ThreadTeam& team, const Update& update) const {
    std::atomic<bool> met_bad_index = false;
    const auto inner = [axes = axes_, update, &met_bad_index](auto pointers, auto strides,
                                                              std::int64_t length) {
      bool is_one_row = true;
      for (std::size_t k = 0; k < K; ++k) is_one_row &= strides[2 + k] == 0;
      for (std::int64_t at = 0; at < (is_one_row ? 1 : length); ++at) {
        std::array ends{pointers[0] + at * strides[0], pointers[1] + at * strides[1]};
        for (std::size_t k = 0; k < K; ++k) {
          std::byte* const stored = pointers[2 + k] + at * strides[2 + k];
          std::int64_t index =
              axes[k].is_wide ? element<std::int64_t>(stored) : element<std::int32_t>(stored);
          if (index < 0) index += axes[k].extent;
          if (index < 0 || index >= axes[k].extent) {
            met_bad_index = true;
            return;
          }
          ends[Side] += index * axes[k].stride;
        }
        if (is_one_row) {
          update_run<T>(ends[0], strides[0], ends[1], strides[1], length, update);
        } else {
          update(element<T>(ends[0]), element<T>(ends[1]));
        }
      }
    };
    if constexpr (Side == 0) {
      StridedLoop(views_).run_in_order(team, inner);
    } else {
      StridedLoop(views_).run(team, inner);
    }
    if (met_bad_index) throw std::out_of_range("the general kernel met an index out of range");
  }

 private:
  struct Axis {
    std::int64_t extent = 0;
    std::int64_t stride = 0;
    bool is_wide = false;
  };

  std::array<View, 2 + K> views_;
  std::array<Axis, K> axes_;
};

template <std::size_t Side, class T, class Update>
void run_indexed(tools::ThreadTeam& team, const View& to, const View& from, List<Lookup> lookups,
                 const Update& update) {
  if (lookups.size() == 1) {
    IndexedLoop<Side, 1>(to, from, lookups).template run<T>(team, update);
  } else {
    IndexedLoop<Side, 2>(to, from, lookups).template run<T>(team, update);
  }
}

}  // namespace

void GeneralKernel::copy(const View& to, const View& from) const {
  with_word(to.width, [&]<class T>(T) {
    StridedLoop<2>({to, from}).run(team_, [](auto pointers, auto strides, std::int64_t length) {
      update_run<T>(pointers[0], strides[0], pointers[1], strides[1], length, Assign{});
    });
  });
}

void GeneralKernel::gather(const View& to, const View& from, List<Lookup> lookups) const {
  with_word(to.width, [&]<class T>(T) { run_indexed<1, T>(team_, to, from, lookups, Assign{}); });
}

void GeneralKernel::scatter(const View& to, List<Lookup> lookups, const View& values,
                            Combine combine) const {
  const auto add = [](float& sum, float value) { sum += value; };
  const auto amax = [](float& most, float value) {
    most = most < value || std::isnan(value) ? value : most;
  };
  if (combine == Combine::add) run_indexed<0, float>(team_, to, values, lookups, add);
  if (combine == Combine::amax) run_indexed<0, float>(team_, to, values, lookups, amax);
  if (combine == Combine::assign) {
    with_word(to.width,
              [&]<class T>(T) { run_indexed<0, T>(team_, to, values, lookups, Assign{}); });
  }
}

void GeneralKernel::where(const View& to, const View& mask, const View& chosen,
                          const View& otherwise) const {
  using Word = std::uint32_t;
  // With no branch, which a random mask would miss half the time.
  const auto select = [](Word& result, std::uint8_t flag, Word a, Word b) {
    result = b ^ ((a ^ b) & (flag != 0 ? ~Word{0} : 0));
  };
  StridedLoop<4>({to, mask, chosen, otherwise})
      .run(team_, elementwise<Word, std::uint8_t, Word, Word>(select));
}

void GeneralKernel::convert_u8(const View& to, const View& from) const {
  const auto convert = [](float& result, std::uint8_t value) { result = value; };
  StridedLoop<2>({to, from}).run(team_, elementwise<float, std::uint8_t>(convert));
}

void GeneralKernel::average(const View& sums, const View& counts) const {
  const auto divide = [](float& sum, float count) { sum /= std::max(count, 1.0F); };
  StridedLoop<2>({sums, counts}).run(team_, elementwise<float, float>(divide));
}

View GeneralKernel::nonzero(const View& room, const View& mask) {
  auto* const positions = reinterpret_cast<std::int64_t*>(room.data);
  const std::byte* const flags = mask.data;
  std::int64_t found = 0;
  for (std::int64_t at = 0, count = mask.count(); at < count; ++at) {
    positions[found] = at;
    found += flags[at] != std::byte{0} ? 1 : 0;
  }
  return room.slice(0, 0, found);
}

void GeneralKernel::unravel(const View& rows, const View& columns, const View& positions,
                            std::int64_t row_length) const {
  using Index = std::int64_t;
  const auto split = [row_length](Index& row, Index& column, Index position) {
    row = position / row_length;
    column = position % row_length;
  };
  StridedLoop<3>({rows, columns, positions}).run(team_, elementwise<Index, Index, Index>(split));
}

}  // namespace ixjit::bench
