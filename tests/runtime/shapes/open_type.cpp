#include "runtime/shapes/open_type.hpp"

#include <doctest/doctest.h>

#include "sizes/replay.hpp"

using namespace ixjit;

namespace {

/// The guards of a type of which every number varies.
class Guards {
 public:
  explicit Guards(const char* text) {
    Tape tape;
    const Tape::Recording recording(tape);
    const TensorType type = parse_type(text);
    const SizedType sized =
        put_on(tape, {type, std::vector<bool>(numbers_of(type).size(), true)}, "x");
    for (const Size stride : sized.strides) strides.push_back(stride.formula());
    replay_ = Replay(tape, {});
  }

  bool pass(const std::vector<std::int64_t>& numbers) const {
    return replay_.failed_guard(numbers.data()).empty();
  }

  std::vector<std::string> strides;

 private:
  Replay replay_;
};

}  // namespace

TEST_CASE("a varying extent may be anything but negative") {
  const Guards guards("f32[5,7]");
  CHECK(guards.pass({0, 1}));
  CHECK(guards.pass({1 << 30, 2}));
  CHECK(!guards.pass({5, -1}));
}

TEST_CASE("a varying stride keeps its kind") {
  const Guards columns("f32[5,7]{1,5}");
  CHECK(columns.strides == std::vector<std::string>{"1", "x.shape[0]"});
  CHECK(columns.pass({9, 3, 1, 9}));
  CHECK(!columns.pass({9, 3, 1, 10}));

  const Guards gaps("f32[5,7,2]{-40,3,0}");
  CHECK(gaps.strides == std::vector<std::string>{"x.strides[0]", "x.strides[1]", "0"});
  CHECK(gaps.pass({1, 0, 9, -7, 2, 0}));
  CHECK(!gaps.pass({5, 7, 2, 40, 3, 0}));
  CHECK(!gaps.pass({5, 7, 2, -40, 1, 0}));
  CHECK(!gaps.pass({5, 7, 2, -40, 3, 1}));
}

TEST_CASE("row-major strides are dropped however libraries spell them, and no others are") {
  const auto is_dropped = [](Dims shape, Dims strides) {
    return as_signed({DType::f32, std::move(shape), std::move(strides)}).strides.empty();
  };
  CHECK(is_dropped({4, 3}, {3, 1}));
  CHECK(is_dropped({4, 1, 3}, {3, 0, 1}));
  CHECK(is_dropped({4, 0}, {1, 1}));
  CHECK(is_dropped({4, 0}, {0, 0}));
  CHECK(!is_dropped({4, 3}, {0, 1}));
  CHECK(!is_dropped({1, 3}, {10, 1}));
  CHECK(!is_dropped({4, 0}, {10, 1}));
  CHECK(!is_dropped({4}, {1, 1}));
}
