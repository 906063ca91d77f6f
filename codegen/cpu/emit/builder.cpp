#include "codegen/cpu/emit/builder.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "codegen/cpu/emit/builder_state.hpp"

namespace ixjit::cpu {
namespace {

llvm::BasicBlock* new_block(Builder::State& state, const char* name) {
  return llvm::BasicBlock::Create(state.ir.getContext(), name, state.function);
}

llvm::AllocaInst* new_slot(Builder::State& state, llvm::Type* type) {
  llvm::BasicBlock& entry = state.function->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

void branch(Builder::State& state, Value condition, const Builder::Body& then,
            const Builder::Body& otherwise, llvm::MDNode* weights) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition.raw)) {
    if (const Builder::Body& taken = known->isOne() ? then : otherwise) taken();
    return;
  }
  llvm::BasicBlock* after = llvm::BasicBlock::Create(state.ir.getContext(), "after");
  llvm::BasicBlock* yes = new_block(state, "then");
  llvm::BasicBlock* no = otherwise ? new_block(state, "otherwise") : after;
  state.ir.CreateCondBr(condition.raw, yes, no, weights);
  for (const auto& [block, body] : {std::pair(yes, &then), std::pair(no, &otherwise)}) {
    if (!*body) continue;
    state.ir.SetInsertPoint(block);
    (*body)();
    state.ir.CreateBr(after);
  }
  after->insertInto(state.function);
  state.ir.SetInsertPoint(after);
}

std::vector<llvm::Value*> raw_values(std::span<const Value> values) {
  std::vector<llvm::Value*> raw;
  for (const Value& value : values) raw.push_back(value.raw);
  return raw;
}

}  // namespace

Builder::State::State(llvm::Module& owner, const CpuTarget& cpu)
    : module(owner), target(cpu), ir(owner.getContext()) {}

llvm::Type* Builder::State::type_of(DType dtype, int lanes) {
  if (dtype == DType::c128) return llvm::FixedVectorType::get(ir.getInt64Ty(), 2);
  llvm::Type* element = ir.getIntNTy(static_cast<unsigned>(8 * size_of(dtype)));
  if (dtype == DType::boolean) element = ir.getInt1Ty();
  if (dtype == DType::f32) element = ir.getFloatTy();
  if (dtype == DType::f64) element = ir.getDoubleTy();
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, static_cast<unsigned>(lanes));
}

Variable::Variable(Value initial) : slot_(initial), like_(initial) {
  Builder::State& state = initial.builder->state();
  slot_.raw = state.variables.emplace_back(new_slot(state, initial.raw->getType()));
  set(initial);
}

Value Variable::get() const {
  Value value = like_;
  value.raw = like_.builder->state().ir.CreateLoad(like_.raw->getType(), slot_.raw);
  return value;
}

void Variable::set(Value value) const {
  value.builder->state().ir.CreateStore(value.raw, slot_.raw);
}

Builder::Builder(llvm::Module& module, const CpuTarget& target, std::string_view name,
                 std::span<const Parameter> parameters)
    : state_(std::make_unique<State>(module, target)) {
  llvm::IRBuilder<>& ir = state_->ir;
  std::vector<llvm::Type*> types(parameters.size(), ir.getInt64Ty());
  for (std::size_t k = 0; k < types.size(); ++k) {
    if (parameters[k] == Parameter::pointer) types[k] = ir.getPtrTy();
  }
  llvm::Function* function = state_->function =
      llvm::Function::Create(llvm::FunctionType::get(ir.getVoidTy(), types, false),
                             llvm::Function::ExternalLinkage, name, module);
  for (const char* attribute : {"prefer-vector-width", "min-legal-vector-width"}) {
    function->addFnAttr(attribute, std::to_string(8 * target.vector_bytes));
  }
  ir.SetInsertPoint(new_block(*state_, "entry"));
  llvm::BasicBlock* start = new_block(*state_, "start");
  ir.CreateBr(start);
  ir.SetInsertPoint(start);
}

Builder::~Builder() = default;

void Builder::finish() {
  state_->ir.CreateRetVoid();
  if (!state_->variables.empty()) {
    llvm::DominatorTree dominators(*state_->function);
    llvm::PromoteMemToReg(state_->variables, dominators);
  }
  for (llvm::BasicBlock& block : llvm::reverse(*state_->function)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
      const bool is_needed = instruction.mayHaveSideEffects() || instruction.isTerminator();
      if (instruction.use_empty() && !is_needed) instruction.eraseFromParent();
    }
  }
}

const CpuTarget& Builder::target() const { return state_->target; }

Value Builder::parameter(unsigned index) { return {this, state_->function->getArg(index)}; }

Value Builder::number(std::int64_t value, DType dtype) {
  llvm::Type* type = state_->type_of(dtype, 1);
  const llvm::APInt bits(64, static_cast<std::uint64_t>(value));
  return {this, llvm::ConstantInt::get(type, bits.trunc(type->getScalarSizeInBits())), dtype};
}

