#pragma once

// The subcommands. main.cpp turns the command line into these requests. A failure is an exception.

#include <cstdint>
#include <ixjit/runtime.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ixjit::tools {

/// The command line itself is wrong: exit status 2, where any other failure gives 1.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An expression and its operands, as they were typed.
struct Invocation {
  RuntimeOptions runtime;
  std::string expression;
  std::vector<std::string> operands;  ///< each is `name=value`
};

struct RunRequest {
  Invocation invocation;
  std::vector<std::string> outputs;
  bool compresses = false;
};

struct ExplainRequest {
  Invocation invocation;
  std::vector<std::string> in_place;
  std::vector<std::string> extents;  ///< each is `name=least..most`
  std::string stage;
};

struct BenchRequest {
  enum class Format : std::uint8_t { table, json, csv };

  Invocation invocation;
  std::vector<std::string> in_place;
  std::vector<std::string> fills;  ///< each is `name=fill`
  std::string threads;             ///< a list or a range
  std::string match;               ///< of a workload file, only the lines whose name contains it
  Format format = Format::table;

  std::string plot;  ///< an .svg file
  bool plots_time = false;
  std::string baseline;               ///< what an earlier `--json` printed
  std::optional<double> least_speed;  ///< over the baseline's
};

struct CacheRequest {
  RuntimeOptions runtime;
  bool json = false;

  std::string sort;  ///< `ls`: used, size, time, key, target or expr
  bool reverse = false;
  std::string target;  ///< `ls`: only this one
  std::string match;   ///< `ls`: only where the expression, types or schedule contain it

  std::string key;                  ///< `show`
  std::vector<std::string> keys;    ///< `rm` and `diff`
  std::optional<std::string> size;  ///< `prune`
  std::optional<std::string> age;   ///< `prune`
  std::string file;                 ///< `warm`
  std::string bundle;               ///< `ls`, `show` and `verify`: in place of the folder
};

struct BundleRequest {
  std::string file;
  std::string output;
  std::vector<std::string> archs;
};

void cache_ls_command(const CacheRequest& request);
void cache_show_command(const CacheRequest& request);
void cache_diff_command(const CacheRequest& request);
void cache_rm_command(const CacheRequest& request);
void cache_stats_command(const CacheRequest& request);
void cache_verify_command(const CacheRequest& request);
void cache_prune_command(const CacheRequest& request);
void cache_clear_command(const CacheRequest& request);
void cache_warm_command(const CacheRequest& request);

void bundle_command(const BundleRequest& request);
void run_command(const RunRequest& request);
void explain_command(const ExplainRequest& request);
void bench_command(const BenchRequest& request);
void info_command();

}  // namespace ixjit::tools
