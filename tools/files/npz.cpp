#include "tools/files/npz.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#include "tools/files/npy.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

constexpr std::string_view member_ending = ".npy";
constexpr std::size_t most_at_once = std::size_t{1} << 20;
constexpr std::uint64_t best_deflation = 1032;  // of any data

struct ZipMember {
  std::string name;
  unz_file_info64 info;
  unz64_file_pos place;
};

/// An archive that is open for reading, one member at a time.
class ZipReader final : public Source {
 public:
  explicit ZipReader(const std::string& path)
      : path_(path), zip_(unzOpen64(path.c_str()), unzClose) {
    if (!zip_) refuse("{}: it is a zip archive that is truncated or damaged", path);
    unz_global_info64 whole{};
    check(unzGetGlobalInfo64(zip_.get(), &whole));
    std::string name(UINT16_MAX, '\0');
    for (std::uint64_t at = 0; at < whole.number_entry; ++at) {
      check(at == 0 ? unzGoToFirstFile(zip_.get()) : unzGoToNextFile(zip_.get()));
      ZipMember& member = members_.emplace_back();
      check(unzGetCurrentFileInfo64(zip_.get(), &member.info, name.data(), name.size(), nullptr, 0,
                                    nullptr, 0));
      check(unzGetFilePos64(zip_.get(), &member.place));
      member.name = name.substr(0, member.info.size_filename);
    }
    const auto is_pickle = [](const ZipMember& each) { return each.name.ends_with("/data.pkl"); };
    if (std::ranges::any_of(members_, is_pickle)) {
      refuse(
          "{}: torch.save wrote it, as a pickle, which only Python can read; "
          "safetensors.torch.save_file writes what ixjit reads",
          path);
    }
  }

  const std::vector<ZipMember>& members() const { return members_; }

  /// `as_stored`: it is not inflated.
  void open(const ZipMember& member, bool as_stored) {
    const unz_file_info64& info = member.info;
    name_ = fmt::format("{}:{}", path_, printable(member.name));
    if ((info.flag & 1) != 0) refuse("{}: it is encrypted", name_);
    if (info.compression_method != 0 && info.compression_method != Z_DEFLATED) {
      refuse("{}: it is compressed by method {}, and ixjit reads only deflate", name_,
             info.compression_method);
    }
    const std::uint64_t ratio = info.compression_method == 0 ? 1 : best_deflation;
    if (info.compressed_size > std::filesystem::file_size(path_) ||
        info.uncompressed_size > ratio * info.compressed_size) {
      refuse("{}: it claims {} bytes, which the archive cannot hold", name_,
             info.uncompressed_size);
    }
    check(unzGoToFilePos64(zip_.get(), &member.place));
    check(unzOpenCurrentFile2(zip_.get(), nullptr, nullptr, as_stored ? 1 : 0));
    remaining_ =
        static_cast<std::int64_t>(as_stored ? info.compressed_size : info.uncompressed_size);
  }

  void close() {
    if (unzCloseCurrentFile(zip_.get()) == UNZ_OK) return;
    refuse("{}: it is damaged: its checksum is wrong", name_);
  }

  std::size_t read(void* destination, std::size_t bytes) override {
    std::size_t done = 0;
    for (int count = 1; done < bytes && count > 0; done += count) {
      count = unzReadCurrentFile(zip_.get(), static_cast<char*>(destination) + done,
                                 std::min(bytes - done, most_at_once));
      check(std::min(count, UNZ_OK));
    }
    remaining_ -= static_cast<std::int64_t>(done);
    return done;
  }

  std::optional<std::int64_t> remaining() const override { return remaining_; }
  const std::string& name() const override { return name_; }

 private:
  void check(int status) const {
    if (status != UNZ_OK) refuse("{}: it is a zip archive that is truncated or damaged", path_);
  }

  std::string path_;
  std::unique_ptr<void, int (*)(unzFile)> zip_;
  std::vector<ZipMember> members_;
  std::string name_;
  std::int64_t remaining_ = 0;
};

