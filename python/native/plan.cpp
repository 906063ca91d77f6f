// `ixjit.Plan`, and what `Function.plan` and `Function.infer` do.

#include <algorithm>
#include <ixjit/internal/calls.hpp>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "callable.hpp"
#include "classes.hpp"
#include "exchange.hpp"
#include "trace.hpp"

namespace ixjit::python {
namespace {

using namespace nb::literals;
using InPlace = std::vector<std::optional<std::size_t>>;
using Ranges = std::vector<std::tuple<std::string, std::int64_t, std::int64_t>>;

/// Tensors that only tell their library, each with the type that it stands for.
using StandIns = std::vector<std::pair<nb::handle, TensorType>>;

/// A call that is described and not made. Any of its tensors may be a type.
class Rehearsal {
 public:
  Rehearsal(nb::handle function, const nb::tuple& values, const nb::tuple& names,
            StandIns stand_ins = {}, bool is_recorded = false)
      : stand_ins_(std::move(stand_ins)),
        callable_(*reinterpret_cast<Callable*>(function.ptr())),
        arguments_({PySequence_Fast_ITEMS(values.ptr()), values.size()}, names.ptr(),
                   callable_.takes_out, callable_.instance, scratch_),
        variant_(variant_for(is_recorded)),
        version_(variant_->current()),
        exchange_(arguments_, *variant_, scratch_, Exchange::Types::allowed),
        function_(variant_->function_of(*version_, exchange_.device())) {}

  std::vector<TensorType> infer() {
    const ActiveCall active(&callable_.head, arguments_, *variant_, *version_, {});
    return function_.infer(input_types());
  }

  void infer_on_tape(const std::vector<bool>& varies) {
    const ActiveCall active(&callable_.head, arguments_, *variant_, *version_,
                            {.passes_numbers = true});
    internal::infer_on_tape(function_, input_types(), arguments_.numbers(), varies);
  }

  Plan plan(std::optional<InPlace> in_place, std::optional<std::size_t> alignment,
            const Ranges& ranges) {
    const auto is_type = [](const Leaf& leaf) {
      return leaf.library->route == Library::Route::type;
    };
    const bool by_example = !in_place && !alignment && ranges.empty() && stand_ins_.empty() &&
                            std::ranges::none_of(arguments_.inputs(), is_type) &&
                            std::ranges::none_of(arguments_.outputs(), is_type);
    PlanOptions options{types_of(arguments_.outputs(), exchange_.outputs()),
                        in_place ? std::move(*in_place) : outputs_among_inputs(),
                        alignment.value_or(0)};
    for (const auto& [name, least, most] : ranges) options.extents.push_back({name, least, most});
    const std::vector<TensorType> inputs = input_types();
    const bool gives_operands = options.results.empty() && options.in_place.empty();
    ActiveCall active(&callable_.head, arguments_, *variant_, *version_,
                      {.gives_operands = gives_operands});
    active.gil().drop();
    if (by_example) return plan_like(function_, exchange_.inputs(), exchange_.outputs());
    return function_.plan(inputs, options);
  }

 private:
  std::shared_ptr<Variant> variant_for(bool is_recorded) {
    if (is_recorded) arguments_.mark_recorded();
    return callable_.variant_for(arguments_);
  }

  std::vector<TensorType> types_of(std::span<const Leaf> leaves,
                                   std::span<const Tensor> tensors) const {
    std::vector<TensorType> types;
    for (const Tensor& tensor : tensors) {
      const auto found = std::ranges::find_if(stand_ins_, [&](const auto& stand_in) {
        return stand_in.first.is(leaves[types.size()].object);
      });
      types.push_back(found != stand_ins_.end() ? found->second : tensor.type());
    }
    return types;
  }

  std::vector<TensorType> input_types() const {
    return types_of(arguments_.inputs(), exchange_.inputs());
  }

  InPlace outputs_among_inputs() const {
    InPlace found;
    const std::span<const Leaf> inputs = arguments_.inputs();
    for (const Leaf& output : arguments_.outputs()) {
      const auto same = std::ranges::find_if(
          inputs, [&](const Leaf& input) { return input.object.is(output.object); });
      found.push_back(same == inputs.end() ? std::nullopt
                                           : InPlace::value_type(same - inputs.begin()));
    }
    return found;
  }

  Scratch scratch_;
  StandIns stand_ins_;
  Callable& callable_;
  Arguments arguments_;
  std::shared_ptr<Variant> variant_;
  std::shared_ptr<Version> version_;
  Exchange exchange_;
  Function function_;
};

std::string explain_stage(const Plan& plan, const std::optional<std::string>& stage) {
  Gil gil;
  gil.drop();
  return plan.explain(stage.value_or(""));
}

nb::dict ranges_of(const Plan& plan) {
  nb::dict ranges;
  for (const auto& [name, least, most] : plan.extents()) {
    ranges[name.c_str()] = nb::make_tuple(least, most);
  }
  return ranges;
}

}  // namespace

void bind_plan(nb::module_& module) {
  nb::class_<Plan>(module, "Plan", "A function fixed to operand types, and compiled.")
      .def_prop_ro(
          "inputs", [](const Plan& plan) { return plan.inputs(); }, nb::rv_policy::move,
          "The operands' types.")
      .def_prop_ro(
          "results", [](const Plan& plan) { return plan.results(); }, nb::rv_policy::move,
          "The results' types.")
      .def_prop_ro("extents", ranges_of, "The range of each extent that the types name.")
      .def_prop_ro("kernels", &Plan::kernels,
                   "The launches in a run, index checks and grouping aside.")
      .def_prop_ro("workspace_bytes", &Plan::workspace_bytes,
                   "The scratch memory that a run needs.")
      .def("explain", explain_stage, "stage"_a = nb::none(),
           "One stage of the compiler as text: 'transfer', 'schedule', then 'llvm' or 'asm' on the "
           "CPU, and 'cuda' or 'ptx' on a GPU. By default the first two.");

  module.def("infer", [](nb::handle function, const nb::tuple& values, const nb::tuple& names) {
    return Rehearsal(function, values, names).infer();
  });
  module.def(
      "infer_on_tape", [](nb::handle function, const nb::tuple& values, const nb::tuple& names,
                          StandIns stand_ins, bool is_recorded, const std::vector<bool>& varies) {
        Rehearsal(function, values, names, std::move(stand_ins), is_recorded).infer_on_tape(varies);
      });
  module.def(
      "plan",
      [](nb::handle function, const nb::tuple& values, const nb::tuple& names,
         std::optional<InPlace> in_place, std::optional<std::size_t> alignment,
         const Ranges& ranges, StandIns stand_ins) {
        return Rehearsal(function, values, names, std::move(stand_ins))
            .plan(std::move(in_place), alignment, ranges);
      },
      "function"_a, "values"_a, "names"_a, "in_place"_a.none(), "alignment"_a.none(), "ranges"_a,
      "stand_ins"_a);
}

}  // namespace ixjit::python
