#include "codegen/cpu/emit/value.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "codegen/cpu/emit/builder_state.hpp"

namespace ixjit::cpu {
namespace {

using BinaryOp = llvm::Instruction::BinaryOps;
using Predicate = llvm::CmpInst::Predicate;

llvm::IRBuilder<>& ir_of(Value value) { return value.builder->state().ir; }

Value with_raw(Value like, llvm::Value* raw) { return {like.builder, raw, like.dtype, like.lanes}; }

bool holds_floats(Value value) { return value.raw->getType()->isFPOrFPVectorTy(); }

bool is_constant(Value value, std::uint64_t wanted) {
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(value.raw);
  return known != nullptr && known->equalsInt(wanted);
}

template <class Code>
Code by_dtype(Value value, Code if_signed, Code if_unsigned, Code if_float) {
  if (holds_floats(value)) return if_float;
  return is_signed(value.dtype) ? if_signed : if_unsigned;
}

std::pair<Value, Value> matched(Value a, ValueOrNumber operand) {
  const Value b = operand.like(a);
  const int lanes = std::max(a.lanes, b.lanes);
  return {splat(a, lanes), splat(b, lanes)};
}

Value unary_intrinsic(llvm::Intrinsic::ID id, Value a) {
  return with_raw(a, ir_of(a).CreateUnaryIntrinsic(id, a.raw));
}

}  // namespace

Value ValueOrNumber::like(Value other) const {
  return value ? value : other.builder->number(number, other.dtype);
}

Value apply(Op op, Value first, ValueOrNumber second) {
  const std::pair<Value, Value> both = matched(first, second);
  const Value a = both.first;
  const auto binary = [&](BinaryOp if_signed, BinaryOp if_unsigned, BinaryOp if_float = {}) {
    const BinaryOp code = by_dtype(a, if_signed, if_unsigned, if_float);
    return with_raw(a, ir_of(a).CreateBinOp(code, a.raw, both.second.raw));
  };
  const auto compare = [&](Predicate if_signed, Predicate if_unsigned, Predicate if_float) {
    const Predicate code = by_dtype(a, if_signed, if_unsigned, if_float);
    return Value{a.builder, ir_of(a).CreateCmp(code, a.raw, both.second.raw), DType::boolean,
                 a.lanes};
  };
  switch (op) {
    case Op::add:
      return binary(BinaryOp::Add, BinaryOp::Add, BinaryOp::FAdd);
    case Op::subtract:
      return binary(BinaryOp::Sub, BinaryOp::Sub, BinaryOp::FSub);
    case Op::multiply:
      return binary(BinaryOp::Mul, BinaryOp::Mul, BinaryOp::FMul);
    case Op::divide:
      return binary(BinaryOp::SDiv, BinaryOp::UDiv, BinaryOp::FDiv);
    case Op::fmod:
      return binary(BinaryOp::SRem, BinaryOp::URem, BinaryOp::FRem);
    case Op::bit_and:
      return binary(BinaryOp::And, BinaryOp::And);
    case Op::bit_or:
      return binary(BinaryOp::Or, BinaryOp::Or);
    case Op::bit_xor:
      return binary(BinaryOp::Xor, BinaryOp::Xor);
    case Op::shift_left:
      return binary(BinaryOp::Shl, BinaryOp::Shl);
    case Op::shift_right:
      return binary(BinaryOp::AShr, BinaryOp::LShr);
    case Op::equal:
      return compare(Predicate::ICMP_EQ, Predicate::ICMP_EQ, Predicate::FCMP_OEQ);
    case Op::not_equal:
      return compare(Predicate::ICMP_NE, Predicate::ICMP_NE, Predicate::FCMP_UNE);
    case Op::less:
      return compare(Predicate::ICMP_SLT, Predicate::ICMP_ULT, Predicate::FCMP_OLT);
    default:
      ensure(op == Op::less_equal, "an operation that is no primitive");
      return compare(Predicate::ICMP_SLE, Predicate::ICMP_ULE, Predicate::FCMP_OLE);
  }
}

Value operator+(Value a, ValueOrNumber b) {
  const Value addend = b.like(a);
  if (is_constant(addend, 0)) return a;
  if (a.raw->getType()->isPointerTy()) {
    return with_raw(a, ir_of(a).CreateGEP(ir_of(a).getInt8Ty(), a.raw, addend.raw));
  }
  return is_constant(a, 0) ? addend : apply(Op::add, a, addend);
}

Value operator*(Value a, ValueOrNumber b) {
  const Value factor = b.like(a);
  if (is_constant(factor, 1)) return a;
  return is_constant(factor, 0) ? factor : apply(Op::multiply, a, factor);
}

Value operator-(Value a) {
  return with_raw(a, holds_floats(a) ? ir_of(a).CreateFNeg(a.raw) : ir_of(a).CreateNeg(a.raw));
}
Value operator~(Value a) { return with_raw(a, ir_of(a).CreateNot(a.raw)); }

// The first operand keeps its say on the sign.
Value operator>(Value a, ValueOrNumber b) { return reinterpret(b.like(a), a.dtype) < a; }
Value operator>=(Value a, ValueOrNumber b) { return reinterpret(b.like(a), a.dtype) <= a; }

Value select(Value condition, Value if_true, ValueOrNumber if_false) {
  const auto [a, b] = matched(splat(if_true, std::max(condition.lanes, if_true.lanes)), if_false);
  return with_raw(a, ir_of(a).CreateSelect(condition.raw, a.raw, b.raw));
}

Value min(Value a, ValueOrNumber b) { return select(a < b, a, b); }
Value max(Value a, ValueOrNumber b) { return select(a > b, a, b); }
Value floor(Value a) { return unary_intrinsic(llvm::Intrinsic::floor, a); }
Value sqrt(Value a) { return unary_intrinsic(llvm::Intrinsic::sqrt, a); }
Value abs(Value a) { return unary_intrinsic(llvm::Intrinsic::fabs, a); }

Value copy_sign(Value magnitude, Value sign) {
  const auto [a, b] = matched(magnitude, sign);
  return with_raw(a, ir_of(a).CreateBinaryIntrinsic(llvm::Intrinsic::copysign, a.raw, b.raw));
}

Value convert(Value a, DType dtype) {
  llvm::IRBuilder<>& ir = ir_of(a);
  llvm::Type* type = a.builder->state().type_of(dtype, a.lanes);
  llvm::Value* raw = a.raw;
  if (a.dtype == DType::f16) {
    raw = ir.CreateFPExt(ir.CreateBitCast(raw, type->getWithNewType(ir.getHalfTy())), type);
  } else if (dtype == DType::f16) {
    raw = ir.CreateBitCast(ir.CreateFPTrunc(raw, type->getWithNewType(ir.getHalfTy())), type);
  } else {
    const auto op = llvm::CastInst::getCastOpcode(raw, is_signed(a.dtype), type, is_signed(dtype));
    raw = ir.CreateCast(op, raw, type);
  }
  return {a.builder, raw, dtype, a.lanes};
}

Value reinterpret(Value a, DType dtype) {
  const auto lanes = static_cast<int>(a.lanes * size_of(a.dtype) / size_of(dtype));
  llvm::Type* type = a.builder->state().type_of(dtype, lanes);
  return {a.builder, ir_of(a).CreateBitOrPointerCast(a.raw, type), dtype, lanes};
}

Value splat(Value scalar, int lanes) {
  if (scalar.lanes == lanes) return scalar;
  llvm::Value* raw = ir_of(scalar).CreateVectorSplat(static_cast<unsigned>(lanes), scalar.raw);
  return {scalar.builder, raw, scalar.dtype, lanes};
}

Value extract(Value vector, ValueOrNumber lane) {
  if (vector.lanes == 1) return vector;
  const Value index = lane.value ? lane.value : vector.builder->number(lane.number);
  return {vector.builder, ir_of(vector).CreateExtractElement(vector.raw, index.raw), vector.dtype};
}

Value permute(Value a, Value b, std::span<const int> order) {
  llvm::Value* raw =
      ir_of(a).CreateShuffleVector(a.raw, b.raw, llvm::ArrayRef(order.data(), order.size()));
  return {a.builder, raw, a.dtype, static_cast<int>(order.size())};
}

Value permute(Value a, std::span<const int> order) {
  if (order.size() == 1) return extract(a, std::max(order[0], 0));
  if (a.lanes == 1) return splat(a, static_cast<int>(order.size()));
  return permute(a, with_raw(a, llvm::PoisonValue::get(a.raw->getType())), order);
}

Value join(std::span<const Value> parts) {
  const Value first = parts.front();
  if (parts.size() == 1) return first;
  const int lanes = first.lanes * static_cast<int>(parts.size());
  if (first.lanes > 1) {
    std::vector<int> order(static_cast<std::size_t>(lanes));
    std::iota(order.begin(), order.end(), 0);
    const Value low = join(parts.first(parts.size() / 2));
    return permute(low, join(parts.last(parts.size() / 2)), order);
  }
  llvm::Value* raw = llvm::PoisonValue::get(first.builder->state().type_of(first.dtype, lanes));
  for (std::size_t lane = 0; lane < parts.size(); ++lane) {
    raw = ir_of(first).CreateInsertElement(raw, parts[lane].raw, lane);
  }
  return {first.builder, raw, first.dtype, lanes};
}

Value bit_mask(Value flags) {
  llvm::IRBuilder<>& ir = ir_of(flags);
  llvm::Value* bits = ir.CreateBitCast(flags.raw, ir.getIntNTy(static_cast<unsigned>(flags.lanes)));
  return {flags.builder, ir.CreateZExt(bits, ir.getInt64Ty()), DType::u64};
}

Value any(Value flags) {
  if (flags.lanes == 1) return flags;
  return {flags.builder, ir_of(flags).CreateOrReduce(flags.raw), DType::boolean};
}

Value count_ones(Value a) { return unary_intrinsic(llvm::Intrinsic::ctpop, a); }

Value count_trailing_zeros(Value a) {
  llvm::IRBuilder<>& ir = ir_of(a);
  return with_raw(a, ir.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, a.raw, ir.getFalse()));
}

}  // namespace ixjit::cpu
