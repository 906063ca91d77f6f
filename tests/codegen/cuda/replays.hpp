#pragma once

// Transfers that are scheduled under a Tape at one size, and run at others.

#include <cstring>
#include <doctest/doctest.h>
#include <functional>
#include <ixjit/runtime.hpp>
#include <memory>
#include <random>
#include <span>
#include <vector>

#include "codegen/ir/loops.hpp"
#include "runtime/back_end.hpp"
#include "runtime/runtime_state.hpp"
#include "sizes/replay.hpp"
#include "sizes/tape.hpp"
#include "tests/stand_in/gpu.hpp"

namespace ixjit::tests {

using Numbers = std::vector<std::int64_t>;
using Bytes = std::vector<std::uint8_t>;

inline const Runtime& replaying_gpu() {
  static const Runtime runtime({.device = Device::cuda()});
  return runtime;
}

template <class T>
Bytes bytes_in(const std::vector<T>& values) {
  const auto* const first = reinterpret_cast<const std::uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

template <class T = std::uint8_t>
std::vector<T> drawn_below(std::int64_t limit, std::int64_t count, std::uint32_t seed = 1) {
  std::minstd_rand random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random() % limit);
  return values;
}

inline Ref append_address(Code& code, std::vector<Number> strides) {
  return append(code, {.strides = std::move(strides), .is_address = true});
}

/// An Executable with its Replay, as a Stage has them.
class Replayed {
 public:
  using Build = std::function<std::vector<Transfer>(const std::vector<Size>&)>;

  /// The numbers are `first` in the call that plans, and in others anything from 0 to `most`.
  Replayed(const Build& build, const Numbers& first, std::int64_t most = 1 << 18) {
    Tape tape;
    const Tape::Recording recording(tape);
    std::vector<Size> sizes;
    for (const std::int64_t value : first) {
      const Size size = sizes.emplace_back(tape.input(value, fmt::format("n{}", sizes.size())));
      REQUIRE((size >= 0 && size <= most));
    }
    const std::vector<Transfer> transfers = build(sizes);
    tape.take_guards();
    compile(transfers, tape);
    CHECK_FALSE(tape.has_pins());
  }

  /// With nothing varying.
  explicit Replayed(const std::vector<Transfer>& transfers) {
    Tape tape;
    compile(transfers, tape);
  }

  /// Those that the back end left.
  const Replay& replay() const { return replay_; }
  std::string explain(std::string_view stage) const { return executable_->explain(stage); }

  bool serves(const Numbers& numbers) const {
    return replay_.run(numbers.data(), Numbers(replay_.words()).data());
  }

  /// Gives the workspace, which must outlive the work.
  Tensor launch(const Numbers& numbers, const void* const* inputs, void* result,
                void* stream = nullptr) const {
    Numbers words(replay_.words());
    REQUIRE_MESSAGE(replay_.run(numbers.data(), words.data()),
                    replay_.failed_guard(numbers.data()));
    Tensor workspace = replaying_gpu().allocate({DType::u8, {words.front()}});
    executable_->run(
        {inputs, &result, static_cast<std::byte*>(workspace.data()), words.data() + 1, numbers},
        {.stream = stream});
    return workspace;
  }

  /// What becomes of `result`. An empty operand has no memory at all.
  Bytes run(const Numbers& numbers, const std::vector<Bytes>& inputs, Bytes result) const {
    std::vector<Tensor> held;
    std::vector<const void*> pointers;
    for (const Bytes& input : inputs) pointers.push_back(held.emplace_back(upload(input)).data());
    const Tensor written = upload(result);
    const Tensor workspace = launch(numbers, pointers.data(), written.data());
    replaying_gpu().synchronize();
    if (!result.empty()) replaying_gpu().copy_bytes(result.data(), written.data(), result.size());
    return result;
  }

  static Tensor upload(const Bytes& bytes) {
    if (bytes.empty()) return {};
    Tensor tensor = replaying_gpu().allocate({DType::u8, {std::ssize(bytes)}});
    replaying_gpu().copy_bytes(tensor.data(), bytes.data(), bytes.size());
    return tensor;
  }

 private:
  void compile(const std::vector<Transfer>& transfers, Tape& tape) {
    std::vector<const Transfer*> steps;
    for (const Transfer& transfer : transfers) steps.push_back(&transfer);
    Request request{.transfers = steps, .alignments = {16}};
    request.describe_bad_index = [](std::span<const std::int64_t> numbers, std::int64_t position,
                                    std::uint64_t value) {
      return Error(ErrorKind::index,
                   fmt::format("index {} at {} of {}", value, position, numbers.front()));
    };
    request.is_explained = true;
    executable_ = Runtime::State::of(replaying_gpu()).back_end->compile(request);
    std::vector<Size> outputs = executable_->numbers();
    outputs.insert(outputs.begin(), executable_->workspace_bytes());
    replay_ = Replay(tape, outputs);
  }

