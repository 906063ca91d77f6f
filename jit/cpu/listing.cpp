#include "jit/cpu/listing.hpp"

#include <array>
#include <llvm-c/Disassembler.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>
#include <memory>
#include <vector>

#include "base/fail.hpp"
#include "jit/cpu/llvm_guard.hpp"

namespace ixjit::cpu {
namespace {

template <class T>
T read_or_fail(llvm::Expected<T> value) {
  if (value) return std::move(*value);
  fail(ErrorKind::runtime, "cannot read an object file: {}", llvm::toString(value.takeError()));
}

void list_instructions(void* disassembler, llvm::StringRef code, std::uint64_t address,
                       std::string& text) {
  std::vector<std::uint8_t> bytes(code.bytes_begin(), code.bytes_end());
  for (std::size_t at = 0; at < bytes.size();) {
    std::array<char, 256> line{};
    const std::size_t size = LLVMDisasmInstruction(disassembler, &bytes[at], bytes.size() - at,
                                                   address + at, line.data(), line.size());
    text += fmt::format("{:6x}:{}\n", address + at, size == 0 ? "\t(unknown)" : line.data());
    at += std::max<std::size_t>(size, 1);
  }
}

}  // namespace

std::string without_directives(std::string_view assembly) {
  std::string text;
  for (llvm::StringRef rest = assembly; !rest.empty();) {
    llvm::StringRef line;
    std::tie(line, rest) = rest.split('\n');
    const llvm::StringRef words = line.trim();
    if (words.empty() || words.starts_with("#") || words.starts_with("//")) continue;
    if (words.starts_with(".") && !words.starts_with(".LBB")) continue;
    const bool is_label = line.front() != '\t';
    if (is_label && !words.starts_with(".") && !text.empty()) text += '\n';
    text += is_label ? line.take_front(line.find(':') + 1) : line;
    text += '\n';
  }
  return text;
}

std::string disassemble(std::string_view object) {
  std::string text;
  guard_llvm([&] {
    // Not ObjectFile, whose accessors take a damaged file for a fatal error.
    const auto file = read_or_fail(llvm::object::ELF64LEFile::create(object));
    const bool is_arm = file.getHeader().e_machine == llvm::ELF::EM_AARCH64;
    const std::unique_ptr<void, decltype(&LLVMDisasmDispose)> disassembler(
        LLVMCreateDisasmCPUFeatures(is_arm ? "aarch64" : "x86_64", "", is_arm ? "+all" : "",
                                    nullptr, 0, nullptr, nullptr),
        LLVMDisasmDispose);
    ensure(disassembler != nullptr, "LLVM has no disassembler for this CPU");

    for (const auto& table : read_or_fail(file.sections())) {
      if (table.sh_type != llvm::ELF::SHT_SYMTAB) continue;
      const llvm::StringRef names = read_or_fail(file.getStringTableForSymtab(table));
      for (const auto& symbol : read_or_fail(file.symbols(&table))) {
        if (symbol.getType() != llvm::ELF::STT_FUNC || symbol.isUndefined()) continue;
        const llvm::StringRef code = llvm::toStringRef(
            read_or_fail(file.getSectionContents(*read_or_fail(file.getSection(symbol.st_shndx)))));
        text += fmt::format("{}{}:\n", text.empty() ? "" : "\n",
                            read_or_fail(symbol.getName(names)).str());
        list_instructions(disassembler.get(), code.substr(symbol.st_value, symbol.st_size),
                          symbol.st_value, text);
      }
    }
  });
  return text;
}

}  // namespace ixjit::cpu
