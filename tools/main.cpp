// The command line's grammar, and the only file that includes CLI11. A subcommand is one `add_`
// function here, which fills a request of commands.hpp and hands it to the file of its name.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fmt/core.h>
#include <memory>
#include <new>

#include "tools/bindings.hpp"
#include "tools/commands.hpp"

namespace ixjit::tools {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

void add_device(CLI::App& command, RuntimeOptions& options) {
  const auto set = [&options](const std::string& text) {
    options.device = blaming_usage("--device", [&] { return parse_device(text); });
  };
  command.add_option_function<std::string>("--device", set, "cpu (the default), cuda or cuda:N")
      ->type_name("DEVICE");
}

/// An architecture also chooses the kind of device, and needs none to be present.
void add_arch(CLI::App& command, RuntimeOptions& options) {
  const auto set = [&options](const std::string& name) {
    const bool is_gpu = name.starts_with("sm_") || options.device != Device::cpu();
    (is_gpu ? options.arch : options.cpu) = name;
    if (is_gpu) options.device.kind = Device::Kind::cuda;
  };
  command
      .add_option_function<std::string>(
          "--arch", set, "Compile for a GPU such as sm_90, or a CPU such as x86-64-v3")
      ->type_name("NAME");
}

void add_invocation(CLI::App& command, Invocation& invocation, const std::string& operand_help) {
  command.add_option("expression", invocation.expression, "An expression in the text form")
      ->required();
  command.add_option("operands", invocation.operands, operand_help);
  add_device(command, invocation.runtime);
}

/// An option that takes one value each time that it is given.
CLI::Option* add_repeated(CLI::App& command, const std::string& names, const std::string& type_name,
                          std::vector<std::string>& values, const std::string& help) {
  return command.add_option(names, values, help)->type_name(type_name)->allow_extra_args(false);
}

void add_in_place(CLI::App& command, std::vector<std::string>& names) {
  add_repeated(command, "--out", "NAME", names, "Write a result in place, into this operand");
}

void add_run(CLI::App& app) {
  const auto request = std::make_shared<RunRequest>();
  CLI::App& command =
      *app.add_subcommand("run", "Run an expression on .npy, .npz or .safetensors files");
  add_invocation(command, request->invocation,
                 "NAME=FILE or NAME=FILE:KEY for each operand; - is standard input");
  add_repeated(
      command, "-o,--output", "FILE[:KEY]", request->outputs,
      "Where each result goes, in order; - is standard output. With none, they are printed");
  command.add_flag("--compress", request->compresses, "Deflate the results in a .npz file");
  command.footer(R"(Examples:
  ixjit run 'x[i, ::2]' x=images.npy i=ids.npy -o out.npy
  ixjit run 'x.T' x=model.safetensors:layer.0.weight -o out.safetensors:turned
  ixjit run 'split(x, 2, axis=1)' x=kv.npy -o halves.npz:k -o halves.npz:v
  ixjit run 'x[1:, ::2]' x=small.npy

A .npz or .safetensors file that is written to keeps its other tensors.
A run that fails leaves every output file as it was.)");
  command.callback([request] { run_command(*request); });
}

void add_explain(CLI::App& app) {
  const auto request = std::make_shared<ExplainRequest>();
  CLI::App& command = *app.add_subcommand("explain", "Show what an expression compiles to");
  add_invocation(command, request->invocation, "NAME=TYPE or NAME=FILE[:KEY] for each operand");
  add_arch(command, request->invocation.runtime);
  add_in_place(command, request->in_place);
  add_repeated(command, "--extent", "NAME=LEAST..MOST", request->extents,
               "The range of an extent that a type names; by default 1..2147483647");
  command.add_option("--stage", request->stage, "Print this stage alone")
      ->check(CLI::IsMember({"transfer", "schedule", "llvm", "asm", "cuda", "ptx"}));
  command.footer(R"(Examples:
  ixjit explain 'x[:, 2:5]' 'x=f32[1000000,8]'
  ixjit explain 'x[:, ::2]' 'x=f32[b,t]' --extent b=1..32
  ixjit explain 'x.T' x=matrix.npy --stage asm --arch x86-64-v3
  ixjit explain 'take(x, i, axis=0)' 'x=f16[50000,64]' 'i=i64[8]' --stage ptx --arch sm_90)");
  command.callback([request, &command] {
    RuntimeOptions& options = request->invocation.runtime;
    const bool is_gpu_stage = request->stage == "cuda" || request->stage == "ptx";
    if (is_gpu_stage && command.count("--device") == 0) options.device.kind = Device::Kind::cuda;
    explain_command(*request);
  });
}

void add_bench(CLI::App& app) {
  const auto request = std::make_shared<BenchRequest>();
  CLI::App& command = *app.add_subcommand("bench", "Time an expression beside a plain copy");
  add_invocation(
      command, request->invocation,
      "NAME=TYPE or NAME=FILE[:KEY] for each operand, and NAME=VALUES for each named value");
  command.get_option("expression")
      ->description("An expression in the text form, or a workload file");
  command.add_option("--match", request->match, "Only the workloads whose name contains this text");
  command.add_option("--threads", request->threads, "Thread counts, such as 1|2 or 1..16*2")
      ->type_name("VALUES");
  add_in_place(command, request->in_place);
  add_repeated(command, "--fill", "NAME=FILL", request->fills,
               "What an operand holds: uniform:N, unique:N, skewed:N, constant:N, true:P, "
               "offsets:N, skewed_offsets:N or sorted");
  CLI::Option* json = command.add_flag_callback(
      "--json", [request] { request->format = BenchRequest::Format::json; }, "Print a JSON array");
  command
      .add_flag_callback(
          "--csv", [request] { request->format = BenchRequest::Format::csv; }, "Print CSV")
      ->excludes(json);
  CLI::Option* plot =
      command.add_option("--plot", request->plot, "Draw the bandwidth in an .svg file")
          ->type_name("FILE");
  command.add_flag("--plot-time", request->plots_time, "Draw the time instead")->needs(plot);
  CLI::Option* baseline = command
                              .add_option("--baseline", request->baseline,
                                          "Compare with what an earlier --json printed")
                              ->type_name("FILE");
  command
      .add_option(
          "--fail-below", request->least_speed,
          "Exit with 1 if a row has less than this share of the baseline's speed, such as 0.9")
      ->check(CLI::PositiveNumber)
      ->needs(baseline);
  command.footer(R"(Examples:
  ixjit bench 'take(x, i, axis=0)' 'x=f32[100000,3|16|128]' 'i=i64[65536]'
  ixjit bench 'x[:, ::S].T' 'x=f32[N,N]' 'N=64..4096*2' 'S=1|2' --plot sweep.svg
  ixjit bench 'x[m]' 'x=f16|f32[4000000]' 'm=bool[4000000]' --fill 'm=true:0.01|0.5' --csv
  ixjit bench workloads.jsonl --baseline old.json --fail-below 0.9
  ixjit bench 'update(x, s_[i], 0)' 'x=f32[100000,64]' 'i=i64[4096]' --out x

VALUES is a list, 1|2|8, or a range: 1..8, 0..100+25 or 64..4096*2.
Unless --fill says otherwise, an index is uniform over its valid values and a mask is half true.)");
  command.callback([request] { bench_command(*request); });
}

void add_cache(CLI::App& app) {
  const auto request = std::make_shared<CacheRequest>();
  CLI::App& cache = *app.add_subcommand("cache", "Look into the folder of compiled kernels");
  cache.require_subcommand(1);
  const auto add = [&](const char* name, void (*run)(const CacheRequest&),
                       const char* help) -> CLI::App& {
    CLI::App& command = *cache.add_subcommand(name, help);
    command.add_flag("--json", request->json, "Print JSON");
    command.callback([request, run] { run(*request); });
    return command;
  };
  cache.footer(R"(Examples:
  ixjit cache ls --sort size --match take
  ixjit cache show 3fa2
  ixjit cache diff 3fa2 91c0
  ixjit cache rm 3fa2 91c0
  ixjit cache prune --size 200M --age 30d
  ixjit cache warm workloads.jsonl --arch sm_90

IXJIT_CACHE_DIR names the folder, and IXJIT_CACHE_SIZE its bound.)");

  const auto add_bundle_name = [&](CLI::App& command) {
    command.add_option("bundle,--bundle", request->bundle, "Look into this bundle instead");
  };

  CLI::App& ls = add("ls", cache_ls_command, "List the kernels, by expression");
  add_bundle_name(ls);
  ls.add_option("--sort", request->sort,
                "Newest, largest or slowest first, or by name; by default most kernels first")
      ->check(CLI::IsMember({"used", "size", "time", "key", "target", "expr"}));
  ls.add_flag("--reverse", request->reverse, "Reverse the order");
  ls.add_option("--target", request->target, "Only those for this CPU or GPU architecture");
  ls.add_option("--match,--filter", request->match,
                "Only those whose expression, types or schedule contain this text");

  CLI::App& show = add("show", cache_show_command, "Print a kernel's spec, source and assembly");
  show.add_option("key", request->key, "Its key, or the first digits of it")->required();
  add_bundle_name(show);
  CLI::App& diff = add("diff", cache_diff_command, "Tell why two kernels differ");
  diff.add_option("keys", request->keys, "Their keys, or the first digits")
      ->expected(2)
      ->required();
  diff.add_option("--bundle", request->bundle, "Look into this bundle instead");
  add("rm", cache_rm_command, "Remove kernels")
      .add_option("keys", request->keys, "Their keys, or the first digits")
      ->required();
  add("stats", cache_stats_command, "Print the size, the bound and the entries by target");
  add_bundle_name(
      add("verify", cache_verify_command, "Check every entry; exit with 1 if any is damaged"));

  CLI::App& prune =
      add("prune", cache_prune_command, "Remove damaged, old and least recently used entries");
  prune.add_option("--size,--max-size", request->size,
                   "Keep this much, such as 200M; by default the bound");
  prune.add_option("--age,--older-than", request->age,
                   "Remove those unused for longer, such as 12h or 30d");

  add("clear", cache_clear_command, "Remove every entry");

  CLI::App& warm = add("warm", cache_warm_command, "Compile a file of workloads ahead of time");
  warm.add_option("file", request->file, "One JSON object a line, with expr and operands")
      ->required();
  add_device(warm, request->runtime);
  add_arch(warm, request->runtime);
}

void add_bundle(CLI::App& app) {
  const auto request = std::make_shared<BundleRequest>();
  CLI::App& command =
      *app.add_subcommand("bundle", "Compile workloads into one file to serve from");
  command.add_option("file", request->file, "A workload file, or a bundle to rebuild")->required();
  command.add_option("-o,--output", request->output, "The bundle")->type_name("FILE")->required();
  add_repeated(command, "--arch", "NAME", request->archs,
               "A CPU such as x86-64-v3, or a GPU such as sm_90; by default this CPU");
  command.footer(R"(Examples:
  ixjit bundle model.jsonl -o model.ixb --arch x86-64-v3 --arch x86-64-v4 --arch sm_90
  ixjit bundle old.ixb -o new.ixb

IXJIT_RECORD=model.jsonl makes a program write its workloads, and IXJIT_BUNDLE=model.ixb serves them.)");
  command.callback([request] { bundle_command(*request); });
}

void add_info(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("info", "Show versions, CPU, threads, GPUs and cache folder");
  command.footer("Examples:\n  ixjit info\n  IXJIT_THREADS=4 IXJIT_CPU=x86-64-v2 ixjit info");
  command.callback(info_command);
}

void describe(CLI::App& app) {
  app.set_version_flag("--version", fmt::format("ixjit {}", version()));
  app.require_subcommand(0, 1);
  add_run(app);
  add_explain(app);
  add_bench(app);
  add_cache(app);
  add_bundle(app);
  add_info(app);
  app.footer(R"(Examples:
  ixjit run 'x[i, ::2]' x=images.npy i=ids.npy -o out.npy
  ixjit explain 'x[:, 2:5]' 'x=f32[1000000,8]' --stage asm
  ixjit bench 'take(x, i, axis=0)' 'x=f32[100000,3|16|128]' 'i=i64[65536]'

Each subcommand has its own --help. Exit status: 0, 1 for a failure, 2 for wrong usage.)");
}

int complain(int status, const char* message) {
  std::fprintf(stderr, "ixjit: %s\n", message);
  if (status == exit_usage) std::fputs("Add --help for usage and examples.\n", stderr);
  return status;
}

/// An expression such as -x[i] would be taken for an option. After a space it means the same.
std::vector<std::string> with_expression_shielded(std::vector<std::string> arguments) {
  if (arguments.size() < 2) return arguments;
  const std::string& command = arguments[0];
  std::string& first = arguments[1];
  const bool is_option =
      first == "-h" || first.starts_with("--") || (command == "run" && first.starts_with("-o"));
  if ((command == "run" || command == "explain" || command == "bench") && first.starts_with('-') &&
      !is_option) {
    first.insert(0, " ");
  }
  return arguments;
}

int dispatch(int count, char** arguments) {
  CLI::App app("A JIT compiler for tensor index kernels", "ixjit");
  describe(app);
  try {
    const std::vector<std::string> words =
        with_expression_shielded({arguments + std::min(count, 1), arguments + count});
    app.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them from the back
  } catch (const CLI::Success& request_for_help) {
    return app.exit(request_for_help);
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return exit_usage;
  }
  if (std::fflush(stdout) != 0) {
    throw std::runtime_error(fmt::format("cannot write the output: {}", std::strerror(errno)));
  }
  return 0;
}

}  // namespace
}  // namespace ixjit::tools

int main(int count, char** arguments) {
  using namespace ixjit::tools;
  try {
    return dispatch(count, arguments);
  } catch (const CLI::ParseError& error) {
    return complain(exit_usage, error.what());
  } catch (const UsageError& error) {
    return complain(exit_usage, error.what());
  } catch (const std::bad_alloc&) {
    return complain(exit_failure, "out of memory");
  } catch (const std::exception& error) {
    return complain(exit_failure, error.what());
  }
}