  std::shared_ptr<const Executable> executable_;
  Replay replay_;
};

/// A piece that copies a box from an input to the result. Its numbers count elements.
struct BoxCopy {
  struct Side {
    Size start;
    std::vector<Size> strides;
  };

  std::vector<Size> extents;
  Side from;
  Side to;

  Nest nest(DType dtype) const {
    Statement statement;
    const auto address = [&](const Side& side) {
      std::vector<Number> strides;
      for (const Size stride : side.strides) strides.emplace_back(stride * size_of(dtype));
      return append_address(statement.code, std::move(strides));
    };
    const Pointer source{Space::input, 0, from.start * size_of(dtype)};
    statement.value = append_load(statement.code, dtype, source, address(from));
    statement.at = address(to);
    statement.destination = {{Space::result, 0, to.start * size_of(dtype)}};
    return nest_around(std::move(statement), std::vector<Number>(extents.begin(), extents.end()));
  }

  /// Calls `visit(from, to)` for each element. Nothing may vary.
  void walk(const std::function<void(std::int64_t, std::int64_t)>& visit) const {
    std::int64_t steps = 1;
    for (const std::int64_t extent : extents) steps *= extent;
    for (std::int64_t step = 0; step < steps; ++step) {
      std::int64_t source = from.start;
      std::int64_t destination = to.start;
      std::int64_t rest = step;
      for (std::size_t loop = 0; loop < extents.size(); rest /= extents[loop++].hint()) {
        source += rest % extents[loop].hint() * from.strides[loop].hint();
        destination += rest % extents[loop].hint() * to.strides[loop].hint();
      }
      visit(source, destination);
    }
  }
};

/// A Move of such pieces.
struct BoxCopies {
  DType dtype;
  std::function<std::vector<BoxCopy>(const std::vector<Size>&)> pieces;

  std::vector<Transfer> operator()(const std::vector<Size>& sizes) const {
    Move move;
    for (const BoxCopy& piece : pieces(sizes)) move.nests.push_back(piece.nest(dtype));
    return {std::move(move)};
  }

  /// Whether `plan` writes what plain loops write, and no other byte.
  bool agrees(const Replayed& plan, const Numbers& numbers) const {
    constexpr std::int64_t margin = 64;
    const std::int64_t size = size_of(dtype);
    std::vector<std::pair<std::int64_t, std::int64_t>> moved;
    std::int64_t read = 0;
    std::int64_t written = 0;
    for (const BoxCopy& piece : pieces({numbers.begin(), numbers.end()})) {
      piece.walk([&](std::int64_t from, std::int64_t to) {
        moved.emplace_back(from * size, to * size);
        read = std::max(read, (from + 1) * size);
        written = std::max(written, (to + 1) * size);
      });
    }
    const Bytes source = drawn_below(255, read);
    const Bytes before(written + margin, 255);
    Bytes expected = before;
    for (const auto& [from, to] : moved) std::memcpy(&expected[to], &source[from], size);
    return plan.run(numbers, {source}, before) == expected;
  }
};

/// `result[indices[k], c] combine= values[k, c]`, over {rows, updates, columns}. The indices are
/// checked i32s, and the inputs are they and then the values.
struct RowScatter {
  DType dtype;
  Reduction reduction;

  std::vector<Transfer> operator()(const std::vector<Size>& sizes) const {
    const Size rows = sizes[0];
    const Size row_bytes = sizes[2] * size_of(dtype);
    Scatter scatter{.loops = {{sizes[1], 0, true}, {sizes[2], size_of(dtype), false}},
                    .destination = {{Space::result}},
                    .reduction = reduction,
                    .checks_first = true};
    Code& code = scatter.code;
    const Ref index = append_load(code, DType::i32, {}, append_address(code, {4, 0}));
    const Ref position = append(code, {.strides = {1, 0}});
    const Ref row =
        append(code, {.op = Op::check, .operands = {index, position, no_ref}, .bound = rows});
    scatter.coordinates = {{row, rows, row_bytes}};
    scatter.value = append_load(code, dtype, {Space::input, 1},
                                append_address(code, {row_bytes, size_of(dtype)}));
    return {std::move(scatter)};
  }
};

}  // namespace ixjit::tests
