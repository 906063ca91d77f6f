#pragma once

// What the `ixjit cache` subcommands share in how they print.

#include <chrono>
#include <cstdint>
#include <ixjit/internal/cache.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace ixjit::tools {

using Json = nlohmann::ordered_json;

void print_json(const Json& json);

double compile_milliseconds(const CacheEntry& entry);

/// Such as "512 B" or "1.5 MiB".
std::string spell_bytes(std::uint64_t bytes);

/// Such as "1 entry" or "2 entries".
std::string spell_count(std::uint64_t count, std::string_view one, std::string_view many);

/// Such as "3 h ago".
std::string spell_age(std::chrono::system_clock::time_point time);

/// Reads a time such as `90s`, `30m`, `12h`, `30d` or `2w`.
std::chrono::seconds parse_age(std::string_view text);

}  // namespace ixjit::tools
