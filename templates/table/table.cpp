// The operations by name, as Python and the text form call them.

#include <algorithm>
#include <charconv>
#include <ixjit/internal/recording.hpp>
#include <ixjit/internal/table.hpp>
#include <ixjit/operations.hpp>

#include "base/fail.hpp"
#include "templates/ops/concat.hpp"
#include "templates/table/arguments.hpp"

namespace ixjit {
namespace {

using Role = Parameter::Role;

Parameter required(std::string_view name, Role role) { return {name, role}; }
Parameter setting(std::string_view name) { return {name, Role::setting}; }
Parameter setting(std::string_view name, const Argument& value) {
  return {name, Role::setting, value};
}
Parameter keyword(std::string_view name, Role role, std::optional<Argument> value = {}) {
  return {name, role, std::move(value), true};
}

/// The parameters that many operations share.
struct Common {
  Parameter x = required("x", Role::tensor);
  Parameter g = required("g", Role::tensor);
  Parameter m = required("m", Role::tensor);
  Parameter i = required("i", Role::index);
  Parameter xs = required("xs", Role::tensors);
  Parameter key = required("key", Role::key);
  Parameter values = required("values", Role::operand);
  Parameter a = required("a", Role::operand);
  Parameter b = required("b", Role::operand);
  Parameter rows = required("values", Role::tensor);
  Parameter offsets = required("offsets", Role::index);
  Parameter padding = {"fill", Role::operand, Argument(0)};
  std::vector<Parameter> over_axes = {
      x, setting("axis", none), {"keepdims", Role::flag, Argument(false)}};

  Parameter starts = keyword("starts", Role::setting);
  Parameter ends = keyword("ends", Role::setting);
  Parameter axes = keyword("axes", Role::setting, Argument(none));
  Parameter steps = keyword("steps", Role::setting, Argument(none));
  Parameter decrease_axes = keyword("decrease_axes", Role::setting, Argument::tuple({}));

  Parameter mode = keyword("mode", Role::choice, Argument("raise"));
  Parameter fill = keyword("fill", Role::operand, Argument(0));
  Parameter reduce = keyword("reduce", Role::choice, Argument("assign"));
  Parameter include_self = keyword("include_self", Role::flag, Argument(true));
  Parameter broadcast = keyword("broadcast", Role::flag, Argument(true));
  Parameter unique = keyword("unique", Role::flag, Argument(false));
  Parameter integers_first = keyword("integers_first", Role::flag, Argument(false));
};

const std::vector<Operation>& whole_table();

/// Adds operations to the table, each with a body that reads its arguments by name.
struct TableBuilder : Common {
  std::vector<Operation> table;

  template <class Body>
  void add(std::string_view name, std::vector<Parameter> parameters, std::string_view summary,
           std::string_view example, Body /*stateless*/) {
    // Each lambda has a type of its own, and so its own `place`.
    static const std::size_t place = table.size();
    table.push_back(
        {name, std::move(parameters), summary, example, [](std::span<const Argument> arguments) {
           return Argument(Body{}(NamedArguments(whole_table()[place], arguments)));
         }});
  }