/// An archive that is written in memory, since its headers are patched after their data.
class ZipWriter {
 public:
  explicit ZipWriter(std::string path)
      : path_(std::move(path)),
        memory_(::memfd_create("npz", MFD_CLOEXEC)),
        zip_(zipOpen64(memory_path().c_str(), APPEND_STATUS_CREATE)) {
    check(zip_ == nullptr ? ZIP_ERRNO : ZIP_OK);
  }
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter() {
    if (zip_ != nullptr) zipClose(zip_, nullptr);
    ::close(memory_);
  }

  void add(const std::string& name, std::string_view preamble, std::string_view data,
           bool compresses) {
    constexpr uLong first_day = 0x21 << 16;  // of 1980, as NumPy has it
    begin(name, first_day, compresses ? Z_DEFLATED : 0, data.size(), /*as_stored=*/false);
    write(preamble);
    write(data);
    check(zipCloseFileInZip(zip_));
  }

  void copy(ZipReader& from, const ZipMember& member) {
    const unz_file_info64& info = member.info;
    from.open(member, /*as_stored=*/true);
    begin(member.name, info.dosDate, static_cast<int>(info.compression_method),
          std::max(info.compressed_size, info.uncompressed_size), /*as_stored=*/true,
          info.flag & names_are_utf8);
    std::string block(most_at_once, '\0');
    while (const std::size_t count = from.read(block.data(), block.size()))
      write({block.data(), count});
    if (from.remaining() != 0) refuse("{}: it is truncated", from.name());
    from.close();
    check(zipCloseFileInZipRaw64(zip_, info.uncompressed_size, info.crc));
  }

  OutputFile finish() {
    check(zipClose(std::exchange(zip_, nullptr), nullptr));
    OutputFile file{path_};
    file.parts = {file.keep_mapped(memory_path())};
    return file;
  }

 private:
  static constexpr uLong names_are_utf8 = 1 << 11;

  std::string memory_path() const { return fmt::format("/proc/self/fd/{}", memory_); }

  void begin(const std::string& name, uLong date, int method, std::uint64_t bytes, bool as_stored,
             uLong flags = names_are_utf8) {
    const zip_fileinfo info{.dosDate = date};
    check(zipOpenNewFileInZip4_64(zip_, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                                  method, Z_DEFAULT_COMPRESSION, as_stored ? 1 : 0, -MAX_WBITS,
                                  DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, nullptr, 0, 0, flags,
                                  bytes > INT32_MAX ? 1 : 0));
  }

  void write(std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += most_at_once) {
      check(
          zipWriteInFileInZip(zip_, bytes.data() + at, std::min(bytes.size() - at, most_at_once)));
    }
  }

  void check(int status) const {
    if (status != ZIP_OK)
      refuse("{}: cannot write it: there is no room to build the archive", path_);
  }

  std::string path_;
  int memory_;
  zipFile zip_;
};

std::string key_of(const ZipMember& member) {
  const bool has_ending = member.name.ends_with(member_ending);
  return member.name.substr(0, member.name.size() - (has_ending ? member_ending.size() : 0));
}

}  // namespace

void open_npz(const std::string& path, const std::optional<std::string>& key,
              const std::function<void(Source&)>& use) {
  ZipReader archive(path);
  std::vector<std::string> keys;
  for (const ZipMember& member : archive.members()) keys.push_back(key_of(member));
  archive.open(archive.members()[choose_key(path, keys, key)], /*as_stored=*/false);
  use(archive);
  archive.close();
}

OutputFile npz_file(const std::string& path, std::span<const Member> members, bool keeps_others,
                    bool compresses) {
  constexpr std::size_t longest_key = UINT16_MAX - member_ending.size();
  ZipWriter archive(path);
  if (keeps_others) {
    ZipReader old(path);
    for (const ZipMember& member : old.members()) {
      if (std::ranges::count(members, key_of(member), &Member::key) == 0) archive.copy(old, member);
    }
  }
  for (const auto& [key, tensor] : members) {
    if (key.size() > longest_key) refuse("{}: a key is longer than {} bytes", path, longest_key);
    archive.add(key + std::string(member_ending), npy_preamble(tensor.type(), path),
                bytes_in(tensor), compresses);
  }
  return archive.finish();
}

}  // namespace ixjit::tools
