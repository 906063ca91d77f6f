#include "jit/bundle.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <utility>
#include <variant>

#include "base/fail.hpp"
#include "jit/descriptor.hpp"
#include "jit/generator_digest.hpp"
#include "jit/wire.hpp"

namespace ixjit {
namespace {

constexpr std::uint64_t bundle_version = 1;

/// Tens of thousands of kernels.
constexpr std::int64_t most_bundle_bytes = std::int64_t{2} << 30;

template <class Items, class Append>
void append_list(std::string& bytes, const Items& items, Append append) {
  append_words(bytes, std::uint64_t{items.size()});
  for (const auto& item : items) append(item);
}

/// Each item takes some bytes, so a false length fails as they run out.
template <class Take>
bool take_list(std::string_view& bytes, Take take) {
  std::uint64_t left = 0;
  if (!take_words(bytes, left)) return false;
  while (left > 0 && take()) --left;
  return left == 0;
}

bool take_declarations(std::string_view& bytes, Bundle& bundle) {
  Digest kind;
  if (!take_words(bytes, kind)) return false;
  std::vector<std::uint64_t>& words = bundle.declarations[kind];
  return take_list(bytes, [&] { return take_words(bytes, words.emplace_back()); });
}

bool take_target(std::string_view& bytes, BundleTarget& target) {
  const auto take_kernel = [&] {
    Digest key;
    std::string encoded;
    if (!take_words(bytes, key) || !take_string(bytes, encoded)) return false;
    ReadEntry entry = decode_entry(encoded, key);
    auto* kernel = std::get_if<StoredKernel>(&entry);
    return kernel != nullptr && target.kernels.emplace(key, std::move(*kernel)).second;
  };
  return take_string(bytes, target.name) && take_string(bytes, target.machine) &&
         take_list(bytes, take_kernel);
}

Bundle read_from(const Descriptor& file, const std::string& path) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    fail(ErrorKind::value, "the bundle {} cannot be opened: {}", path, last_error());
  }
  if (!S_ISREG(status.st_mode)) fail(ErrorKind::value, "the bundle {} is not a file", path);
  std::string bytes = file.read(bundle_magic.size());
  if (bytes == bundle_magic) {
    if (status.st_size > most_bundle_bytes) {
      fail(ErrorKind::value, "the bundle {} is over the limit of 2 GiB", path);
    }
    bytes += file.read(static_cast<std::size_t>(status.st_size));
  }
  return decode_bundle(bytes, path);
}

/// It does not block if the name is that of a pipe.
Descriptor open_bundle(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

}  // namespace

std::string Bundle::this_maker() {
  return fmt::format("ixjit {} ({:.12})", version(), generator_digest());
}

std::string encode_bundle(const Bundle& bundle) {
  std::string body;
  append_words(body, bundle_version);
  append_string(body, bundle.maker);
  append_string(body, bundle.lines);
  append_list(body, bundle.archs, [&](const std::string& arch) { append_string(body, arch); });
  append_list(body, bundle.declarations, [&](const auto& declared) {
    append_words(body, declared.first);
    append_list(body, declared.second, [&](std::uint64_t word) { append_words(body, word); });
  });
  append_list(body, bundle.targets, [&](const BundleTarget& target) {
    append_string(body, target.name);
    append_string(body, target.machine);
    append_list(body, target.kernels, [&](const auto& kernel) {
      append_words(body, kernel.first);
      append_string(body, encode_entry(kernel.second));
    });
  });
  std::string bytes(bundle_magic);
  append_words(bytes, digest_of(body));
  return bytes + body;
}

Bundle decode_bundle(std::string_view bytes, std::string_view name) {
  if (!bytes.starts_with(bundle_magic) && !bundle_magic.starts_with(bytes)) {
    fail(ErrorKind::value, "{} is not a bundle; `ixjit bundle` makes one", name);
  }
  bytes.remove_prefix(std::min(bytes.size(), bundle_magic.size()));
  Digest checksum;
  if (!take_words(bytes, checksum) || checksum != digest_of(bytes)) {
    fail(ErrorKind::value, "the bundle {} is cut short or altered", name);
  }
  Bundle bundle;
  std::uint64_t format = 0;
  bool is_whole = take_words(bytes, format) && take_string(bytes, bundle.maker) &&
                  take_string(bytes, bundle.lines) &&
                  take_list(bytes, [&] { return take_string(bytes, bundle.archs.emplace_back()); });
  if (is_whole && bundle.maker == Bundle::this_maker()) {
    is_whole =
        format == bundle_version &&
        take_list(bytes, [&] { return take_declarations(bytes, bundle); }) &&
        take_list(bytes, [&] { return take_target(bytes, bundle.targets.emplace_back()); }) &&
        bytes.empty();
  }
  if (!is_whole) fail(ErrorKind::value, "the bundle {} is malformed", name);
  return bundle;
}

Bundle read_bundle(const std::string& path) { return read_from(open_bundle(path), path); }

Bundle load_bundle(const std::string& path) {
  const Descriptor file = open_bundle(path);
  Bundle bundle = read_from(file, path);
  if (const std::string why = why_untrusted(file); !why.empty()) {
    fail(ErrorKind::value, "the bundle {} holds code, and {}", path, why);
  }
  refuse_if_foreign(bundle, path);
  return bundle;
}

void refuse_if_foreign(const Bundle& bundle, std::string_view path) {
  if (bundle.maker == Bundle::this_maker()) return;
  fail(ErrorKind::value,
       "the bundle {0} was made by another version, {1:.60}, and this is {2}; rebuild it with "
       "`ixjit bundle {0} -o new.ixb`",
       path, bundle.maker, Bundle::this_maker());
}

}  // namespace ixjit
