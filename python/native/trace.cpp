#include "trace.hpp"

#include <algorithm>
#include <ixjit/internal/expressions.hpp>
#include <string>
#include <unordered_map>
#include <utility>

#include "callable.hpp"
#include "number.hpp"
#include "sizes.hpp"

namespace ixjit::python {
namespace {

thread_local ActiveCall* innermost_call = nullptr;
std::uint64_t traces_begun = 0;

nb::handle traced_class() {
  static nb::handle type;
  if (!type.is_valid()) type = package_attribute("_traced", "Traced").release();
  return type;
}

std::string to_text(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

bool makes_positions(const Operation& operation) {
  return operation.name == "nonzero" || operation.name == "compact" || operation.name == "arange";
}

}  // namespace

void refuse_stray_value() {
  throw Error(ErrorKind::type,
              "a traced value is good only inside the call of the jitted function that made it; "
              "return it from there");
}

bool is_traced(nb::handle object) {
  return object.type().is(traced_class()) || object.type().is(nb::type<Traced>());
}

ActiveCall::ActiveCall(nb::handle callable, const Arguments& arguments, Variant& variant,
                       Version& version, Terms terms)
    : callable_(callable),
      arguments_(arguments),
      variant_(variant),
      version_(version),
      terms_(terms),
      outer_(std::exchange(innermost_call, this)) {}

ActiveCall::~ActiveCall() { innermost_call = outer_; }

bool ActiveCall::is_tracing() {
  const ActiveCall* call = innermost_call;
  return call != nullptr && call->trace_ != 0;
}

ActiveCall& ActiveCall::tracing() {
  if (!is_tracing()) refuse_stray_value();
  return *innermost_call;
}

Argument ActiveCall::trace(std::span<const Expr> operands) {
  const Gil::Held held(gil_);
  const Untranslated untranslated;
  struct Ending {
    ActiveCall& call;
    ~Ending() {
      call.trace_ = 0;
      call.transcript_.reset();
    }
  } const ending{*this};

  trace_ = ++traces_begun;
  operands_ = operands;
  transcript_ = std::make_shared<Transcript>();
  const nb::object traced = traced_arguments();
  nb::list tensors;
  for (const Leaf& input : arguments_.inputs()) tensors.append(input.object);
  // The watch may follow these, which are not the ones that the table keeps.
  for (const Constant& constant : arguments_.key().constants) {
    if (!constant.by_identity && PyObject_IS_GC(constant.object.ptr()) != 0) {
      watch().keep(constant.object);
    }
  }
  const nb::object outcome = call_hook(
      nb::getattr(callable_, "_trace"),
      nb::make_tuple(traced[0], traced[1], tensors, variant_.first, arguments_.is_recorded()));
  return finish(outcome[0], outcome[1]);
}

/// `(args, kwargs)`, with an Expr for each tensor, and each number as the transcript shows it.
nb::object ActiveCall::traced_arguments() {
  const auto check = [&](bool is_unchanged) {
    if (is_unchanged) return;
    throw Error(ErrorKind::runtime, variant_.name + ": its arguments changed during the call");
  };
  std::size_t tensors = 0;
  const auto tensor = [&](nb::handle /*given*/) {
    check(tensors < operands_.size());
    return from_argument(operands_[tensors++], trace_);
  };
  std::size_t numbers = 0;
  const auto number = [&](nb::handle given) {
    const Scalar value = to_scalar(given).value_or(false);
    check(numbers < arguments_.numbers().size() && word_in(value) == arguments_.numbers()[numbers]);
    // Only Python code can tell NumPy's numbers from its own.
    const bool runs_python = reinterpret_cast<Callable*>(callable_.ptr())->runs_python;
    return transcript_->show(passed_number(numbers++),
                             runs_python ? nb::borrow(given) : from_scalar(value));
  };
  check(arguments_.unchanged());
  const auto [args, kwargs] = arguments_.pack();
  return map_arguments(nb::make_tuple(args, kwargs), tensor,
                       terms_.passes_numbers ? Replace(number) : Replace());
}

Argument ActiveCall::finish(nb::handle returned, nb::handle writes) {
  const bool is_recorded = arguments_.is_recorded();
  const auto recorded = std::make_shared<Recorded>();
  Effects effects;
  std::unordered_map<PyObject*, std::size_t> written;
  std::vector<Expr> new_values;
  for (const nb::handle write : writes) {
    const auto operand = nb::cast<std::size_t>(write[0]);
    const nb::object traced = write[1];
    new_values.push_back(to_argument(traced).tensor());
    effects.writes.push_back(
        {operand, is_recorded ? std::nullopt : std::optional(new_values.back())});
    recorded->writes.push_back({operand, nb::cast<bool>(write[2])});
    if (terms_.gives_operands) written.emplace(traced.ptr(), operand);
  }

  std::vector<Expr> results;
  Argument packed = variant_.containers.pack(returned, [&](nb::handle result) {
    const auto found = written.find(result.ptr());
    if (found != written.end()) return variant_.containers.operand(found->second);
    Argument leaf = to_argument(result);
    if (leaf.kind() == Argument::Kind::tensor) results.push_back(leaf.tensor());
    return leaf;
  });
  if (!is_recorded && new_values.empty()) return packed;

  for (const std::size_t first :
       first_places(arguments_.inputs(), std::pmr::new_delete_resource())) {
    effects.is_distinct.push_back(first == effects.is_distinct.size());
  }
  if (is_recorded) {
    results.insert(results.end(), new_values.begin(), new_values.end());
    effects.note_bytes = record(*recorded, std::move(results));
    packed = Argument::list({packed, new_values});
  }
  effects.note = recorded;
  declare(std::move(effects));
  return packed;
}

/// The memory that it takes.
std::size_t ActiveCall::record(Recorded& recorded, std::vector<Expr> results) const {
  const auto forward = std::make_shared<const Forward>(
      Forward{{{operands_.begin(), operands_.end()}, std::move(results)},
              current_tape(),
              variant_.name,
              variant_.identity,
              variant_.deterministic});
  Places wanted;
  for (std::size_t at = 0; const auto& [tensor, library] : arguments_.inputs()) {
    if (library->needs_gradient(tensor)) wanted.push_back(at);
    ++at;
  }
  recorded.add_groups(forward, wanted, arguments_.inputs()[variant_.first].library->records_apart);
  return forward->recording.bytes();
}

Argument ActiveCall::to_argument(nb::handle object, int depth) const {
  PyObject* value = object.ptr();
  const auto inner = [&](nb::handle item) { return to_argument(item, deeper(depth)); };
  if (value == Py_None) return none;
  if (value == Py_Ellipsis) return ellipsis;
  if (PyUnicode_Check(value)) return to_text(object);
  if (const std::optional<Scalar> number = to_scalar(object)) return *number;
  if (PySlice_Check(value)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(value);
    return Slice{inner(slice->start), inner(slice->stop), inner(slice->step)};
  }
  if (PyList_Check(value) || PyTuple_Check(value)) {
    std::vector<Argument> items;
    for (const nb::handle item : object) items.push_back(inner(item));
    return PyTuple_Check(value) ? Argument::tuple(std::move(items))
                                : Argument::list(std::move(items));
  }
  if (is_traced(object)) {
    const auto traced =
        nb::cast<Traced>(object.type().is(traced_class()) ? object.attr("_expr") : object);
    if (traced.trace != trace_) refuse_stray_value();
    return traced.expr;
  }
  if (const std::optional<Scalar> number = changing_scalar(object)) return *number;
  if (library_of(object) != nullptr) {
    return inner(
        call_hook(package_attribute("_tracing.session", "constant"), nb::make_tuple(object)));
  }
  return inner(call_hook(package_attribute("_constants", "plain"), nb::make_tuple(object)));
}

Argument ActiveCall::apply(const Operation& operation, List<Argument> positional,
                           List<Keyword> keywords) {
  if (makes_positions(operation)) variant_.makes_positions = true;
  const std::span<const Leaf> inputs = arguments_.inputs();
  std::vector<Keyword> completed(keywords.begin(), keywords.end());
  for (std::size_t at = 0; at < operation.parameters.size(); ++at) {
    const Parameter& parameter = operation.parameters[at];
    const auto named = std::ranges::find(keywords, parameter.name, &Keyword::first);
    if (parameter.role == Parameter::Role::key) {
      if (at < positional.size()) refuse_byte_masks(positional[at]);
      if (named != keywords.end()) refuse_byte_masks(named->second);
    } else if (parameter.name == "integers_first" && named == keywords.end() && !inputs.empty()) {
      completed.emplace_back(parameter.name, inputs[variant_.first].library->integers_first);
    }
  }
  return call(operation, positional, completed);
}

void ActiveCall::refuse_byte_masks(const Argument& key) const {
  if (key.is_sequence()) {
    for (const Argument& item : key.items()) refuse_byte_masks(item);
  }
  if (key.kind() != Argument::Kind::tensor || key.tensor().dtype() != DType::u8) return;
  // A subscript that is no operand may have been computed from any of them.
  bool suspect = false;
  for (std::size_t at = 0; at < operands_.size(); ++at) {
    const bool mask =
        arguments_.inputs()[at].library->byte_masks && operands_[at].dtype() == DType::u8;
    if (operands_[at].node() == key.tensor().node() && !mask) return;
    suspect = suspect || mask;
  }
  if (!suspect) return;
  throw Error(ErrorKind::type, variant_.name +
                                   ": PyTorch reads a uint8 subscript as a mask, and NumPy as an "
                                   "index; convert it to bool or to int32 to say which");
}

nb::object from_argument(const Argument& argument, std::uint64_t trace) {
  using Kind = Argument::Kind;
  if (argument.kind() == Kind::none) return nb::none();
  if (argument.kind() == Kind::ellipsis) return nb::ellipsis();
  if (argument.kind() == Kind::number) {
    const std::optional<Size> integer = integer_in(argument.number());
    if (!integer || !integer->varies()) return from_scalar(argument.number());
    return ActiveCall::tracing().transcript().show(*integer, nb::int_(integer->hint()));
  }
  if (argument.kind() == Kind::string) return nb::str(argument.string().c_str());
  if (argument.kind() == Kind::tensor) return nb::cast(Traced{argument.tensor(), trace});
  nb::list items;
  for (const Argument& item : argument.items()) items.append(from_argument(item, trace));
  if (argument.kind() == Kind::list) return items;
  if (argument.kind() == Kind::tuple) return nb::tuple(items);
  return nb::handle(reinterpret_cast<PyObject*>(&PySlice_Type))(*items);
}

Argument trace_active_call(std::span<const Expr> operands) {
  return innermost_call->trace(operands);
}

}  // namespace ixjit::python
