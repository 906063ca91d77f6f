#include "tests/codegen/cpu/wandering.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include "codegen/ir/loops.hpp"
#include "runtime/cpu/back_end.hpp"
#include "runtime/runtime_state.hpp"
#include "sizes/tape.hpp"
#include "tests/support/target.hpp"

namespace cpu_wandering {
namespace {

using ixjit::Code;
using ixjit::Op;
using ixjit::Ref;
using ixjit::size_of;

/// Takes fixed Transfers one element at a time. It knows loads, sums, checks, and the addition and
/// assignment of integers. The last tensor is the result.
class Stepper {
 public:
  explicit Stepper(std::vector<Bytes>& tensors) : tensors_(tensors) {}

  void operator()(const ixjit::Move& move) {
    for (const ixjit::Nest& root : move.nests) step_through(root);
  }

  void operator()(const ixjit::Fold&) { FAIL("the end-to-end tests let folds wander"); }
  void operator()(const ixjit::Sort&) { FAIL("the end-to-end tests let sorts wander"); }

  void operator()(const ixjit::Scatter& scatter) {
    std::vector<ixjit::Number> extents;
    for (const auto& loop : scatter.loops) extents.push_back(loop.extent);
    for_each_step(extents, [&] {
      std::int64_t at = 0;
      for (std::size_t k = 0; k < steps_.size(); ++k) at += steps_[k] * scatter.loops[k].stride;
      for (const auto& axis : scatter.coordinates) at += value(scatter.code, axis.at) * axis.stride;
      const DType dtype = scatter.code[scatter.value].dtype;
      const bool adds = scatter.reduction.reduce == ixjit::Reduce::add;
      const std::int64_t old = adds ? read(tensors_.back(), at, dtype) : 0;
      const auto added = static_cast<std::uint64_t>(value(scatter.code, scatter.value));
      write(at, dtype, static_cast<std::int64_t>(static_cast<std::uint64_t>(old) + added));
    });
  }

  void operator()(const ixjit::Count& /*count*/) {}

  void operator()(const ixjit::Compact& compact) {
    std::int64_t rank = 0;
    const Ref output = compact.outputs.front().value;
    const DType dtype = compact.code[output].dtype;
    for_each_step(compact.extents, [&] {
      if (value(compact.code, compact.flag) == 0 || rank == compact.limit) return;
      write(rank++ * size_of(dtype), dtype, value(compact.code, output));
    });
  }

 private:
  void step_through(const ixjit::Nest& nest) {
    for_each_step({&nest.extent, 1}, [&] {
      for (const auto& [code, stored, at, destination, in_place] : nest.statements) {
        write(destination.pointer.offset + value(code, at), code[stored].dtype,
              value(code, stored));
      }
      for (const ixjit::Nest& inner : nest.inner) step_through(inner);
    });
  }

  void for_each_step(std::span<const ixjit::Number> extents, const std::function<void()>& body) {
    if (extents.empty()) return body();
    for (steps_.push_back(0); steps_.back() < extents.front(); ++steps_.back()) {
      for_each_step(extents.subspan(1), body);
    }
    steps_.pop_back();
  }

  std::int64_t value(const Code& code, Ref ref) const {
    const ixjit::Instruction& it = code[ref];
    if (it.op == Op::sum) {
      std::int64_t sum = it.offset.hint();
      for (std::size_t k = 0; k < steps_.size(); ++k) sum += steps_[k] * it.strides[k].hint();
      for (const auto& [factor, of] : it.addends) sum += factor.hint() * value(code, of);
      return sum;
    }
    const std::int64_t operand = value(code, it.operands[0]);
    if (it.op == Op::check) return operand < 0 ? operand + it.bound.hint() : operand;
    return read(tensors_[it.address.pointer.index], it.address.pointer.offset + operand, it.dtype);
  }

  static std::int64_t read(const Bytes& tensor, std::int64_t at, DType dtype) {
    std::int64_t bits = 0;
    std::memcpy(&bits, &tensor.at(at), size_of(dtype));
    return bits;
  }

