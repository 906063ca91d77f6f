#include "jit/cpu/loader.hpp"

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectFileInterface.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if __has_include(<llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>)
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif

#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "jit/cpu/llvm_guard.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

namespace orc = llvm::orc;

using Exports = std::vector<std::pair<std::string, void*>>;

/// The process's ORC session. Each object has a JITDylib of its own, so that it can leave alone.
class Linker {
 public:
  /// Never destroyed: kernels may be dropped, or still be running, as the process exits.
  static Linker& instance() {
    static auto* linker = new Linker;
    return *linker;
  }

  std::pair<orc::JITDylib*, Exports> link(const std::string& object) {
    const std::lock_guard lock(mutex_);
    reported_.clear();
    orc::JITDylib& library = session_.createBareJITDylib(std::to_string(++libraries_));
    library.addToLinkOrder(imports_);
    llvm::Expected<Exports> exports = link_into(library, object);
    if (exports) return {&library, std::move(*exports)};
    const std::string cause = reported_ + llvm::toString(exports.takeError());
    remove(library);
    fail(ErrorKind::runtime, "cannot load a kernel: {}", cause);
  }

  void unlink(orc::JITDylib& library) {
    const std::lock_guard lock(mutex_);
    remove(library);
  }

 private:
  Linker()
      : session_(this_process()), layer_(session_), imports_(session_.createBareJITDylib("c")) {
    session_.setErrorReporter(
        [this](llvm::Error error) { reported_ += llvm::toString(std::move(error)) + "; "; });
    orc::SymbolMap symbols;
    for (const auto& [name, address] : imports()) {
      symbols[session_.intern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                        llvm::JITSymbolFlags::Exported};
    }
    llvm::cantFail(imports_.define(orc::absoluteSymbols(std::move(symbols))));
  }

  static std::unique_ptr<orc::ExecutorProcessControl> this_process() {
    auto control = orc::SelfExecutorProcessControl::Create(
        nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
    if (control) return std::move(*control);
    fail(ErrorKind::runtime, "cannot start LLVM's linker: {}", llvm::toString(control.takeError()));
  }

  llvm::Expected<Exports> link_into(orc::JITDylib& library, const std::string& object) {
    auto buffer = llvm::MemoryBuffer::getMemBufferCopy(object);
    auto interface = orc::getObjectFileInterface(session_, buffer->getMemBufferRef());
    if (!interface) return interface.takeError();
    orc::SymbolLookupSet names;
    for (const auto& symbol : interface->SymbolFlags) names.add(symbol.first);
    if (auto error = layer_.add(library, std::move(buffer), std::move(*interface))) return error;

    auto symbols = session_.lookup({{&library, orc::JITDylibLookupFlags::MatchAllSymbols}}, names);
    if (!symbols) return symbols.takeError();
    Exports exports;
    for (const auto& [name, symbol] : *symbols) {
      exports.emplace_back((*name).str(), symbol.getAddress().toPtr<void*>());
    }
    return exports;
  }

  void remove(orc::JITDylib& library) {
    llvm::consumeError(session_.removeJITDylib(library));
    session_.getSymbolStringPool()->clearDeadEntries();
  }

  Mutex mutex_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib& imports_;
  std::uint64_t libraries_ = 0;
  std::string reported_;
};

class LinkedObject final : public LoadedObject {
 public:
  explicit LinkedObject(const std::string& object) {
    guard_llvm([&] { std::tie(library_, exports_) = Linker::instance().link(object); });
  }
  LinkedObject(const LinkedObject&) = delete;
  LinkedObject& operator=(const LinkedObject&) = delete;
  ~LinkedObject() override { Linker::instance().unlink(*library_); }

  void* find(std::string_view function) const override {
    for (const auto& [name, address] : exports_) {
      if (name == function) return address;
    }
    fail(ErrorKind::runtime, "a kernel lacks its function '{}'", function);
  }

 private:
  orc::JITDylib* library_ = nullptr;
  Exports exports_;
};

}  // namespace

std::vector<Import> imports() {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  return {{"memcpy", address(&::memcpy)},
          {"memmove", address(&::memmove)},
          {"memset", address(&::memset)},
          {"fmod", address(static_cast<double (*)(double, double)>(&::fmod))},
          {"fmodf", address(&::fmodf)},
          {"floor", address(static_cast<double (*)(double)>(&::floor))},
          {"floorf", address(&::floorf)}};
}

std::shared_ptr<const LoadedObject> load_object(const std::string& object) {
  return std::make_shared<LinkedObject>(object);
}

}  // namespace ixjit::cpu