Value Builder::numbers(std::span<const std::int64_t> lanes, DType dtype) {
  std::vector<Value> scalars;
  for (const std::int64_t lane : lanes) scalars.push_back(number(lane, dtype));
  return join(scalars);
}

Value Builder::table(std::span<const std::uint8_t> bytes) {
  llvm::Constant* data = llvm::ConstantDataArray::get(state_->ir.getContext(),
                                                      llvm::ArrayRef(bytes.data(), bytes.size()));
  auto* global = new llvm::GlobalVariable(state_->module, data->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::PrivateLinkage, data, "table");
  global->setAlignment(llvm::Align(cache_line_bytes));
  return {this, global};
}

Value Builder::buffer(std::int64_t bytes) {
  llvm::AllocaInst* slot = new_slot(
      *state_, llvm::ArrayType::get(state_->ir.getInt8Ty(), static_cast<std::uint64_t>(bytes)));
  slot->setAlignment(llvm::Align(cache_line_bytes));
  return {this, slot};
}

Value Builder::load(Value pointer, DType dtype, int lanes) {
  if (dtype == DType::boolean) dtype = DType::u8;
  llvm::Type* type = state_->type_of(dtype, lanes);
  return {this, state_->ir.CreateAlignedLoad(type, pointer.raw, llvm::Align(1)), dtype, lanes};
}

Value Builder::load_pointer(Value pointer) {
  return {this, state_->ir.CreateLoad(state_->ir.getPtrTy(), pointer.raw)};
}

void Builder::store(Value pointer, Value value) {
  if (value.dtype == DType::boolean) value = convert(value, DType::u8);
  state_->ir.CreateAlignedStore(value.raw, pointer.raw, llvm::Align(1));
}

void Builder::stream(Value pointer, Value value) {
  llvm::IRBuilder<>& ir = state_->ir;
  const llvm::Align size(static_cast<std::uint64_t>(size_of(value.dtype) * value.lanes));
  ir.CreateAlignedStore(value.raw, pointer.raw, size)
      ->setMetadata(
          llvm::LLVMContext::MD_nontemporal,
          llvm::MDNode::get(ir.getContext(), llvm::ConstantAsMetadata::get(ir.getInt32(1))));
}

void Builder::prefetch(Value pointer) {
  llvm::IRBuilder<>& ir = state_->ir;
  llvm::Value* for_reading = ir.getInt32(0);
  llvm::Value* to_every_cache = ir.getInt32(3);
  llvm::Value* is_data = ir.getInt32(1);
  ir.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir.getPtrTy()},
                     {pointer.raw, for_reading, to_every_cache, is_data});
}

void Builder::copy_bytes(Value destination, Value source, Value bytes) {
  state_->ir.CreateMemCpy(destination.raw, llvm::Align(1), source.raw, llvm::Align(1), bytes.raw);
}

void Builder::loop(Value begin, Value end, ValueOrNumber step,
                   const std::function<void(Value)>& body) {
  when(begin < end, [&] { loop_at_least_once(begin, end, step, body); });
}

void Builder::loop_at_least_once(Value begin, Value end, ValueOrNumber step,
                                 const std::function<void(Value)>& body) {
  const Variable counter(begin);
  repeat([&] {
    const Value index = counter.get();
    body(index);
    const Value next = index + step;
    counter.set(next);
    return next < end;
  });
}

void Builder::repeat(const std::function<Value()>& body) {
  llvm::BasicBlock* top = new_block(*state_, "loop");
  state_->ir.CreateBr(top);
  state_->ir.SetInsertPoint(top);
  const Value again = body();
  llvm::BasicBlock* done = new_block(*state_, "done");
  state_->ir.CreateCondBr(again.raw, top, done);
  state_->ir.SetInsertPoint(done);
}

void Builder::when(Value condition, const Body& then, const Body& otherwise) {
  branch(*state_, condition, then, otherwise, nullptr);
}

void Builder::rarely(Value condition, const Body& then) {
  constexpr std::uint32_t odds_against = 1U << 20U;
  branch(*state_, condition, then, {},
         llvm::MDBuilder(state_->ir.getContext()).createBranchWeights(1, odds_against));
}

Value Builder::at_entry(const std::function<Value()>& body) {
  const llvm::IRBuilderBase::InsertPointGuard guard(state_->ir);
  state_->ir.SetInsertPoint(state_->function->getEntryBlock().getTerminator());
  return body();
}

void Builder::call(std::string_view name, std::span<const Value> arguments,
                   const std::function<void(Builder&)>& define) {
  if (state_->module.getFunction(name) == nullptr) {
    std::vector<Parameter> parameters;
    for (const Value& argument : arguments) {
      const bool is_pointer = argument.raw->getType()->isPointerTy();
      parameters.push_back(is_pointer ? Parameter::pointer : Parameter::integer);
    }
    Builder callee(state_->module, state_->target, name, parameters);
    define(callee);
    callee.finish();
    callee.state_->function->setLinkage(llvm::Function::InternalLinkage);
  }
  state_->ir.CreateCall(state_->module.getFunction(name), raw_values(arguments));
}

}  // namespace ixjit::cpu
