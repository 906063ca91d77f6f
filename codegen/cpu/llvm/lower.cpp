#include "codegen/cpu/llvm/lower.hpp"

#include <algorithm>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "base/cpu_target.hpp"
#include "base/fail.hpp"

namespace ixjit::cpu {
namespace {

using Kind = Action::Kind;
using BinaryOp = llvm::Instruction::BinaryOps;
using Predicate = llvm::CmpInst::Predicate;

/// Lanes are inserted into registers of this size, which are then put together.
constexpr std::size_t register_bits = 128;
constexpr std::size_t addresses_at_once = 4;

llvm::Function* new_function(const Procedure& procedure, const std::string& name,
                             llvm::ArrayRef<llvm::Type*> parameters, llvm::Module& module) {
  llvm::Type* nothing = llvm::Type::getVoidTy(module.getContext());
  auto* function = llvm::Function::Create(llvm::FunctionType::get(nothing, parameters, false),
                                          llvm::Function::ExternalLinkage, name, module);
  for (const char* attribute : {"prefer-vector-width", "min-legal-vector-width"}) {
    function->addFnAttr(attribute, std::to_string(8 * procedure.vector_bytes));
  }
  return function;
}

/// Fills one function: a Procedure's own, or a helper.
class Lowering {
 public:
  Lowering(const Procedure& procedure, std::vector<llvm::Value*>& values, llvm::Function* function)
      : procedure_(procedure), values_(values), function_(function), ir_(function->getContext()) {
    ir_.SetInsertPoint(new_block("entry"));
  }

  void run(std::span<const ValueId> rest) {
    while (!rest.empty()) {
      const ValueId id = rest.front();
      rest = rest.subspan(1);
      const Action& action = procedure_.actions[id];
      const auto [a, b, c] = action.operands;
      if (action.kind == Kind::call) {
        rest = call(procedure_.helpers[action.number], rest);
      } else if (action.gives_value()) {
        values_[id] = value_of(action, at(a), at(b), at(c));
      } else {
        perform(action, at(a), at(b), at(c));
      }
    }
    ir_.CreateRetVoid();
    if (!variables_.empty()) {
      llvm::DominatorTree dominators(*function_);
      llvm::PromoteMemToReg(variables_, dominators);
    }
    drop_unused();
  }

 private:
  llvm::Value* at(ValueId id) const { return id == no_value ? nullptr : values_[id]; }

  /// Gives what follows the helper's body.
  std::span<const ValueId> call(const std::string& name, std::span<const ValueId> rest) {
    const auto kind_of = [this](ValueId id) { return procedure_.actions[id].kind; };
    std::vector<llvm::Value*> arguments;
    std::vector<llvm::Type*> types;
    while (kind_of(rest[arguments.size()]) == Kind::argument) {
      arguments.push_back(at(procedure_.actions[rest[arguments.size()]].operands[0]));
      types.push_back(arguments.back()->getType());
    }
    const auto back = std::ranges::find(rest, Kind::back, kind_of);
    llvm::Function* helper = function_->getParent()->getFunction(name);
    if (helper == nullptr) {
      helper = new_function(procedure_, name, types, *function_->getParent());
      helper->setLinkage(llvm::Function::InternalLinkage);
      for (llvm::Argument& argument : helper->args())
        values_[rest[argument.getArgNo()]] = &argument;
      Lowering(procedure_, values_, helper).run({rest.begin() + std::ssize(arguments), back});
    }
    ir_.CreateCall(helper, arguments);
    return {back + 1, rest.end()};
  }

  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(ir_.getContext(), name, function_);
  }

  llvm::AllocaInst* new_slot(llvm::Type* type) {
    llvm::BasicBlock& entry = function_->getEntryBlock();
    return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  }

  llvm::Type* type_of(const Action& action) {
    const DType dtype = action.dtype;
    if (dtype == DType::c128) return llvm::FixedVectorType::get(ir_.getInt64Ty(), 2);
    llvm::Type* element = ir_.getIntNTy(static_cast<unsigned>(8 * size_of(dtype)));
    if (dtype == DType::boolean) element = ir_.getInt1Ty();
    if (dtype == DType::f32) element = ir_.getFloatTy();
    if (dtype == DType::f64) element = ir_.getDoubleTy();
    if (action.lanes == 1) return element;
    return llvm::FixedVectorType::get(element, static_cast<unsigned>(action.lanes));
  }

