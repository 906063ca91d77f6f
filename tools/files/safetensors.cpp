#include "tools/files/safetensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "tools/files/json_depth.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/refuse.hpp"

namespace ixjit::tools {
namespace {

using Header = nlohmann::json;

constexpr std::string_view metadata_key = "__metadata__";
constexpr std::uint64_t longest_json = 100'000'000;  // the format's own limit

struct SafetensorsCode {
  std::string_view code;
  std::string_view dtype;
};

constexpr std::array<SafetensorsCode, 16> safetensors_codes{{
    {"BOOL", "bool"},
    {"I8", "i8"},
    {"I16", "i16"},
    {"I32", "i32"},
    {"I64", "i64"},
    {"U8", "u8"},
    {"U16", "u16"},
    {"U32", "u32"},
    {"U64", "u64"},
    {"F16", "f16"},
    {"BF16", "bf16"},
    {"F32", "f32"},
    {"F64", "f64"},
    {"C64", "c64"},
    {"F8_E4M3", "f8e4m3fn"},
    {"F8_E5M2", "f8e5m2"},
}};

/// Where a tensor's bytes are, after the header.
struct Stretch {
  std::uint64_t begin;
  std::uint64_t end;
  std::string key;

  auto operator<=>(const Stretch&) const = default;
};

[[noreturn]] void refuse_header(const Source& source, std::string_view why) {
  refuse("{}: its header is damaged: {}", source.name(), why);
}

Header read_json(FileSource& source) {
  std::uint64_t length = 0;
  source.read(&length, sizeof length);
  if (length > longest_json) {
    refuse_header(source, fmt::format("it claims a length of {} bytes", length));
  }
  // A pipe's claim is believed only as far as its bytes have come.
  std::string text;
  while (text.size() < length) {
    const std::size_t known = text.size();
    text.resize(std::min<std::size_t>(length, 2 * known + 4096));
    if (source.read(text.data() + known, text.size() - known) < text.size() - known) {
      refuse("{}: it is truncated within its header", source.name());
    }
  }
  if (depth_of_json(text) > 3) refuse_header(source, "it is nested too deeply");
  Header header = Header::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) refuse_header(source, "it is no JSON object");
  return header;
}

bool is_list_of_counts(const Header& entry, const char* name) {
  const auto list = entry.find(name);
  return list != entry.end() && list->is_array() &&
         std::all_of(list->begin(), list->end(), std::mem_fn(&Header::is_number_unsigned));
}

/// In the order of the file, which they must fill.
std::vector<Stretch> stretches_in(const Header& header, const Source& source) {
  std::vector<Stretch> stretches;
  for (const auto& [key, entry] : header.items()) {
    if (key == metadata_key) continue;
    if (!is_list_of_counts(entry, "shape") || !is_list_of_counts(entry, "data_offsets") ||
        entry["data_offsets"].size() != 2 || !entry.value("dtype", Header()).is_string()) {
      refuse_header(source, fmt::format("'{}' lacks a dtype, a shape or offsets", printable(key)));
    }
    stretches.push_back({entry["data_offsets"][0], entry["data_offsets"][1], key});
  }
  std::ranges::sort(stretches);
  std::uint64_t end = 0;
  for (const Stretch& stretch : stretches) {
    if (stretch.begin != std::exchange(end, stretch.end) || end < stretch.begin ||
        end > INT64_MAX) {
      refuse_header(source, fmt::format("the offsets of '{}' leave a gap, or overlap others",
                                        printable(stretch.key)));
    }
  }
  if (const auto found = source.remaining(); found && std::cmp_less(*found, end)) {
    refuse("{}: it is truncated: its tensors take {} bytes, but only {} follow the header",
           source.name(), end, *found);
  }
  return stretches;
}

TensorType type_of_entry(const Header& entry, const std::string& key) {
  const auto code = entry["dtype"].get<std::string>();
  const auto* found = std::ranges::find(safetensors_codes, code, &SafetensorsCode::code);
  if (found == safetensors_codes.end()) {
    refuse("'{}' is of the dtype {}, which ixjit lacks", printable(key), printable(code));
  }
  // By way of its spelling, so that the library holds the type to its limits.
  return parse_type(std::string(found->dtype) + entry["shape"].dump());
}

Header entry_for(const std::string& path, const TensorType& type) {
  const auto* found =
      std::ranges::find(safetensors_codes, name_of(type.dtype), &SafetensorsCode::dtype);
  if (found == safetensors_codes.end()) {
    refuse("{}: the safetensors format has no name for {}; write a .npy or .npz file", path,
           name_of(type.dtype));
  }
  return {{"dtype", found->code}, {"shape", std::vector(type.shape.begin(), type.shape.end())}};
}

/// With its length before it, and padded so that the data is aligned.
std::string spelled(const Header& header, const std::string& path) {
  std::string text;
  try {
    text = header.dump();
  } catch (const Header::type_error&) {
    refuse("{}: a key is not UTF-8", path);
  }
  text.append((8 - text.size() % 8) % 8, ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
  return std::string(length.data(), length.size()) + text;
}

}  // namespace

Stored open_safetensors(FileSource& source, const std::optional<std::string>& key) {
  const Header header = read_json(source);
  const std::vector<Stretch> stretches = stretches_in(header, source);
  std::vector<std::string> keys;
  for (const Stretch& stretch : stretches) keys.push_back(stretch.key);
  const Stretch& chosen = stretches[choose_key(source.name(), keys, key)];

  const TensorType type =
      naming(source.name(), [&] { return type_of_entry(header[chosen.key], chosen.key); });
  if (std::cmp_not_equal(bytes_of(type), chosen.end - chosen.begin)) {
    refuse_header(source, fmt::format("'{}' is {}, but has {} bytes", printable(chosen.key),
                                      to_string(type), chosen.end - chosen.begin));
  }
  source.skip(static_cast<std::int64_t>(chosen.begin));
  return {type};
}

OutputFile safetensors_file(const std::string& path, std::span<const Member> members,
                            FileSource* old) {
  OutputFile file{path};
  Header header = old != nullptr ? read_json(*old) : Header::object();
  std::map<std::string, std::string_view> contents;
  if (old != nullptr) {
    const std::vector<Stretch> stretches = stretches_in(header, *old);
    const std::string_view whole = file.keep_mapped(path);
    const std::string_view data =
        whole.substr(whole.size() - std::min<std::size_t>(*old->remaining(), whole.size()));
    if (data.size() != (stretches.empty() ? 0 : stretches.back().end)) {
      refuse("{}: bytes follow its last tensor, and writing to it would lose them", path);
    }
    for (const auto& [begin, end, key] : stretches) contents[key] = data.substr(begin, end - begin);
  }
  for (const auto& [key, tensor] : members) {
    if (key == metadata_key) refuse("{}: the key {} is the format's own", path, key);
    header[key] = entry_for(path, tensor.type());
    contents[key] = bytes_in(tensor);
  }

  // Lengths that are multiples of more come first, so that every tensor is aligned.
  std::vector<std::pair<std::string, std::string_view>> ordered(contents.begin(), contents.end());
  std::ranges::stable_sort(ordered, std::greater{}, [](const auto& each) {
    return std::countr_zero(each.second.size() | 8);
  });
  file.parts.emplace_back();
  for (std::size_t end = 0; const auto& [key, bytes] : ordered) {
    header[key]["data_offsets"] = {end, end + bytes.size()};
    end += bytes.size();
    file.parts.push_back(bytes);
  }
  file.parts.front() = file.keep(spelled(header, path));
  return file;
}

}  // namespace ixjit::tools
