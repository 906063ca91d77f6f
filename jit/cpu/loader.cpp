#include "jit/cpu/loader.hpp"

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectFileInterface.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if __has_include(<llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>)
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif
#if __has_include(<llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>)
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "jit/cpu/llvm_guard.hpp"
#include "jit/fork.hpp"

namespace ixjit::cpu {
namespace {

namespace orc = llvm::orc;

using Exports = std::vector<std::pair<std::string, void*>>;

class Linker;

struct Linked {
  Linker* linker = nullptr;
  orc::JITDylib* library = nullptr;
  Exports exports;
};

/// An ORC session. Each object has a JITDylib of its own, so that it can leave alone.
///
/// An exception that passes through ORC leaves it half changed, with its locks held. That session
/// is then never entered again: its objects stay loaded, and a new one takes over.
class Linker {
 public:
  static Linked link(const std::string& object) {
    const std::lock_guard lock(mutex);
    if (current == nullptr) current = new Linker;
    Linker& linker = *std::exchange(current, nullptr);
    linker.reported_.clear();
    orc::JITDylib& library = linker.new_library();
    llvm::Expected<Exports> exports = linker.link_into(library, object);
    if (!exports) {
      linker.reported_ += llvm::toString(exports.takeError());
      linker.remove(library);
    }
    current = &linker;
    if (!exports) fail(ErrorKind::runtime, "cannot load a kernel: {}", linker.reported_);
    return {&linker, &library, std::move(*exports)};
  }

  static void unlink(const Linked& linked) noexcept {
    const std::lock_guard lock(mutex);
    if (linked.linker != current) return;
    try {
      current->remove(*linked.library);
    } catch (...) {
      current = nullptr;
    }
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

  orc::JITDylib& new_library() {
    orc::JITDylib& library = session_.createBareJITDylib(std::to_string(++libraries_));
    library.addToLinkOrder(imports_);
    return library;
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

  static inline Mutex mutex;
  /// Never destroyed: kernels may be dropped, or still be running, as the process exits.
  static inline Linker* current = nullptr;

  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib& imports_;
  std::uint64_t libraries_ = 0;
  std::string reported_;
};

class LinkedObject final : public LoadedObject {
 public:
  explicit LinkedObject(const std::string& object) {
    guard_llvm([&] { linked_ = Linker::link(object); });
  }
  LinkedObject(const LinkedObject&) = delete;
  LinkedObject& operator=(const LinkedObject&) = delete;
  ~LinkedObject() override { Linker::unlink(linked_); }

  void* find(std::string_view function) const override {
    for (const auto& [name, address] : linked_.exports) {
      if (name == function) return address;
    }
    fail(ErrorKind::runtime, "a kernel lacks its function '{}'", function);
  }

 private:
  Linked linked_;
};

}  // namespace

std::shared_ptr<const LoadedObject> load_object(const std::string& object) {
  return std::make_shared<LinkedObject>(object);
}

}  // namespace ixjit::cpu
