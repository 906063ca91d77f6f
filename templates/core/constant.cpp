#include "templates/core/constant.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "templates/core/node.hpp"
#include "templates/core/number.hpp"
#include "templates/core/remap.hpp"
#include "templates/core/shape.hpp"

namespace ixjit {
namespace {

/// Nested lists as a shape and their leaves, row-major.
struct Leaves {
  std::string_view operation;
  std::string_view name;
  Shape shape;
  std::vector<const Argument*> items;

  Leaves(std::string_view operation_name, std::string_view argument_name, const Argument& root)
      : operation(operation_name), name(argument_name) {
    for (const Argument* level = &root; level->is_sequence(); level = &level->items().front()) {
      shape.push_back(std::ssize(level->items()));
      if (shape.size() > max_rank) {
        fail(ErrorKind::value, "{}: {} has a rank past the limit of {}", operation, name, max_rank);
      }
      if (level->items().empty()) break;
    }
    collect(root, 0);
  }

  void collect(const Argument& argument, std::size_t depth) {
    if (argument.is_sequence() != (depth < shape.size()) ||
        (argument.is_sequence() && std::ssize(argument.items()) != shape[depth])) {
      fail(ErrorKind::value, "{}: the lists in {} differ in length or depth", operation, name);
    }
    if (argument.is_sequence()) {
      for (const Argument& item : argument.items()) collect(item, depth + 1);
    } else if (argument.kind() == Argument::Kind::number ||
               argument.kind() == Argument::Kind::tensor) {
      items.push_back(&argument);
    } else {
      fail(ErrorKind::type, "{}: {} must be a tensor, a number or lists of them, not {}", operation,
           name, describe(argument));
    }
  }

  const Expr* first_tensor() const {
    for (const Argument* item : items) {
      if (item->kind() == Argument::Kind::tensor) return &item->tensor();
    }
    return nullptr;
  }

  bool varies() const {
    return std::ranges::any_of(items, [](const Argument* item) {
      return std::holds_alternative<Scalar::Varying>(item->number().value);
    });
  }

  DType widest_dtype() const {
    DType dtype = items.empty() ? DType::i64 : DType::boolean;
    for (const Argument* item : items) dtype = std::max(dtype, default_dtype(item->number()));
    return dtype;
  }
};

Expr stacked_leaves(const Leaves& leaves, DType dtype) {
  std::vector<Expr> pieces;
  for (const Argument* item : leaves.items) {
    const Operand piece =
        item->kind() == Argument::Kind::tensor ? Operand(item->tensor()) : Operand(item->number());
    pieces.push_back(tensor_like(leaves.operation, leaves.name, piece, dtype));
  }
  const Expr all = stack(pieces);
  return reshaped(all, spliced(shape_of(all), 0, 1, leaves.shape));
}

/// Numbers that vary are passed to the kernel, as a Literal cannot change.
Expr tensor_of_numbers(const Leaves& leaves, DType dtype) {
  if (leaves.varies()) return stacked_leaves(leaves, dtype);
  Literal literal;
  for (const Argument* item : leaves.items) {
    const SizedBits bits = to_bits(leaves.operation, item->number(), dtype);
    const auto bytes = std::bit_cast<std::array<std::byte, sizeof(Bits)>>(
        std::array<std::int64_t, 2>{bits.low, bits.high});
    literal.bytes.insert(literal.bytes.end(), bytes.begin(), bytes.begin() + size_of(dtype));
  }
  return make({"list", dtype, leaves.shape, {}, std::move(literal)});
}

}  // namespace

Expr uniform(DType dtype, const Shape& shape, SizedBits bits) {
  auto element = [=](Reader& in, const Coordinates&) { return in.graph().constant(dtype, bits); };
  return make({"full", dtype, shape, {}, Mapped{element}, {}, bits});
}

Expr tensor_like(std::string_view operation, std::string_view name, const Operand& operand,
                 DType dtype) {
  if (const auto* number = std::get_if<Scalar>(&operand.value)) {
    return uniform(dtype, {}, to_bits(operation, *number, dtype));
  }
  require_dtype(operation, name, std::get<Expr>(operand.value), dtype);
  return std::get<Expr>(operand.value);
}

Expr fill_like(std::string_view operation, std::string_view name, const Operand& operand,
               DType dtype) {
  Expr fill = tensor_like(operation, name, operand, dtype);
  if (fill.ndim() != 0) {
    fail(ErrorKind::value, "{}: {} is {}, but must be a number or a tensor of rank 0", operation,
         name, type_name(fill));
  }
  return fill;
}

Expr to_tensor(std::string_view operation, std::string_view name, const Argument& argument,
               std::optional<DType> dtype) {
  if (argument.kind() == Argument::Kind::tensor) return argument.tensor();
  const Leaves leaves(operation, name, argument);
  if (const Expr* tensor = leaves.first_tensor()) return stacked_leaves(leaves, tensor->dtype());
  return tensor_of_numbers(leaves, dtype ? *dtype : leaves.widest_dtype());
}

Expr to_index(std::string_view operation, const Argument& argument) {
  if (argument.kind() == Argument::Kind::tensor) return argument.tensor();
  const Leaves leaves(operation, "the index", argument);
  if (const Expr* tensor = leaves.first_tensor()) return stacked_leaves(leaves, tensor->dtype());
  if (leaves.widest_dtype() != DType::i64) return tensor_of_numbers(leaves, leaves.widest_dtype());

  const auto is_negative = [](const Argument* item) { return saturated_i64(item->number()) < 0; };
  DType dtype = DType::i64;
  for (const Argument* item : leaves.items) {
    if (integer_in(item->number())) continue;
    if (!std::holds_alternative<std::uint64_t>(item->number().value) ||
        (dtype != DType::u64 && std::ranges::any_of(leaves.items, is_negative))) {
      fail(ErrorKind::index, "{}: index {} is out of range for any axis", operation,
           describe(*item));
    }
    dtype = DType::u64;
  }
  return tensor_of_numbers(leaves, dtype);
}

Expr integer_literal(const Shape& shape, std::span<const std::int64_t> values) {
  const auto bytes = std::as_bytes(values);
  return make({"list", DType::i64, shape, {}, Literal{{bytes.begin(), bytes.end()}}});
}

std::optional<std::vector<std::int64_t>> literal_integers(const Expr& x) {
  if (x.dtype() != DType::i64 && x.dtype() != DType::boolean) return std::nullopt;
  const auto* literal = std::get_if<Literal>(&x.node()->rule);
  if (literal == nullptr) return std::nullopt;
  const auto width = static_cast<std::size_t>(size_of(x.dtype()));
  std::vector<std::int64_t> values(literal->bytes.size() / width);
  for (std::size_t k = 0; k < values.size(); ++k) {
    std::memcpy(&values[k], &literal->bytes[k * width], width);
  }
  return values;
}

std::string describe(const Argument& argument) {
  switch (argument.kind()) {
    case Argument::Kind::none:
      return "None";
    case Argument::Kind::ellipsis:
      return "...";
    case Argument::Kind::number:
      return to_string(argument.number());
    case Argument::Kind::string:
      return "the string '" + argument.string() + "'";
    case Argument::Kind::tensor:
      return "a tensor " + type_name(argument.tensor());
    case Argument::Kind::slice:
      return "a slice";
    default:
      return fmt::format("a list of {}", argument.items().size());
  }
}

}  // namespace ixjit