  llvm::Value* value_of(const Action& action, llvm::Value* a, llvm::Value* b, llvm::Value* c) {
    switch (action.kind) {
      case Kind::parameter:
        return function_->getArg(static_cast<unsigned>(action.number));
      case Kind::constant: {
        llvm::Type* type = type_of(action);
        const llvm::APInt bits(64, static_cast<std::uint64_t>(action.number));
        return llvm::ConstantInt::get(type, bits.trunc(type->getScalarSizeInBits()));
      }
      case Kind::table:
        return table({action.list.begin(), action.list.end()});
      case Kind::buffer: {
        const auto bytes = static_cast<std::uint64_t>(action.number);
        llvm::AllocaInst* slot = new_slot(llvm::ArrayType::get(ir_.getInt8Ty(), bytes));
        slot->setAlignment(llvm::Align(cache_line_bytes));
        return slot;
      }
      case Kind::variable:
        ir_.CreateStore(a, variables_.emplace_back(new_slot(a->getType())));
        return variables_.back();
      case Kind::get:
        return ir_.CreateLoad(llvm::cast<llvm::AllocaInst>(a)->getAllocatedType(), a);
      case Kind::load:
        return ir_.CreateAlignedLoad(type_of(action), a, llvm::Align(1));
      case Kind::load_pointer:
        return ir_.CreateLoad(ir_.getPtrTy(), a);
      case Kind::apply:
        return b == nullptr ? unary(action.op, a) : binary(action, a, b);
      case Kind::select:
        return ir_.CreateSelect(a, b, c);
      case Kind::convert:
        return converted(action, a);
      case Kind::reinterpret:
        return ir_.CreateBitOrPointerCast(a, type_of(action));
      case Kind::count_ones:
        return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, a);
      case Kind::count_trailing_zeros:
        return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, a, ir_.getFalse());
      default:
        return across_lanes(action, a, b);
    }
  }

  llvm::Value* across_lanes(const Action& action, llvm::Value* a, llvm::Value* b) {
    switch (action.kind) {
      case Kind::splat:
        return ir_.CreateVectorSplat(static_cast<unsigned>(action.lanes), a);
      case Kind::extract:
        return ir_.CreateExtractElement(a, b);
      case Kind::permute:
        if (b == nullptr) b = llvm::PoisonValue::get(a->getType());
        return ir_.CreateShuffleVector(a, b, action.list);
      case Kind::join:
        return joined(action);
      case Kind::bit_mask: {
        const auto lanes = static_cast<unsigned>(procedure_.actions[action.operands[0]].lanes);
        return ir_.CreateZExt(ir_.CreateBitCast(a, ir_.getIntNTy(lanes)), ir_.getInt64Ty());
      }
      default:
        return ir_.CreateOrReduce(a);
    }
  }

  llvm::Value* joined(const Action& action) {
    std::vector<llvm::Value*> lanes;
    for (const ValueId lane : action.list) lanes.push_back(at(lane));
    const std::size_t in_register = register_bits / lanes.front()->getType()->getScalarSizeInBits();
    if (lanes.size() < addresses_at_once || lanes.size() % in_register != 0 ||
        !are_loads_in_order(lanes)) {
      llvm::Value* vector = llvm::PoisonValue::get(type_of(action));
      for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        vector = ir_.CreateInsertElement(vector, lanes[lane], lane);
      }
      return vector;
    }
    std::vector<llvm::Value*> parts;
    for (std::size_t first = 0; first < lanes.size(); first += in_register) {
      parts.push_back(inserted_as_loaded(std::span(lanes).subspan(first, in_register)));
    }
    return parts.size() == 1 ? parts.front() : llvm::concatenateVectors(ir_, parts);
  }

  bool are_loads_in_order(std::span<llvm::Value* const> lanes) const {
    const llvm::LoadInst* last = nullptr;
    for (const llvm::Value* lane : lanes) {
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(lane);
      if (load == nullptr || load->getParent() != ir_.GetInsertBlock()) return false;
      if (last != nullptr && !last->comesBefore(load)) return false;
      last = load;
    }
    return true;
  }

  /// LLVM sinks loads to the end of their vector, and spills all the addresses meanwhile. So each
  /// is inserted where it is loaded, with a fence after each few that keeps them there.
  llvm::Value* inserted_as_loaded(std::span<llvm::Value* const> loads) {
    auto* type = llvm::FixedVectorType::get(loads.front()->getType(), loads.size());
    // A fence takes only floats, and a poison lane of a narrower type would spoil a whole one.
    auto* floats = llvm::FixedVectorType::get(ir_.getFloatTy(), register_bits / 32);
    llvm::Value* vector = llvm::Constant::getNullValue(type);
    for (std::size_t lane = 0; lane < loads.size(); ++lane) {
      auto* load = llvm::cast<llvm::Instruction>(loads[lane]);
      llvm::IRBuilder<> ir(load->getParent(), std::next(load->getIterator()));
      vector = ir.CreateInsertElement(vector, load, lane);
      if ((lane + 1) % std::min(addresses_at_once, loads.size()) != 0) continue;
      vector = ir.CreateArithmeticFence(ir.CreateBitCast(vector, floats), floats);
      vector = ir.CreateBitCast(vector, type);
    }
    return vector;
  }

  llvm::Value* table(const std::vector<std::uint8_t>& bytes) {
    llvm::Constant* data = llvm::ConstantDataArray::get(ir_.getContext(), bytes);
    auto* global =
        new llvm::GlobalVariable(*function_->getParent(), data->getType(), /*isConstant=*/true,
                                 llvm::GlobalValue::PrivateLinkage, data, "table");
    global->setAlignment(llvm::Align(cache_line_bytes));
    return global;
  }

  llvm::Value* unary(Op op, llvm::Value* a) {
    if (op == Op::invert) return ir_.CreateNot(a);
    if (op == Op::floor) return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::floor, a);
    if (op == Op::sqrt) return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a);
    if (op == Op::absolute) return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a);
    return a->getType()->isFPOrFPVectorTy() ? ir_.CreateFNeg(a) : ir_.CreateNeg(a);
  }

  llvm::Value* binary(const Action& action, llvm::Value* a, llvm::Value* b) {
    const auto by_dtype = [&](auto if_signed, auto if_unsigned, auto if_float) {
      if (a->getType()->isFPOrFPVectorTy()) return if_float;
      return is_signed(action.from) ? if_signed : if_unsigned;
    };
    const auto compute = [&](BinaryOp if_signed, BinaryOp if_unsigned, BinaryOp if_float = {}) {
      return ir_.CreateBinOp(by_dtype(if_signed, if_unsigned, if_float), a, b);
    };
    const auto compare = [&](Predicate if_signed, Predicate if_unsigned, Predicate if_float) {
      return ir_.CreateCmp(by_dtype(if_signed, if_unsigned, if_float), a, b);
    };
    switch (action.op) {
      case Op::add:
        if (a->getType()->isPointerTy()) return ir_.CreateGEP(ir_.getInt8Ty(), a, b);
        return compute(BinaryOp::Add, BinaryOp::Add, BinaryOp::FAdd);
      case Op::subtract:
        return compute(BinaryOp::Sub, BinaryOp::Sub, BinaryOp::FSub);
      case Op::multiply:
        return compute(BinaryOp::Mul, BinaryOp::Mul, BinaryOp::FMul);
      case Op::divide:
        return compute(BinaryOp::SDiv, BinaryOp::UDiv, BinaryOp::FDiv);
      case Op::fmod:
        return compute(BinaryOp::SRem, BinaryOp::URem, BinaryOp::FRem);
      case Op::bit_and:
        return compute(BinaryOp::And, BinaryOp::And);
      case Op::bit_or:
        return compute(BinaryOp::Or, BinaryOp::Or);
      case Op::bit_xor:
        return compute(BinaryOp::Xor, BinaryOp::Xor);
      case Op::shift_left:
        return compute(BinaryOp::Shl, BinaryOp::Shl);
      case Op::shift_right:
        return compute(BinaryOp::AShr, BinaryOp::LShr);
      case Op::copy_sign:
        return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::copysign, a, b);
      case Op::equal:
        return compare(Predicate::ICMP_EQ, Predicate::ICMP_EQ, Predicate::FCMP_OEQ);
      case Op::not_equal:
        return compare(Predicate::ICMP_NE, Predicate::ICMP_NE, Predicate::FCMP_UNE);
      case Op::less:
        return compare(Predicate::ICMP_SLT, Predicate::ICMP_ULT, Predicate::FCMP_OLT);
      default:
        ensure(action.op == Op::less_equal, "an operation that is no primitive");
        return compare(Predicate::ICMP_SLE, Predicate::ICMP_ULE, Predicate::FCMP_OLE);
    }
  }

  llvm::Value* converted(const Action& action, llvm::Value* a) {
    llvm::Type* type = type_of(action);
    llvm::Type* halves = type->getWithNewType(ir_.getHalfTy());
    if (action.from == DType::f16) return ir_.CreateFPExt(ir_.CreateBitCast(a, halves), type);
    if (action.dtype == DType::f16) return ir_.CreateBitCast(ir_.CreateFPTrunc(a, halves), type);
    return ir_.CreateCast(
        llvm::CastInst::getCastOpcode(a, is_signed(action.from), type, is_signed(action.dtype)), a,
        type);
  }

  void perform(const Action& action, llvm::Value* a, llvm::Value* b, llvm::Value* c) {
    switch (action.kind) {
      case Kind::set:
        ir_.CreateStore(b, a);
        break;
      case Kind::store:
        ir_.CreateAlignedStore(b, a, llvm::Align(1));
        break;
      case Kind::stream: {
        const llvm::Align size(static_cast<std::uint64_t>(size_of(action.dtype) * action.lanes));
        llvm::Metadata* yes = llvm::ConstantAsMetadata::get(ir_.getInt32(1));
        ir_.CreateAlignedStore(b, a, size)
            ->setMetadata(llvm::LLVMContext::MD_nontemporal,
                          llvm::MDNode::get(ir_.getContext(), yes));
        break;
      }
      case Kind::prefetch: {
        llvm::Value* for_reading = ir_.getInt32(0);
        llvm::Value* to_every_cache = ir_.getInt32(3);
        llvm::Value* is_data = ir_.getInt32(1);
        ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                            {a, for_reading, to_every_cache, is_data});
        break;
      }
      case Kind::copy_bytes:
        ir_.CreateMemCpy(a, llvm::Align(1), b, llvm::Align(1), c);
        break;
      default:
        steer(action, a);
    }
  }

  /// A block is placed only when it starts, so that blocks are in the Procedure's order.
  void steer(const Action& action, llvm::Value* condition) {
    const auto unplaced = [&] { return llvm::BasicBlock::Create(ir_.getContext(), "after"); };
    if (action.kind == Kind::when) {
      constexpr std::uint32_t odds_against = 1U << 20U;
      llvm::MDBuilder metadata(ir_.getContext());
      llvm::BasicBlock* then = new_block("then");
      ir_.CreateCondBr(
          condition, then, open_.emplace_back(unplaced()),
          action.number != 0 ? metadata.createBranchWeights(1, odds_against) : nullptr);
      return ir_.SetInsertPoint(then);
    }
    if (action.kind == Kind::repeat) {
      ir_.CreateBr(open_.emplace_back(new_block("loop")));
      return ir_.SetInsertPoint(open_.back());
    }
    llvm::BasicBlock* next = open_.back();
    open_.pop_back();
    if (action.kind == Kind::again) {
      llvm::BasicBlock* done = new_block("done");
      ir_.CreateCondBr(condition, next, done);
      return ir_.SetInsertPoint(done);
    }
    ir_.CreateBr(action.kind == Kind::otherwise ? open_.emplace_back(unplaced()) : next);
    next->insertInto(function_);
    ir_.SetInsertPoint(next);
  }

  void drop_unused() {
    for (llvm::BasicBlock& block : llvm::reverse(*function_)) {
      for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
        const bool is_needed = instruction.mayHaveSideEffects() || instruction.isTerminator();
        if (instruction.use_empty() && !is_needed) instruction.eraseFromParent();
      }
    }
  }

  const Procedure& procedure_;
  std::vector<llvm::Value*>& values_;
  llvm::Function* function_;
  llvm::IRBuilder<> ir_;
  std::vector<llvm::AllocaInst*> variables_;
  std::vector<llvm::BasicBlock*> open_;  ///< where each open branch goes on, or each loop starts
};

}  // namespace

void lower_to_llvm(std::span<const Procedure> procedures, llvm::Module& module) {
  const std::vector<llvm::Type*> pointers(Procedure::parameters,
                                          llvm::PointerType::getUnqual(module.getContext()));
  for (const Procedure& procedure : procedures) {
    std::vector<llvm::Value*> values(procedure.actions.size());
    Lowering(procedure, values, new_function(procedure, procedure.name, pointers, module))
        .run(procedure.order);
  }
}

}  // namespace ixjit::cpu
