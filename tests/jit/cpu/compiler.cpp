// The compiler and the loader, on IR that is written here.

#include "jit/cpu/compiler.hpp"

#include <algorithm>
#include <cmath>
#include <doctest/doctest.h>
#include <ixjit/error.hpp>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/Module.h>

#include "jit/cpu/listing.hpp"
#include "jit/cpu/loader.hpp"
#include "tests/jit/sandbox.hpp"

using namespace ixjit;

namespace {

using Body = std::function<llvm::Value*(llvm::IRBuilder<>&, llvm::Value*)>;

/// `double kernel(double)`. A body that gives null leaves it with no return.
cpu::Compiler::Emit kernel_of(const Body& body) {
  return [body](llvm::Module& module) {
    llvm::IRBuilder<> builder(module.getContext());
    llvm::Type* number = builder.getDoubleTy();
    auto* function = llvm::Function::Create(llvm::FunctionType::get(number, {number}, false),
                                            llvm::Function::ExternalLinkage, "kernel", module);
    builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "entry", function));
    if (llvm::Value* result = body(builder, function->getArg(0))) builder.CreateRet(result);
  };
}

cpu::Compiler::Emit square_plus(double addend) {
  return kernel_of([addend](llvm::IRBuilder<>& builder, llvm::Value* x) {
    return builder.CreateFAdd(builder.CreateFMul(x, x),
                              llvm::ConstantFP::get(x->getType(), addend));
  });
}

double run_kernel(const cpu::LoadedObject& object, double x) {
  return reinterpret_cast<double (*)(double)>(object.find("kernel"))(x);
}

bool mentions(const std::string& text, const char* word) {
  return text.find(word) != std::string::npos;
}

std::ptrdiff_t executable_mappings() {
  const std::string maps = sandbox::read_file("/proc/self/maps");
  std::ptrdiff_t count = 0;
  for (std::size_t at = 0; (at = maps.find("r-xp", at + 1)) != std::string::npos;) ++count;
  return count;
}

}  // namespace

TEST_CASE("objects that use one name load side by side, and each unloads alone") {
  const cpu::Compiler compiler(cpu::find_machine({}));
  const std::string object = compiler.compile(square_plus(1)).object;
  const auto kept = cpu::load_object(compiler.compile(square_plus(2)).object);
  const std::ptrdiff_t mappings = executable_mappings();
  for (int round = 0; round < 200; ++round) CHECK(run_kernel(*cpu::load_object(object), 3) == 10);
  CHECK(executable_mappings() == mappings);
  CHECK(run_kernel(*kept, 3) == 11);
  CHECK_THROWS_AS(kept->find("other"), Error);
  CHECK(!mentions(object, ".eh_frame"));
}

TEST_CASE("a product is rounded before it is added to") {
  const auto object =
      cpu::load_object(cpu::Compiler(cpu::find_machine({})).compile(square_plus(-1)).object);
  CHECK(run_kernel(*object, 1 + 0x1p-30) == 0x1p-29);  // an FMA would keep 2^-60 as well
}

TEST_CASE("an object may call fmod, but nothing that is not listed") {
  const cpu::Compiler compiler(cpu::find_machine({}));
  const auto remainder = kernel_of([](llvm::IRBuilder<>& builder, llvm::Value* x) {
    return builder.CreateFRem(x, llvm::ConstantFP::get(x->getType(), 7));
  });
  CHECK(run_kernel(*cpu::load_object(compiler.compile(remainder).object), 23.5) == 2.5);
  const auto sine = kernel_of([](llvm::IRBuilder<>& builder, llvm::Value* x) {
    return builder.CreateUnaryIntrinsic(llvm::Intrinsic::sin, x);
  });
  CHECK_THROWS_WITH_AS(cpu::load_object(compiler.compile(sine).object), doctest::Contains("sin"),
                       Error);
  CHECK_THROWS_AS(cpu::load_object("not an object"), Error);
}

TEST_CASE("a broken module is an error, after which the compiler still works") {
  const cpu::Compiler compiler(cpu::find_machine({}));
  CHECK_THROWS_AS(compiler.compile(kernel_of([](auto&, auto*) { return nullptr; })), Error);
  CHECK(run_kernel(*cpu::load_object(compiler.compile(square_plus(1)).object), 2) == 5);
}

TEST_CASE("what LLVM deems fatal does not end the process") {
  // In a child, since what LLVM was using has to leak.
  CHECK(sandbox::run_child([] {
          const auto for_another_cpu = kernel_of([](llvm::IRBuilder<>& builder, llvm::Value* x) {
            builder.CreateIntrinsic(builder.getVoidTy(), llvm::Intrinsic::aarch64_clrex, {});
            return x;
          });
          const cpu::Compiler compiler(cpu::find_machine("x86-64"));
          try {
            compiler.compile(for_another_cpu);
          } catch (const Error& error) {
            const bool recovered = !compiler.compile(square_plus(1)).object.empty();
            return error.kind() == ErrorKind::runtime && recovered ? 0 : 2;
          }
          return 3;
        }) == 0);
}

TEST_CASE("a named CPU has the vectors that its name implies") {
  const auto target = [](const char* name) { return cpu::find_machine(name).target; };
  CHECK(target("x86-64-v2").vector_bytes == 16);
  CHECK(!target("x86-64-v2").converts_f16);
  CHECK(target("x86-64-v3").vector_bytes == 32);
  CHECK(target("x86-64-v3").converts_f16);
  CHECK(target("x86-64-v4").vector_bytes == 64);
  CHECK(!target("x86-64-v4").permutes_bytes);
  CHECK(target("znver4").permutes_bytes);
  CHECK(target("neoverse-n1").family == CpuTarget::Family::aarch64);
  CHECK(cpu::find_machine("x86-64").runs_here != cpu::find_machine("neoverse-n1").runs_here);
  CHECK(cpu::Compiler(cpu::find_machine("x86-64-v2")).identity() !=
        cpu::Compiler(cpu::find_machine("x86-64-v3")).identity());
  for (const char* name : {"", "i386", "zen", "x86-64-v9"}) CHECK_THROWS_AS(target(name), Error);
}

TEST_CASE("a damaged object is listed or refused, and LLVM finds nothing fatal in it") {
  const std::string object = cpu::Compiler(cpu::find_machine({})).compile(square_plus(1)).object;
  std::size_t refused = 0;
  for (std::size_t at = 0; at < object.size(); at += 4) {
    std::string damaged = object;
    damaged[at] = '\x7e';
    try {
      cpu::disassemble(damaged);
    } catch (const Error& error) {
      CHECK(mentions(error.what(), "cannot read an object file"));
      ++refused;
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("listings hold instructions and labels, and no directives") {
  for (const auto& [name, multiply] : {std::pair("x86-64-v3", "vmulsd"), {"neoverse-n1", "fmul"}}) {
    const cpu::Compiler compiler(cpu::find_machine(name));
    const std::string assembly = compiler.assembly(square_plus(1));
    CAPTURE(assembly);
    CHECK(assembly.starts_with("kernel:\n"));
    CHECK(mentions(assembly, multiply));
    CHECK(!mentions(assembly, "\n\t."));
    const cpu::Compiler::Compiled compiled = compiler.compile(square_plus(1));
    CHECK(mentions(cpu::disassemble(compiled.object), multiply));
    CHECK(mentions(compiled.source, "fmul double"));
    CHECK(compiled.source == compiler.source(square_plus(1)));
  }
}
