#include "jit/cpu/compiler.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <tuple>
#include <vector>

#include "base/fail.hpp"
#include "jit/cpu/listing.hpp"
#include "jit/cpu/llvm_guard.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

using Generator = std::unique_ptr<llvm::TargetMachine>;

/// In the form that this LLVM's functions take.
#if LLVM_VERSION_MAJOR >= 21
llvm::Triple as_argument(const llvm::Triple& triple) { return triple; }
#else
std::string as_argument(const llvm::Triple& triple) { return triple.str(); }
#endif

Generator make_generator(const Machine& machine) {
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;  // an FMA would round differently from NumPy
  options.MCOptions.AsmVerbose = true;
  const llvm::Target& target = llvm_target(machine.target.family);
  Generator generator(target.createTargetMachine(
      as_argument(llvm::Triple(machine.triple)), machine.target.name, machine.features, options,
      llvm::Reloc::PIC_, llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
  ensure(generator != nullptr, "LLVM has no code generator for this CPU");
  return generator;
}

/// Collects the errors at which LLVM would otherwise exit.
struct ErrorCollector final : llvm::DiagnosticHandler {
  std::string errors;

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    if (info.getSeverity() == llvm::DS_Error) {
      llvm::raw_string_ostream stream(errors);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }
};

/// One module, on its way through one code generator.
class Translation {
 public:
  explicit Translation(llvm::TargetMachine& generator)
      : generator_(generator), module_("kernel", context_) {
    auto collector = std::make_unique<ErrorCollector>();
    errors_ = &collector->errors;
    context_.setDiagnosticHandler(std::move(collector));
    module_.setTargetTriple(as_argument(generator.getTargetTriple()));
    module_.setDataLayout(generator.createDataLayout());
  }

  /// Gives what is wrong with the module, if anything.
  std::string fill(const Compiler::Emit& emit) {
    emit(module_);
    for (llvm::Function& function : module_) function.setDoesNotThrow();  // no unwind tables

    std::string faults;
    llvm::raw_string_ostream stream(faults);
    llvm::verifyModule(module_, &stream);
    return faults;
  }

  std::string source() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module_.print(stream, nullptr);
    return text;
  }

  /// Once only: it rewrites the module.
  std::string generate(llvm::CodeGenFileType type) {
    ensure(!generator_.addPassesToEmitFile(passes_, stream_, nullptr, type),
           "LLVM cannot write this kind of file");
    passes_.run(module_);
    ensure(errors_->empty(), *errors_);
    return {output_.begin(), output_.end()};
  }

 private:
  llvm::TargetMachine& generator_;
  llvm::LLVMContext context_;
  llvm::Module module_;
  const std::string* errors_ = nullptr;
  llvm::SmallVector<char, 0> output_;
  llvm::raw_svector_ostream stream_{output_};
  llvm::legacy::PassManager passes_;
};

}  // namespace

struct Compiler::State {
  Machine machine;
  std::string identity;

  /// A generator takes about as long to set up as a small kernel to compile, and serves one thread.
  Mutex mutex;
  std::vector<Generator> idle;

  Generator take_generator() {
    {
      const std::lock_guard lock(mutex);
      if (!idle.empty()) {
        Generator generator = std::move(idle.back());
        idle.pop_back();
        return generator;
      }
    }
    return make_generator(machine);
  }

  void translate(const Emit& emit, const std::function<void(Translation&)>& use) {
    guard_llvm([&] {
      Generator generator = take_generator();
      auto translation = std::make_unique<Translation>(*generator);
      std::string faults;
      try {
        faults = translation->fill(emit);
        if (faults.empty()) use(*translation);
      } catch (...) {
        std::ignore = translation.release();  // LLVM stopped half way, so neither is safe to touch
        std::ignore = generator.release();
        throw;
      }
      translation.reset();
      ensure(faults.empty(), faults);
      const std::lock_guard lock(mutex);
      idle.push_back(std::move(generator));
    });
  }
};

Compiler::Compiler(const Machine& machine) : state_(std::make_unique<State>()) {
  state_->machine = machine;
  state_->identity = fmt::format("LLVM {} {} {} {}", LLVM_VERSION_STRING, machine.triple,
                                 machine.target.name, machine.features);
}

Compiler::~Compiler() = default;

const std::string& Compiler::identity() const { return state_->identity; }

Compiler::Compiled Compiler::compile(const Emit& emit) const {
  Compiled compiled;
  state_->translate(emit, [&](Translation& translation) {
    compiled.source = translation.source();
    compiled.object = translation.generate(llvm::CodeGenFileType::ObjectFile);
  });
  return compiled;
}

std::string Compiler::source(const Emit& emit) const {
  std::string text;
  state_->translate(emit, [&](Translation& translation) { text = translation.source(); });
  return text;
}

std::string Compiler::assembly(const Emit& emit) const {
  std::string text;
  state_->translate(emit, [&](Translation& translation) {
    text = translation.generate(llvm::CodeGenFileType::AssemblyFile);
  });
  return without_directives(text);
}

}  // namespace ixjit::cpu
