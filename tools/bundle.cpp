#include <algorithm>
#include <filesystem>
#include <fmt/core.h>
#include <ixjit/internal/bundle.hpp>
#include <sys/stat.h>

#include "tools/cache_output.hpp"
#include "tools/commands.hpp"
#include "tools/files/output_files.hpp"
#include "tools/progress.hpp"
#include "tools/workload/operands.hpp"
#include "tools/workload/refuse.hpp"
#include "tools/workload/table.hpp"
#include "tools/workload/workload.hpp"

namespace ixjit::tools {
namespace {

BundleSource source_of(const BundleRequest& request) {
  const bool rebuilds = is_bundle(request.file);
  if (!rebuilds && is_same_output(request.file, request.output)) {
    refuse("{} is the workload file; give -o another name", request.output);
  }
  BundleSource source = rebuilds ? source_of_bundle(request.file)
                                 : BundleSource{read_workload_text(request.file), {}};
  if (!request.archs.empty()) source.archs = request.archs;
  if (source.archs.empty()) source.archs = {"native"};
  return source;
}

/// Nobody would load a bundle that others may write.
void write_bundle(const std::string& path, const std::string& bytes) {
  namespace fs = std::filesystem;
  umask(umask(0) | S_IWGRP | S_IWOTH);
  write_outputs({{path, {bytes}}});
  if (path == "-" || !fs::is_regular_file(path)) return;
  fs::permissions(path, fs::perms::group_write | fs::perms::others_write, fs::perm_options::remove);
}

}  // namespace

void bundle_command(const BundleRequest& request) {
  const BundleSource source = source_of(request);
  const std::vector<Workload> workloads = parse_workloads(source.lines, request.file);
  if (workloads.empty()) refuse("{}: it holds no workload", request.file);

  BundleMaker maker(source.lines);
  std::string counts;
  for (auto arch = source.archs.begin(); arch != source.archs.end(); ++arch) {
    if (std::find(source.archs.begin(), arch, *arch) != arch) continue;
    const Runtime runtime = maker.add_target(*arch);
    Progress progress(workloads.size());
    for (const Workload& workload : workloads) {
      progress.next(workload.name);
      try {
        precompile_workload(runtime, workload);
      } catch (const Error& error) {
        progress.clear();
        refuse("{}, line {}, for {}: {}", request.file, workload.line, *arch, error.what());
      }
    }
    progress.clear();
    counts += fmt::format(", {} for {}", spell_count(runtime.stats().compiles, "kernel", "kernels"),
                          *arch);
  }
  const std::string bytes = maker.bytes();
  write_bundle(request.output, bytes);
  if (request.output == "-") return;
  fmt::print("{}: {}{} ({})\n", request.output,
             spell_count(workloads.size(), "workload", "workloads"), counts,
             spell_bytes(bytes.size()));
}

}  // namespace ixjit::tools