  void write(std::int64_t at, DType dtype, std::int64_t bits) {
    std::memcpy(&tensors_.back().at(at), &bits, size_of(dtype));
  }

  std::vector<Bytes>& tensors_;
  Values steps_;
};

/// A copy of some bytes that starts or ends at a page which faults.
struct Guarded {
  Guarded(const Bytes& bytes, bool at_end)
      : pages(support::map_guarded_pages(support::whole_pages(std::ssize(bytes)))),
        data(pages.get() + (at_end ? support::whole_pages(std::ssize(bytes)) - bytes.size() : 0)) {
    std::ranges::copy(bytes, data);
  }

  std::shared_ptr<unsigned char> pages;
  unsigned char* data;
};

Sizes fixed(const Values& sizes) { return {sizes.begin(), sizes.end()}; }

}  // namespace

Ref address(Code& code, DType dtype, const Sizes& strides) {
  ixjit::Instruction sum{.is_address = true};
  for (const Size stride : strides) sum.strides.emplace_back(stride * size_of(dtype));
  return append(code, sum);
}

Ref load(Code& code, DType dtype, std::uint32_t input, const Walk& walk) {
  const Ref at = address(code, dtype, walk.strides);
  return append_load(code, dtype, {ixjit::Space::input, input, walk.offset * size_of(dtype)}, at);
}

Ref checked_index(Code& code, std::uint32_t input, const Sizes& strides, Size bound) {
  const Ref index = load(code, DType::i64, input, {0, strides});
  const Ref position = append(code, {.strides = {strides.begin(), strides.end()}});
  return append(code, {.op = Op::check,
                       .operands = {index, position, ixjit::no_ref},
                       .bound = bound,
                       .small_bound = true});
}

ixjit::Statement store(Code code, const Walk& walk) {
  const auto value = static_cast<Ref>(code.size()) - 1;
  const DType dtype = code.back().dtype;
  const Ref at = address(code, dtype, walk.strides);
  return {std::move(code), value, at, {{ixjit::Space::result, 0, walk.offset * size_of(dtype)}}};
}

ixjit::Statement copy(DType dtype, std::uint32_t input, const Walk& from, const Walk& to) {
  Code code;
  load(code, dtype, input, from);
  return store(std::move(code), to);
}

ixjit::Nest nest(const Sizes& extents, ixjit::Statement statement) {
  return nest_around(std::move(statement),
                     std::vector<ixjit::Number>(extents.begin(), extents.end()));
}

ixjit::Runtime machine(int threads) { return with_threads(ixjit::Runtime(), threads); }

ixjit::Runtime with_threads(ixjit::Runtime runtime, int threads) {
  ixjit::Runtime::State& state = ixjit::Runtime::State::of(runtime);
  state.options.threads = threads;
  state.back_end = ixjit::cpu::make_back_end(state.options, state.cache, [](ixjit::CpuTarget& cpu) {
    cpu.l1_bytes = 8 << 10;
    cpu.l2_bytes = 32 << 10;
    cpu.last_cache_bytes = 768 << 10;
  });
  return runtime;
}

Wanderer::Wanderer(Describe describe, ixjit::Runtime runtime)
    : describe_(std::move(describe)), runtime_(std::move(runtime)) {}

Wanderer::Plan Wanderer::plan(const Values& sizes, bool varies) const {
  ixjit::Tape tape;
  const ixjit::Tape::Recording recording(tape);
  Sizes inputs;
  for (const std::int64_t size : sizes) {
    const Size input = varies ? tape.input(size, fmt::format("n{}", inputs.size())) : Size(size);
    REQUIRE((input >= 0 && input < std::int64_t{1} << 31));
    inputs.push_back(input);
  }
  const Work work = describe_(inputs);
  std::vector<const ixjit::Transfer*> transfers;
  for (const ixjit::Transfer& transfer : work.transfers) transfers.push_back(&transfer);
  auto executable = ixjit::Runtime::State::of(runtime_).back_end->compile(
      {.transfers = transfers,
       .constants = {},
       .workspace_bytes = work.workspace_bytes,
       .origin = "a test",
       .describe_bad_index =
           [](auto...) { return ixjit::Error(ixjit::ErrorKind::index, "a bad index"); },
       .is_explained = true,
       .for_any_threads = for_any_threads});
  Sizes outputs = executable->numbers();
  outputs.push_back(executable->workspace_bytes());
  CHECK_FALSE(tape.has_pins());
  return {std::move(executable), ixjit::Replay(tape, outputs), outputs.size() - 1};
}

const Wanderer::Plan& Wanderer::plan_for(const Values& sizes) {
  for (const Plan& known : plans_) {
    if (known.replay.failed_guard(sizes.data()).empty()) return known;
  }
  return plans_.emplace_back(plan(sizes, true));
}

std::vector<Bytes> Wanderer::draw_tensors(const Work& work, bool rounds) {
  std::vector<Operand> operands = work.inputs;
  operands.push_back(work.result);
  std::vector<Bytes> tensors;
  for (const auto& [dtype, elements, bound] : operands) {
    const std::int64_t size = size_of(dtype);
    Bytes& bytes = tensors.emplace_back(elements.hint() * size);
    for (std::int64_t at = 0; at < std::ssize(bytes); at += size) {
      std::uint64_t bits = random_.bits();
      if (bound > 0) bits = bits % bound.hint() - (bits >> 57 == 0 ? bound.hint() : 0);
      if (dtype == DType::boolean) bits = bits % 3 == 0 ? 1 : 0;
      if (rounds && dtype == DType::f32)
        bits = std::bit_cast<std::uint32_t>(1.0F / float(bits % 999 + 1));
      std::memcpy(&bytes[at], &bits, size);
    }
  }
  return tensors;
}

Bytes Wanderer::run(const Plan& plan, const Values& sizes, const std::vector<Bytes>& tensors) {
  Values words(plan.replay.words());
  REQUIRE(plan.replay.run(sizes.data(), words.data()));
  std::vector<Guarded> blocks;
  std::vector<void*> pointers;
  for (const Bytes& bytes : tensors) {
    pointers.push_back(blocks.emplace_back(bytes, random_.one_in(2)).data);
  }
  const Guarded workspace(Bytes(words[plan.numbers], 0xa5), true);
  plan.executable->run({.inputs = pointers.data(),
                        .results = &pointers.back(),
                        .workspace = reinterpret_cast<std::byte*>(workspace.data),
                        .numbers = words.data()},
                       {});
  return {blocks.back().data, blocks.back().data + tensors.back().size()};
}

void Wanderer::check(const Values& sizes) {
  INFO(fmt::format("at {}", sizes));
  const Work work = describe_(fixed(sizes));
  std::vector<Bytes> tensors = draw_tensors(work, false);
  const Bytes result = run(plan_for(sizes), sizes, tensors);
  for (const ixjit::Transfer& transfer : work.transfers) std::visit(Stepper(tensors), transfer);
  CHECK((result == tensors.back()));
}

void Wanderer::check_bits(const Values& sizes) {
  INFO(fmt::format("at {}", sizes));
  const Work work = describe_(fixed(sizes));
  const std::vector<Bytes> tensors = draw_tensors(work, true);
  const Bytes result = run(plan_for(sizes), sizes, tensors);
  const bool is_empty = std::ranges::count(sizes, 0) > 0;
  CHECK((result == (is_empty ? tensors.back() : run(plan(sizes, false), sizes, tensors))));
}

Values Wanderer::draw(const Values& most) {
  Values sizes;
  const bool is_large = random_.one_in(4);
  for (const std::int64_t limit : most) {
    const auto bits = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(limit)));
    sizes.push_back(random_.between(0, limit >> random_.below(is_large ? 2 : bits)));
  }
  return sizes;
}

void Wanderer::wander(const Values& most, int calls) {
  check(most);
  for (int call = 0; call < calls; ++call) check(draw(most));
}

bool Wanderer::has_used(const std::string& technique) const {
  return std::ranges::any_of(plans_, [&](const Plan& plan) {
    return plan.executable->explain("schedule").find(technique) != std::string::npos;
  });
}

}  // namespace cpu_wandering