  void add_moves();
  void add_assembling();
  void add_gathers();
  void add_scatters();
  void add_masks();
  void add_reductions();
  void add_ragged();
  void add_values();
  void add_gradients();
  void add_private();
};

using Given = const NamedArguments&;

template <Expr (*reduce)(const Expr&, const Setting&, bool)>
constexpr auto reduction =
    [](Given in) { return reduce(in.tensor("x"), in["axis"], in.flag("keepdims")); };

Argument apply_constant(Given in) {
  const bool is_text = in["hex"].kind() == Argument::Kind::string;
  const std::string hex = is_text ? in["hex"].string() : "?";
  std::vector<std::uint8_t> bytes((hex.size() + 1) / 2);
  for (const char* digits = hex.data(); std::uint8_t& byte : bytes) {
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
      fail(ErrorKind::value, "_constant: hex must hold two hexadecimal digits for each byte");
    }
    digits += 2;
  }
  const DType dtype = in.dtype("dtype");
  return constant_of(dtype, full(in["shape"], 0, dtype).shape(), std::as_bytes(std::span(bytes)));
}

Argument apply_clip(Given in) {
  const auto bound = [&](std::string_view name) -> std::optional<Operand> {
    if (in[name].kind() == Argument::Kind::none) return std::nullopt;
    return in.term(name, "x");
  };
  return clip(in.tensor("x"), bound("low"), bound("high"));
}

Argument apply_slice(Given in) {
  if (!in["x"].is_sequence()) return slice(in.tensor("x"), in.slice_options());
  const std::vector<Expr> picked = slice(in.tensors("x"), in.slice_options());
  const Argument& dropped = in["decrease_axes"];
  const bool keeps_axis =
      dropped.kind() == Argument::Kind::none ||
      (dropped.is_sequence() && dropped.items().empty()) ||
      (dropped.kind() == Argument::Kind::tensor && dropped.tensor().shape() == Dims{0});
  return keeps_axis ? Argument(picked) : Argument(picked.front());
}

Argument apply_slice_grad(Given in) {
  const Argument& shape = in["shape"];
  const bool is_of_list =
      in["g"].is_sequence() ||
      (shape.is_sequence() && std::ranges::any_of(shape.items(), &Argument::is_sequence));
  if (!is_of_list) return slice_grad(in.tensor("g"), shape, in.slice_options());
  return slice_grad(in["g"].is_sequence() ? in.tensors("g") : std::vector{in.tensor("g")}, shape,
                    in.slice_options());
}

Argument apply_concat_grad(Given in) {
  const std::vector<bool> wanted = in.flags("wanted");
  const std::vector<Expr> pieces = concat_grad(in.tensor("g"), in["sizes"], in["axis"], wanted);
  if (wanted.empty()) return pieces;
  std::vector<Argument> all;
  auto next = pieces.begin();
  for (const bool flag : wanted) all.push_back(flag ? Argument(*next++) : Argument(none));
  return Argument::list(std::move(all));
}

void TableBuilder::add_moves() {
  add("copy", {x}, "A row-major copy of x.", "copy(x.T)",
      [](Given in) { return copy(in.tensor("x")); });
  add("transpose", {x, setting("axes", none)}, "Permutes the axes of x; by default reverses them.",
      "transpose(x, [1, 0])", [](Given in) { return transpose(in.tensor("x"), in["axes"]); });
  add("swapaxes", {x, setting("a"), setting("b")}, "Exchanges two axes of x.", "swapaxes(x, 0, 1)",
      [](Given in) { return swapaxes(in.tensor("x"), in["a"], in["b"]); });
  add("reshape", {x, setting("shape")},
      "The elements of x, in row-major order, in another shape. One extent may be -1.",
      "reshape(x, [3, -1])", [](Given in) { return reshape(in.tensor("x"), in["shape"]); });
  add("flip", {x, setting("axis", none)}, "Reverses one axis of x, several, or by default all.",
      "flip(x, axis=1)", [](Given in) { return flip(in.tensor("x"), in["axis"]); });
  add("roll", {x, setting("shift"), setting("axis", none)},
      "Rotates x along one axis or several; by default as if it were flat.", "roll(x, 1, axis=1)",
      [](Given in) { return roll(in.tensor("x"), in["shift"], in["axis"]); });
  add("broadcast_to", {x, setting("shape")}, "Repeats x along new axes and axes of extent 1.",
      "broadcast_to(x, [2, 2, 3])",
      [](Given in) { return broadcast_to(in.tensor("x"), in["shape"]); });
  add("tile", {x, setting("reps")}, "Repeats the whole of x, reps times along each axis.",
      "tile(x, [1, 2])", [](Given in) { return tile(in.tensor("x"), in["reps"]); });
  add("repeat", {x, setting("repeats"), setting("axis", none), setting("size", none), padding},
      "Repeats each element of x; by default as if it were flat. repeats is one count, or one for "
      "each place on the axis. size fixes the result's length: it cuts, or pads with fill.",
      "repeat(x, [2, 0, 1], axis=1)", [](Given in) {
        return repeat(in.tensor("x"), in["repeats"], in["axis"], in["size"], in.operand("fill"));
      });
  add("slice", {required("x", Role::tensors), starts, ends, axes, steps, decrease_axes},
      "Slices the named axes of x by Python's rules, and drops decrease_axes. x may be a list of "
      "tensors, whose one axis is 0.",
      "slice(x, axes=[1], starts=[1], ends=[3])", [](Given in) { return apply_slice(in); });
  add("sliding_window_view", {x, setting("window_shape"), setting("axis", none)},
      "Every window of x, on new last axes. Indexed, it gives a crop for each sample.",
      "sliding_window_view(x, 2, axis=1)",
      [](Given in) { return sliding_window_view(in.tensor("x"), in["window_shape"], in["axis"]); });
}

void TableBuilder::add_assembling() {
  add("concat", {xs, setting("axis", 0)}, "Joins tensors along an axis that they have.",
      "concat([x, x], axis=1)", [](Given in) {
        if (in["xs"].kind() == Argument::Kind::tensor) {
          return concat_rows(in.tensor("xs"), in["axis"]);
        }
        return concat(in.tensors("xs"), in["axis"]);
      });
  add("stack", {xs, setting("axis", 0)}, "Joins tensors along a new axis.", "stack([x, x], axis=0)",
      [](Given in) {
        if (in["xs"].kind() == Argument::Kind::tensor) {
          return stack_rows(in.tensor("xs"), in["axis"]);
        }
        return stack(in.tensors("xs"), in["axis"]);
      });
  add("full", {setting("shape"), required("value", Role::operand), required("dtype", Role::dtype)},
      "A tensor that holds value, a number or a rank-0 tensor, everywhere.",
      "full([2, 2], 7, 'i32')",
      [](Given in) { return full(in["shape"], in.operand("value"), in.dtype("dtype")); });
  add("arange", {setting("n"), {"dtype", Role::dtype, Argument("i64")}}, "The numbers 0 to n - 1.",
      "arange(4)", [](Given in) { return arange(in["n"], in.dtype("dtype")); });
  add("split", {x, setting("sizes"), setting("axis", 0)},
      "Cuts an axis of x into the given lengths, one of which may be -1, or into a count of equal "
      "ones.",
      "split(x, [1, -1], axis=1)",
      [](Given in) { return split(in.tensor("x"), in["sizes"], in["axis"]); });
  add("pad",
      {x,
       setting("widths"),
       {"mode", Role::choice, Argument("constant")},
       {"value", Role::operand, Argument(0)}},
      "Extends each axis of x by a pair of widths; negative ones crop first. mode is 'constant', "
      "'edge', 'reflect', 'symmetric' or 'wrap'.",
      "pad(x, [[0, 0], [1, 1]], mode='reflect')", [](Given in) {
        return pad(in.tensor("x"), in["widths"], in.pad_mode(), in.operand("value"));
      });
}

void TableBuilder::add_gathers() {
  add("getitem", {x, key, mode, fill, integers_first},
      "x[key], with all of NumPy's indexing. mode is 'raise', 'wrap', 'clip' or 'skip', which "
      "reads fill.",
      "getitem(x, s_[:, [2, 0]])",
      [](Given in) { return getitem(in.tensor("x"), in["key"], in.gather_options()); });
  add("take", {x, i, setting("axis", none), mode, fill},
      "Looks i up along one axis of x; by default as if x were flat. mode is 'raise', 'wrap', "
      "'clip' or 'skip', which reads fill.",
      "take(x, [2, 0], axis=1)",
      [](Given in) { return take(in.tensor("x"), in["i"], in["axis"], in.gather_options()); });
  add("take_along_axis", {x, i, setting("axis"), broadcast, mode, fill},
      "Looks up each element of i, which has the rank of x, in its own line along axis.",
      "take_along_axis(x, [[2], [0]], axis=1)", [](Given in) {
        return take_along_axis(in.tensor("x"), in["i"], in["axis"], in.gather_options());
      });
  add("gather_nd", {x, i, setting("batch_dims", 0), mode, fill},
      "ONNX's GatherND: the last axis of i holds coordinates in x.",
      "gather_nd(x, [[0, 2], [1, 0]])", [](Given in) {
        return gather_nd(in.tensor("x"), in["i"], in["batch_dims"], in.gather_options());
      });
}

void TableBuilder::add_scatters() {
  add("update", {x, key, values, reduce, include_self, mode, unique, integers_first},
      "x with x[key] updated by values, which broadcasts. reduce is 'assign', 'add', 'mul', "
      "'mean', 'amin' or 'amax'.",
      "update(x, s_[:, 0], -1)", [](Given in) {
        return update(in.tensor("x"), in["key"], in.values(), in.scatter_options());
      });
  add("index_reduce", {x, i, values, setting("axis"), reduce, include_self, mode, unique},
      "The inverse of take: x with values assigned to, or reduced into, the places i of one axis.",
      "index_reduce(x, [0, 0], x, axis=0, reduce='add')", [](Given in) {
        return index_reduce(in.tensor("x"), in["i"], in.values(), in["axis"], in.scatter_options());
      });
  add("put_along_axis",
      {x, i, values, setting("axis"), reduce, include_self, broadcast, mode, unique},
      "The inverse of take_along_axis: each value goes to the place i in its own line along axis.",
      "put_along_axis(x, [[2], [0]], -1, axis=1)", [](Given in) {
        return put_along_axis(in.tensor("x"), in["i"], in.values(), in["axis"],
                              in.scatter_options());
      });
  add("scatter_nd", {x, i, values, reduce, include_self, mode, unique},
      "ONNX's ScatterND: the last axis of i holds the coordinates in x that values go to.",
      "scatter_nd(x, [[0, 2], [1, 0]], -1)", [](Given in) {
        return scatter_nd(in.tensor("x"), in["i"], in.values(), in.scatter_options());
      });
}

void TableBuilder::add_masks() {
  add("nonzero", {m}, "The coordinates of the true elements of m, as a tuple of i64 tensors.",
      "nonzero(x > 3)", [](Given in) {
        const std::vector<Expr> positions = nonzero(in.tensor("m"));
        return Argument::tuple({positions.begin(), positions.end()});
      });
  add("where", {m, a, b}, "a where m is true, else b. All three broadcast.", "where(x > 3, x, 0)",
      [](Given in) { return where(in.tensor("m"), in.operand("a", "b"), in.operand("b", "a")); });
  add("compact", {x, m, setting("size"), fill},
      "The first size rows of x[m], padded with fill, and the full count. Its shape is fixed.",
      "compact(x, x > 3, 4, fill=-1)", [](Given in) {
        return compact(in.tensor("x"), in.tensor("m"), in["size"], {in.operand("fill")});
      });
}

void TableBuilder::add_reductions() {
  add("sum", over_axes,
      "The sum over one axis, several, or by default all. Integers and bool give i64 or u64.",
      "sum(x, axis=1)", reduction<sum>);
  add("prod", over_axes,
      "The product over one axis, several, or by default all. Integers and bool give i64 or u64.",
      "prod(x, axis=1)", reduction<prod>);
  add("mean", over_axes,
      "The mean of floats or complex numbers over one axis, several, or by default all.",
      "mean(x, axis=1)", reduction<mean>);
  add("amax", over_axes, "The greatest over one axis, several, or by default all. NaN wins.",
      "amax(x, axis=1)", reduction<amax>);
  add("amin", over_axes, "The least over one axis, several, or by default all. NaN wins.",
      "amin(x, axis=1)", reduction<amin>);
  add("any", over_axes,
      "Whether any element is not zero, over one axis, several, or by default all.",
      "any(x, axis=1)", reduction<any>);
  add("all", over_axes, "Whether no element is zero, over one axis, several, or by default all.",
      "all(x, axis=1)", reduction<all>);
  add("cumsum", {x, setting("axis", none), {"include_initial", Role::flag, Argument(false)}},
      "Running sums along one axis; by default as if x were flat. include_initial puts a 0 first, "
      "which turns lengths into offsets.",
      "cumsum(x, axis=1)",
      [](Given in) { return cumsum(in.tensor("x"), in["axis"], in.flag("include_initial")); });
}

void TableBuilder::add_ragged() {
  add("segment_reduce", {rows, offsets, {"reduce", Role::choice, Argument("add")}, padding},
      "Reduces the rows offsets[k] to offsets[k + 1] to one, for each k. reduce is 'add', 'mul', "
      "'mean', 'amin' or 'amax'. An empty segment gives fill.",
      "segment_reduce(x, [0, 0, 2])", [](Given in) {
        return segment_reduce(in.tensor("values"), in["offsets"], in.reduce(), in.operand("fill"));
      });
  add("segment_softmax", {rows, offsets},
      "A softmax down each segment of rows, and 0 in rows of none.", "segment_softmax(x, [0, 2])",
      [](Given in) { return segment_softmax(in.tensor("values"), in["offsets"]); });
  add("segment_ids", {offsets, setting("size")}, "For each of size rows, its segment, or -1.",
      "segment_ids([0, 2, 3], 4)", [](Given in) { return segment_ids(in["offsets"], in["size"]); });
  add("segment_pad", {rows, offsets, setting("length"), padding},
      "The segments on a new axis, each cut or padded to length rows.",
      "segment_pad(x, [0, 0, 2], 3)", [](Given in) {
        return segment_pad(in.tensor("values"), in["offsets"], in["length"], in.operand("fill"));
      });
  add("segment_unpad", {x, offsets, setting("size", none), padding},
      "The inverse of segment_pad. It gives as many rows as the last offset, or size.",
      "segment_unpad(x, [0, 2, 3])", [](Given in) {
        return segment_unpad(in.tensor("x"), in["offsets"], in["size"], in.operand("fill"));
      });
  add("segment_take", {rows, offsets, i, setting("size", none), padding},
      "The values and offsets of the segments i. size cuts the values, or pads them with fill.",
      "segment_take(x, [0, 1, 2], [1, 1, 0])", [](Given in) {
        return segment_take(in.tensor("values"), in["offsets"], in["i"], in["size"],
                            in.operand("fill"));
      });
  add("group_by",
      {required("keys", Role::index), setting("count"), {"mode", Role::choice, Argument("raise")}},
      "The stable order that sorts keys, which are below count, and the offsets of each key in it. "
      "Keys that are skipped come last.",
      "group_by([2, 0, 2], 3)",
      [](Given in) { return group_by(in["keys"], in["count"], in.index_mode()); });
  add("searchsorted",
      {required("a", Role::tensor),
       required("v", Role::operand),
       {"side", Role::choice, Argument("left")}},
      "Where each of v would go in a, which is sorted. side is 'left' or 'right'.",
      "searchsorted(x[1], x)",
      [](Given in) { return searchsorted(in.tensor("a"), in.operand("v", "a"), in.side()); });
}

void TableBuilder::add_values() {
  add("bitcast", {x, required("dtype", Role::dtype)},
      "The same bytes as another dtype. The last axis grows or shrinks.", "bitcast(x, 'u8')",
      [](Given in) { return bitcast(in.tensor("x"), in.dtype("dtype")); });
  add("exp", {x}, "e to the power of x, within 2 ulp.", "exp(x)",
      [](Given in) { return exp(in.tensor("x")); });
  add("log", {x}, "The natural logarithm, within 2 ulp.", "log(x + 1)",
      [](Given in) { return log(in.tensor("x")); });
  add("sqrt", {x}, "The square root, correctly rounded.", "sqrt(x)",
      [](Given in) { return sqrt(in.tensor("x")); });
  add("abs", {x}, "The distance from zero.", "abs(x - 2)",
      [](Given in) { return abs(in.tensor("x")); });
  add("floor", {x}, "Rounds down.", "floor(x / 2)", [](Given in) { return floor(in.tensor("x")); });
  add("ceil", {x}, "Rounds up.", "ceil(x / 2)", [](Given in) { return ceil(in.tensor("x")); });
  add("round", {x}, "Rounds to the nearest whole number, with ties to even.", "round(x / 2)",
      [](Given in) { return round(in.tensor("x")); });
  add("clip", {x, {"low", Role::operand, Argument(none)}, {"high", Role::operand, Argument(none)}},
      "x, raised to low and then lowered to high. Either may be None.", "clip(x, 1, 4)",
      [](Given in) { return apply_clip(in); });
  add("astype", {x, required("dtype", Role::dtype)},
      "Converts x. Floats round to nearest even; float to integer truncates and saturates.",
      "astype(x, 'i32')", [](Given in) { return astype(in.tensor("x"), in.dtype("dtype")); });
  add("minimum", {a, b}, "The lesser of a and b, or NaN if either is.", "minimum(x, 2)",
      [](Given in) { return minimum(in.term("a", "b"), in.term("b", "a")); });
  add("maximum", {a, b}, "The greater of a and b, or NaN if either is.", "maximum(x, 2)",
      [](Given in) { return maximum(in.term("a", "b"), in.term("b", "a")); });
}

void TableBuilder::add_gradients() {
  add("slice_grad",
      {required("g", Role::tensors), setting("shape"), starts, ends, axes, steps, decrease_axes},
      "Zeros of shape, with g where slice read. For a list of tensors, shape is a list of shapes.",
      "slice_grad(x, [2, 5], axes=[1], starts=[1], ends=[4])",
      [](Given in) { return apply_slice_grad(in); });
  add("getitem_grad", {g, setting("shape"), key, mode, integers_first},
      "Zeros of shape, with g added where getitem read.", "getitem_grad(x, [3, 3], s_[[2, 2]])",
      [](Given in) {
        return getitem_grad(in.tensor("g"), in["shape"], in["key"], in.gather_options());
      });
  add("concat_grad",
      {g, setting("sizes"), setting("axis", 0), {"wanted", Role::flags, Argument(none)}},
      "The pieces of g that concat joined. One that is not wanted costs nothing, and is None.",
      "concat_grad(x, [1, 2], axis=1, wanted=[False, True])",
      [](Given in) { return apply_concat_grad(in); });
  add("put_along_axis_grad",
      {g, x, i, values, setting("axis"), reduce, include_self, broadcast, mode, unique},
      "The gradients of put_along_axis for x and for values.",
      "put_along_axis_grad(x, x, [[2], [0]], x[:, :1], axis=1, reduce='mul')", [](Given in) {
        return put_along_axis_grad(in.tensor("g"), in.tensor("x"), in["i"], in.values(), in["axis"],
                                   in.scatter_options());
      });
  add("stop_gradient", {x}, "x, with no gradient: vjp passes nothing through it.",
      "stop_gradient(x)", [](Given in) { return stop_gradient(in.tensor("x")); });
  add("vjp",
      {required("y", Role::tensors), required("wrt", Role::tensors), required("g", Role::tensors)},
      "Inside a traced function: the gradient of y for each of wrt, given the gradient g of y.",
      "vjp(x * x, [x], x)", [](Given in) { return vjp(in["y"], in["wrt"], in["g"]); });
}

/// What Python's traces are made of besides. Exported programs hold them, so they must stay.
void TableBuilder::add_private() {
  add("_constant",
      {required("dtype", Role::dtype), setting("shape"), required("hex", Role::choice)},
      "A tensor of these row-major bytes.", "", [](Given in) { return apply_constant(in); });
  add("_differentiated_as", {x, required("original", Role::tensor)},
      "x, with the gradient of original.", "",
      [](Given in) { return differentiated_as(in.tensor("x"), in.tensor("original")); });
}

const std::vector<Operation>& whole_table() {
  static const std::vector<Operation> table = [] {
    TableBuilder builder;
    builder.add_moves();
    builder.add_assembling();
    builder.add_gathers();
    builder.add_scatters();
    builder.add_masks();
    builder.add_reductions();
    builder.add_ragged();
    builder.add_values();
    builder.add_gradients();
    builder.add_private();
    return std::move(builder.table);
  }();
  return table;
}

}  // namespace

std::span<const Operation> internal::operations() {
  const auto is_private = [](const Operation& operation) { return operation.name[0] == '_'; };
  return {whole_table().begin(), std::ranges::find_if(whole_table(), is_private)};
}

const Operation* internal::find_operation(std::string_view name) {
  const std::span<const Operation> table = whole_table();
  const auto found = std::ranges::find(table, name, &Operation::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace ixjit
