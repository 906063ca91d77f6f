#include "tests/stand_in/built_files.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sys/stat.h>
#include <unistd.h>

namespace stand_in {

std::string built_file(const std::string& recipe, const std::string& suffix) {
  const char* chosen = std::getenv("IXJIT_STAND_IN_CACHE");
  const std::string folder = chosen != nullptr ? chosen : STAND_IN_BUILD_DIR "/built";
  mkdir(folder.c_str(), 0700);
  return folder + "/" + std::to_string(std::hash<std::string>()(recipe)) + suffix;
}

std::string draft_of(const std::string& path) { return path + "." + std::to_string(gettid()); }

std::optional<std::string> read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  return std::string(std::istreambuf_iterator<char>(file), {});
}

void write_file(const std::string& path, const std::string& bytes) {
  const std::string draft = draft_of(path);
  if (std::ofstream(draft, std::ios::binary) << bytes << std::flush) {
    std::rename(draft.c_str(), path.c_str());
  }
}

}  // namespace stand_in
