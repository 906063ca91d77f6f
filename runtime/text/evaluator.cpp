#include <algorithm>
#include <ixjit/operations.hpp>
#include <memory>

#include "base/fail.hpp"
#include "base/out_of_memory.hpp"
#include "runtime/text/program.hpp"
#include "runtime/text/python_list.hpp"

namespace ixjit::text {
namespace {

class Evaluator {
 public:
  Evaluator(std::span<const Argument> operands, const Caller& caller)
      : operands_(operands), caller_(caller) {}

  Argument result() { return pop(); }

  void operator()(const PushOperand& step) { push(operands_[step.index]); }
  void operator()(const PushNumber& step) {
    stack_.push_back({to_scalar(step.number), step.number});
  }
  void operator()(const PushConstant& step) { push(step.value); }

  void operator()(const Collect& step) {
    std::vector<Argument> items = pop(step.count);
    if (step.kind == Argument::Kind::slice) {
      push(Slice{items[0], items[1], items[2]});
    } else if (step.kind == Argument::Kind::list) {
      push(Argument::list(std::move(items)));
    } else {
      push(Argument::tuple(std::move(items)));
    }
  }

  void operator()(const ApplyOperator& step) {
    const std::optional<PythonNumber> a = stack_[stack_.size() - step.count].number;
    const std::optional<PythonNumber> b = stack_.back().number;
    std::vector<Argument> operands = pop(step.count);
    if (a && b) {
      (*this)(PushNumber{step.count == 1 ? calculate(step.symbol, *a)
                                         : calculate(step.symbol, *a, *b)});
      return;
    }
    const auto any = [&](auto is_so) { return std::ranges::any_of(operands, is_so); };
    if (any([&](const Argument& x) {
          return x.kind() == Argument::Kind::tensor && !is_unknown(x);
        })) {
      for (Argument& operand : operands) guess_if_unknown(operand);
      push(call_operator(step.symbol, operands));
    } else if (step.count == 2 && any(&Argument::is_sequence)) {
      push(lists_.combine(step.symbol, operands[0], operands[1]));
    } else if (any([&](const Argument& x) {
                 return x.kind() != Argument::Kind::number && !is_unknown(x);
               })) {
      fail(ErrorKind::type, "the operator {} applies to tensors and numbers only", step.symbol);
    } else {
      push(unknown_extent());
    }
  }

  void operator()(const CallOperation& step) {
    std::vector<Argument> values = pop(step.keywords.size());
    std::vector<Argument> positional = pop(step.positional);
    std::vector<Keyword> keywords;
    for (std::size_t k = 0; k < values.size(); ++k) {
      keywords.emplace_back(step.keywords[k], std::move(values[k]));
    }
    const std::vector<Parameter>& parameters = step.operation->parameters;
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      if (parameters[k].role != Parameter::Role::operand) continue;
      if (k < positional.size()) guess_if_unknown(positional[k]);
      const auto given = std::ranges::find(keywords, parameters[k].name, &Keyword::first);
      if (given != keywords.end()) guess_if_unknown(given->second);
    }
    push(caller_(*step.operation, positional, keywords));
  }

  void operator()(const ApplySubscript& /*step*/) {
    const Argument key = pop();
    const Argument x = pop();
    if (x.is_sequence()) {
      push(lists_.subscript(x, key));
    } else if (x.kind() == Argument::Kind::tensor) {
      push(caller_(*find_operation("getitem"), {x, key}, {}));
    } else {
      fail(ErrorKind::type, "only a tensor, a list or a tuple takes a subscript");
    }
  }

  void operator()(const ReadAttribute& step) {
    const Argument value = pop();
    if (value.kind() != Argument::Kind::tensor) {
      fail(ErrorKind::type, "only a tensor has .{}", step.name);
    }
    const Expr& x = value.tensor();
    if (step.name == "T") {
      push(transpose(x));
    } else if (step.name == "ndim") {
      push(x.ndim());
    } else if (step.name == "dtype") {
      push(std::string(name_of(x.dtype())));
    } else {
      std::vector<Argument> extents;
      for (const std::int64_t extent : x.shape()) {
        extents.push_back(extent == unknown ? unknown_extent() : Argument(extent));
      }
      push(Argument::tuple(std::move(extents)));
    }
  }

 private:
  struct Value {
    Argument argument = none;
    std::optional<PythonNumber> number;  ///< if it is one; exact where a Scalar is not
  };

  void push(Argument argument) {
    std::optional<PythonNumber> number;
    if (argument.kind() == Argument::Kind::number) number = from_scalar(argument.number());
    stack_.push_back({std::move(argument), number});
  }

  Argument pop() { return std::move(pop(1).front()); }

  std::vector<Argument> pop(std::size_t count) {
    std::vector<Argument> last;
    last.reserve(count);
    for (Value& value : std::span(stack_).last(count)) last.push_back(std::move(value.argument));
    stack_.resize(stack_.size() - count);
    return last;
  }

  /// Under `infer`, an unknown extent and all arithmetic on it are one tensor, which a setting
  /// cannot read.
  Argument unknown_extent() {
    if (!unknown_) unknown_ = full(Dims{}, 0, DType::i64);
    return *unknown_;
  }

  bool is_unknown(const Argument& x) const {
    return unknown_ && x.kind() == Argument::Kind::tensor && x.tensor().node() == unknown_->node();
  }

  /// Where it would be an element, any number gives the same types.
  void guess_if_unknown(Argument& x) const {
    if (is_unknown(x)) x = 1;
  }

  std::span<const Argument> operands_;
  const Caller& caller_;
  std::vector<Value> stack_;
  PythonLists lists_;
  std::optional<Expr> unknown_;
};

}  // namespace
}  // namespace ixjit::text

namespace ixjit {

Formula::Formula(std::string_view text) try
    : program_(std::make_shared<const Program>(text::parse_program(text))) {
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

const std::vector<std::string>& Formula::operands() const { return program_->operands; }

Argument Formula::evaluate(List<Argument> operands, const Caller& caller) const try {
  if (operands.size() != program_->operands.size()) {
    fail(ErrorKind::value, "the text has {} operands, but was given {}", program_->operands.size(),
         operands.size());
  }
  text::Evaluator evaluator(operands, caller);
  for (const text::ProgramStep& step : program_->steps) std::visit(evaluator, step);
  return evaluator.result();
} catch (const std::bad_alloc&) {
  fail_out_of_memory();
}

}  // namespace ixjit
