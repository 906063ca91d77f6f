#include "codegen/cpu/emit/kernel.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace ixjit::cpu {
namespace {

/// Past this many routines, more are passed everything, so that they share code. That bounds the
/// compile of a concat of thousands of different tensors.
constexpr std::size_t most_baked_routines = 16;

/// The jobs that `explain` lists for a phase.
constexpr std::size_t most_jobs_shown = 32;

std::string job_text(const Job& job) {
  std::string text = fmt::format("  {} task(s) of", job.tasks().size());
  for (std::size_t depth = 0; const Blocking& loop : job.loops) {
    text += fmt::format("{} {} in {}", depth++ == 0 ? "" : " by", loop.block, loop.extent);
  }
  const Call& call = job.calls.front();
  text += ": ";
  text += call.precompiled.entry ? call.precompiled.name : Kernel::routine_name(call.routine);
  return text +
         (job.calls.size() == 1 ? "\n" : fmt::format(" and {} more\n", job.calls.size() - 1));
}

}  // namespace

void Blocking::cut_into(Amount steps) {
  block = steps.size();
  if (!varies()) block = taken().size();
}

bool Blocking::is_whole() const {
  return varies() ? extent.identity() == block.identity() : extent - block < least;
}

Amount Blocking::count() const {
  if (least == 1) return ceil_div(Amount(extent), block);
  return (Amount(0) < extent) * (greatest(Amount(extent) - least, 0) / block + 1);
}

Amount Blocking::taken() const { return select(Amount(block) < extent, block, extent); }

Amount Job::tasks() const {
  Amount tasks = 1;
  for (const Blocking& loop : loops) tasks = tasks * loop.count();
  return tasks;
}

bool Kernel::is_general() const {
  return baking_ == Baking::nothing || routines_.size() >= most_baked_routines;
}

std::size_t Kernel::choose_by_threads(std::size_t suited, std::size_t count) {
  ensure(variants_ == 0, "a second choice by the thread count");
  variants_ = count;
  return variant_.value_or(suited);
}

void Kernel::add_phase(std::unique_ptr<Routine> routine, std::vector<Blocking> tasks, Size bytes) {
  const Job job{std::move(tasks), {add(std::move(routine))}};
  phases.push_back({{job}, bytes});
}

Call Kernel::add(std::unique_ptr<Routine> routine) {
  Spec spec;
  routine->describe(spec);
  const Spec::Bound bound = spec.bind(is_general() ? Baking::nothing : baking_);
  const auto [found, is_new] = by_key_.try_emplace(bound.key, routines_.size());
  if (is_new) {
    routines_.push_back(std::move(routine));
    keys_ += ixjit::to_string(bound.key);
  }
  return {found->second, PackedArguments(bound.arguments)};
}

Pointer Kernel::scratch(Size bytes) {
  constexpr std::int64_t alignment = 256;
  constexpr std::int64_t most_bytes = std::int64_t{1} << 62;
  if (bytes.hint() > most_bytes - workspace_bytes_.hint()) {
    fail(ErrorKind::memory, "a kernel needs more scratch memory than can be addressed");
  }
  const Pointer start{Space::workspace, ~std::uint32_t{0}, workspace_bytes_};
  workspace_bytes_ += round_up(bytes, alignment);
  return start;
}

std::string Kernel::routine_name(std::size_t index) { return fmt::format("routine{}", index); }

Digest Kernel::key() const { return digest_of(keys_); }

std::vector<Procedure> Kernel::emit() const {
  std::vector<Procedure> procedures;
  for (const auto& routine : routines_) {
    RoutineBuilder b(target_, routine_name(procedures.size()));
    routine->emit(b);
    procedures.push_back(b.finish());
  }
  return procedures;
}

std::string Kernel::techniques() const {
  std::vector<std::string_view> seen;
  std::string text;
  for (const auto& routine : routines_) {
    for (const std::string_view technique : routine->techniques()) {
      if (std::ranges::count(seen, technique) > 0) continue;
      text += fmt::format("{}{}", seen.empty() ? "" : ", ", technique);
      seen.push_back(technique);
    }
  }
  return text;
}

std::string Kernel::spec_text() const {
  std::string text;
  for (std::size_t index = 0; index < routines_.size(); ++index) {
    text += fmt::format("{}:\n{}", routine_name(index), routines_[index]->to_string());
  }
  return text;
}

std::string Kernel::to_string() const {
  std::string text = fmt::format("kernel for {}: {}\n{}", target_.name, techniques(), spec_text());
  for (const Phase& phase : phases) {
    const std::vector<Job>& jobs = phase.jobs;
    text += fmt::format("phase of {} bytes{}:\n", phase.bytes,
                        phase.condition ? ", if it is needed" : "");
    const std::size_t shown = std::min(jobs.size(), most_jobs_shown);
    for (std::size_t job = 0; job < shown; ++job) text += job_text(jobs[job]);
    if (shown < jobs.size()) text += fmt::format("  and {} more jobs\n", jobs.size() - shown);
  }
  return text;
}

}  // namespace ixjit::cpu
