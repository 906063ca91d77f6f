#include "jit/native/object.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <elf.h>
#include <map>
#include <sys/mman.h>

#include "base/fail.hpp"
#include "jit/descriptor.hpp"
#include "jit/wire.hpp"

namespace ixjit::cpu {
namespace {

/// AArch64 code finds its constants by pages of this size.
constexpr std::uint64_t code_page_bytes = 4096;

/// All of an image is then in reach of any call or address in it.
constexpr std::uint64_t most_image_bytes = std::uint64_t{64} << 20;

void require(bool holds, std::string_view fault) {
  if (!holds) fail(ErrorKind::runtime, "cannot load a kernel: {}", fault);
}

/// The sections of an object end to end, after a jump to each import. It runs at any page.
class Image {
 public:
  explicit Image(std::string_view object) : object_(object) {
    const auto header = item<Elf64_Ehdr>(object, 0);
    is_arm_ = header.e_machine == EM_AARCH64;
    require(object.starts_with(ELFMAG) && (is_arm_ || header.e_machine == EM_X86_64),
            "it is no object file");
    for (const Import& import : imports()) add_jump(import);
    const std::string_view table = part(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (std::size_t index = 0; index < header.e_shnum; ++index) {
      place(sections_.emplace_back(item<Elf64_Shdr>(table, index)));
    }
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == SHT_SYMTAB) read_symbols(section);
    }
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == SHT_RELA) relocate(section);
    }
  }

  std::string bytes;
  std::map<std::string, std::uint64_t, std::less<>> functions;

 private:
  template <class T>
  static T item(std::string_view table, std::size_t index) {
    require(index < table.size() / sizeof(T), "it is cut short");
    T value;
    std::memcpy(&value, &table[index * sizeof value], sizeof value);
    return value;
  }

  std::string_view part(std::uint64_t offset, std::uint64_t size) const {
    require(offset <= object_.size() && size <= object_.size() - offset, "it is cut short");
    return object_.substr(offset, size);
  }

  std::string_view contents(const Elf64_Shdr& of) const { return part(of.sh_offset, of.sh_size); }

  const Elf64_Shdr& section_at(std::size_t index) const {
    require(index < sections_.size(), "it lacks a section");
    return sections_[index];
  }

  void add_jump(const Import& import) {
    using Code = std::array<std::uint32_t, 2>;
    constexpr Code on_arm{0x58000050, 0xd61f0200};  // ldr x16, .+8; br x16
    constexpr Code on_x86{0x000225ff, 0xcccc0000};  // jmp *2(%rip)
    jumps_[import.name] = bytes.size();
    append_words(bytes, is_arm_ ? on_arm : on_x86);
    append_words(bytes, std::bit_cast<std::uint64_t>(import.address));
  }

  void place(Elf64_Shdr& section) {
    section.sh_addr = 0;
    if ((section.sh_flags & SHF_ALLOC) == 0) return;
    const std::uint64_t alignment = std::max<std::uint64_t>(section.sh_addralign, 1);
    require((section.sh_flags & SHF_WRITE) == 0 && alignment <= code_page_bytes,
            "it has a section of another kind");
    section.sh_addr = (bytes.size() + alignment - 1) / alignment * alignment;
    bytes.resize(section.sh_addr);
    bytes += contents(section);
    require(bytes.size() <= most_image_bytes, "it is too large");
  }

  void read_symbols(const Elf64_Shdr& table) {
    const std::string_view names = contents(section_at(table.sh_link));
    for (std::size_t index = 0; index < table.sh_size / sizeof(Elf64_Sym); ++index) {
      const auto symbol = item<Elf64_Sym>(contents(table), index);
      std::string_view name = names.substr(std::min<std::size_t>(symbol.st_name, names.size()));
      name = name.substr(0, name.find('\0'));
      std::uint64_t& place = symbols_.emplace_back();
      if (symbol.st_shndx == SHN_UNDEF && !name.empty()) {
        require(jumps_.contains(name), fmt::format("it calls '{:.60}'", name));
        place = jumps_[name];
      } else if (symbol.st_shndx < SHN_LORESERVE) {
        place = section_at(symbol.st_shndx).sh_addr + symbol.st_value;
      }
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) functions.emplace(name, place);
    }
  }

  void relocate(const Elf64_Shdr& table) {
    const Elf64_Shdr& section = section_at(table.sh_info);
    if ((section.sh_flags & SHF_ALLOC) == 0) return;
    for (std::size_t index = 0; index < table.sh_size / sizeof(Elf64_Rela); ++index) {
      const auto [offset, info, addend] = item<Elf64_Rela>(contents(table), index);
      std::uint32_t word = 0;
      require(ELF64_R_SYM(info) < symbols_.size() && section.sh_size >= sizeof word &&
                  offset <= section.sh_size - sizeof word,
              "a relocation is out of place");
      const std::uint64_t at = section.sh_addr + offset;
      const std::uint64_t to = symbols_[ELF64_R_SYM(info)] + static_cast<std::uint64_t>(addend);
      std::memcpy(&word, &bytes[at], sizeof word);
      word |= static_cast<std::uint32_t>(bits_for(ELF64_R_TYPE(info), at, to));
      std::memcpy(&bytes[at], &word, sizeof word);
    }
  }

  /// What makes the word `at` one place name the place `to`.
  static std::uint64_t bits_for(std::uint64_t type, std::uint64_t at, std::uint64_t to) {
    const auto in_page = [to](int scale) { return to % code_page_bytes >> scale << 10; };
    switch (type) {
      case R_X86_64_PC32:
      case R_X86_64_PLT32:
      case R_AARCH64_PREL32:
        return to - at;
      case R_AARCH64_CALL26:
      case R_AARCH64_JUMP26:
        return (to - at) >> 2 & 0x3ffffff;
      case R_AARCH64_ADR_PREL_PG_HI21: {
        const std::uint64_t pages = to / code_page_bytes - at / code_page_bytes;
        return (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5;
      }
      case R_AARCH64_ADD_ABS_LO12_NC:
      case R_AARCH64_LDST8_ABS_LO12_NC:
        return in_page(0);
      case R_AARCH64_LDST16_ABS_LO12_NC:
        return in_page(1);
      case R_AARCH64_LDST32_ABS_LO12_NC:
        return in_page(2);
      case R_AARCH64_LDST64_ABS_LO12_NC:
        return in_page(3);
      default:
        require(type == R_AARCH64_LDST128_ABS_LO12_NC,
                fmt::format("a relocation of type {}", type));
        return in_page(4);
    }
  }

  std::string_view object_;
  bool is_arm_;
  std::vector<Elf64_Shdr> sections_;  ///< each with its place in the image
  std::map<std::string_view, std::uint64_t> jumps_;
  std::vector<std::uint64_t> symbols_;
};

class MappedObject final : public LoadedObject {
 public:
  explicit MappedObject(Image image) : functions_(std::move(image.functions)) {
    const std::size_t bytes = image.bytes.size();
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    code_.reset(static_cast<char*>(pages), [bytes](char* code) { munmap(code, bytes); });
    std::ranges::copy(image.bytes, code_.get());
    __builtin___clear_cache(code_.get(), code_.get() + bytes);
    if (mprotect(pages, bytes, PROT_READ | PROT_EXEC) != 0) require(false, last_error());
  }

  void* find(std::string_view function) const override {
    const auto found = functions_.find(function);
    if (found == functions_.end()) {
      fail(ErrorKind::runtime, "a kernel lacks its function '{}'", function);
    }
    return code_.get() + found->second;
  }

 private:
  std::map<std::string, std::uint64_t, std::less<>> functions_;
  std::shared_ptr<char> code_;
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

std::shared_ptr<const LoadedObject> map_object(const std::string& object) {
  return std::make_shared<MappedObject>(Image(object));
}

}  // namespace ixjit::cpu
