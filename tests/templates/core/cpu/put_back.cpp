#include <ixjit/operations.hpp>

#include "tests/runtime/host_tensors.hpp"

using namespace ixjit;

TEST_CASE("an update through a view, in place, copies nothing") {
  struct Case {
    const char* text;
    host::Ints expected;  ///< from NumPy, with the same write through a view
    std::size_t kernels = 1;
  };
  const Runtime runtime;
  for (const Case& one : std::vector<Case>{
           {"update(x.reshape(-1), i, [7, 8]).reshape(2, 3)", {0, 7, 2, 3, 4, 8}},
           {"update(x.reshape(-1), s_[1:5], 9).reshape(2, 3)", {0, 9, 9, 9, 9, 5}},
           {"update(x.T, i, [7, 8], reduce='add').T", {0, 8, 9, 3, 12, 13}},
           {"update(x.T.reshape(-1), i, [7, 8]).reshape(3, 2).T", {0, 1, 2, 7, 4, 8}},
           {"update(x[::-1], s_[0, i], [7, 8])[::-1]", {0, 1, 2, 3, 7, 8}},
           {"update(x, 1, update(x[1], i, [7, 8]))", {0, 1, 2, 3, 7, 8}},
           {"update(update(x.reshape(-1), i, 7), 0, 8).reshape(2, 3)", {8, 7, 2, 3, 4, 7}, 2},
       }) {
    INFO(std::string(one.text));
    host::Ints x = host::counting(6);
    host::Ints i{1, -1};
    const Plan plan =
        runtime.jit(std::string("lambda x, i: ") + one.text)
            .plan({{DType::i32, {2, 3}}, {DType::i32, {2}}}, {.in_place = {std::size_t{0}}});
    CHECK_EQ(plan.kernels(), one.kernels);
    CHECK_EQ(plan.workspace_bytes(), 0);
    plan.run({x.data(), i.data()}, {x.data()});
    CHECK_EQ(x, one.expected);
  }
}

TEST_CASE("a move that does not undo the view is still made") {
  host::Ints x = host::counting(6);
  const Function function = Runtime().jit("update(x.T, s_[0], 9).reshape(2, 3)");
  CHECK_EQ(host::ints_of(function({host::view(x, {2, 3})})[0]), host::Ints{9, 9, 1, 4, 2, 5});
}

TEST_CASE("an update may lie under thousands of views") {
  const Function function = Runtime().jit([](Expr x) {
    for (int k = 0; k < 5001; ++k) x = transpose(x);
    x = update(x, 0, 9);
    for (int k = 0; k < 5001; ++k) x = transpose(x);
    return x;
  });
  host::Ints x = host::counting(6);
  CHECK_EQ(host::ints_of(function({host::view(x, {2, 3})})[0]), host::Ints{9, 1, 2, 9, 4, 5});
}
