#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <ixjit/operations.hpp>
#include <memory>

#include "base/fail.hpp"
#include "base/out_of_memory.hpp"
#include "runtime/text/program.hpp"
#include "runtime/text/python_list.hpp"
#include "runtime/text/varying_number.hpp"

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

  void operator()(const Name& step) {
    if (step.index == named_.size()) named_.emplace_back();
    named_[step.index] = stack_.back();
  }
  void operator()(const PushNamed& step) { stack_.push_back(named_[step.index]); }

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
    const auto is_number = [](const Value& x) {
      return x.argument.kind() == Argument::Kind::number;
    };
    if (std::ranges::all_of(std::span(stack_).last(step.count), is_number)) {
      apply_to_numbers(step);
      return;
    }
    std::vector<Argument> operands = pop(step.count);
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
      for (const Size extent : extents_of(x)) {
        extents.push_back(extent.is(unknown) ? unknown_extent() : Argument(integer_scalar(extent)));
      }
      push(Argument::tuple(std::move(extents)));
    }
  }

 private:
  struct Value {
    Argument argument = none;
    std::optional<PythonNumber> number;  ///< if the text computed it: exact where a Scalar is not

    bool varies() const { return std::holds_alternative<Scalar::Varying>(argument.number().value); }
    PythonNumber plain() const { return number ? *number : from_scalar(argument.number()); }
  };

  void apply_to_numbers(const ApplyOperator& step) {
    const Value a = stack_[stack_.size() - step.count];
    const Value b = stack_.back();
    stack_.resize(stack_.size() - step.count);
    const bool is_unary = step.count == 1;
    std::optional<Scalar> taped;
    if (a.varies() || b.varies()) {
      taped = is_unary ? calculate_on_tape(step.symbol, a.argument.number())
                       : calculate_on_tape(step.symbol, a.argument.number(), b.argument.number());
    }
    if (taped) {
      push(*taped);
    } else {
      (*this)(PushNumber{is_unary ? calculate(step.symbol, a.plain())
                                  : calculate(step.symbol, a.plain(), b.plain())});
    }
  }

  void push(Argument argument) { stack_.push_back({std::move(argument), std::nullopt}); }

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
  std::vector<Value> named_;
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
