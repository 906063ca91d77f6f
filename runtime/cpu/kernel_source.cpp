#include "runtime/cpu/kernel_source.hpp"

#include <mutex>
#include <utility>

#include "base/deep_stack.hpp"
#include "jit/bundle.hpp"

namespace ixjit::cpu {
namespace {

constexpr std::size_t most_interpreted_bytes = std::size_t{8} << 20;

/// A bundle's target, if it has the one that was named, or any that runs here: the ablest.
Machine choose_machine(const std::optional<std::string>& named, KernelCache& cache,
                       const BundleTarget*& bundled) {
  if (Bundle* gathered = cache.gathered()) {
    Machine machine = portable(Toolchain::machine_named(named));
    gathered->targets.push_back({machine.target.name, encode_machine(machine)});
    return machine;
  }
  const bool takes_any = !named || *named == "native" || *named == "host";
  std::optional<Machine> best;
  for (const BundleTarget& target : cache.bundle().targets) {
    std::optional<Machine> machine = decode_machine(target.machine);
    if (!machine || !(takes_any ? machine->runs_here : target.name == *named)) continue;
    if (best && best->needs.size() >= machine->needs.size()) continue;
    best = std::move(machine);
    bundled = &target;
  }
  return best ? *best : Toolchain::machine_named(named);
}

KernelNotes notes_of(const Kernel& kernel, const std::string& origin) {
  return {origin, kernel.techniques(), kernel.spec_text(), {}};
}

}  // namespace

void KernelCode::take(std::shared_ptr<const LoadedCode> code, std::size_t routines) {
  code_ = std::move(code);
  for (std::size_t routine = 0; routine < routines; ++routine) {
    void* address = static_cast<const LoadedObject&>(*code_).find(Kernel::routine_name(routine));
    entries_.push_back(reinterpret_cast<Entry>(address));
  }
  ready_.store(entries_.data(), std::memory_order_release);
}

std::size_t KernelCode::held_bytes() const {
  std::size_t bytes = sizeof *this;
  for (const InterpretedProcedure& procedure : interpreted_) bytes += procedure.held_bytes();
  return bytes;
}

KernelSource::KernelSource(const RuntimeOptions& options, std::shared_ptr<KernelCache> cache,
                           Loader loader)
    : cache_(std::move(cache)),
      machine_(choose_machine(options.cpu, *cache_, bundled_)),
      toolchain_(machine_),
      loader_(loader) {
  if (!loader_ && machine_.runs_here) loader_ = bundled_ ? map_object : Toolchain::loader();
}

KernelRecipe KernelSource::recipe_for(const Digest& key) const {
  const auto load = [this](const std::string& object) -> std::shared_ptr<const LoadedCode> {
    if (cache_->gathered() != nullptr) return map_object(object);  // as it will be served
    if (!loader_) return std::make_shared<LoadedCode>();
    return loader_(object);
  };
  return {.spec = key,
          .target = machine_.target.name,
          .compiler = toolchain_.identity(),
          .load = load,
          .bundled = bundled_,
          .can_be_interpreted = true};
}

std::shared_ptr<KernelCode> KernelSource::code_of(const Kernel& kernel, const std::string& origin) {
  KernelRecipe recipe = recipe_for(kernel.key());
  recipe.origin = origin;
  recipe.compile = [&] { return toolchain_.compile(kernel.emit(), notes_of(kernel, origin)); };
  auto code = std::make_shared<KernelCode>();
  if (std::shared_ptr<const LoadedCode> loaded = cache_->obtain(recipe)) {
    code->take(std::move(loaded), runs_here() ? kernel.routine_count() : 0);
    return code;
  }
  {
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<KernelCode>* known = interpreted_.use(recipe.spec.low);
    if (known != nullptr && (*known)->key_ == recipe.spec) return *known;
  }

  code->key_ = recipe.spec;
  std::vector<Procedure> procedures = kernel.emit();
  for (const Procedure& procedure : procedures) code->interpreted_.emplace_back(procedure);
  if (cache_->policy() == CompilePolicy::background) {
    code->procedures_ = std::move(procedures);
    code->notes_ = notes_of(kernel, origin);
  }
  const std::lock_guard lock(mutex_);
  interpreted_.trim(most_interpreted_bytes);
  interpreted_.add(recipe.spec.low, code, code->held_bytes());
  return code;
}

void KernelSource::hasten(const std::shared_ptr<KernelCode>& code) {
  const std::uint32_t generation = fork_generation();
  if (cache_->policy() != CompilePolicy::background || code->entries() != nullptr ||
      code->queued_in_ == generation || code->queued_in_.exchange(generation) == generation) {
    return;
  }
  const auto job = [this, wanted = std::weak_ptr(code)] {
    if (const std::shared_ptr<KernelCode> held = wanted.lock()) compile_for(*held);
  };
  if (!queue_.submit(job)) code->queued_in_ = 0;
}

/// It is tried once. If that fails, the interpreter goes on.
void KernelSource::compile_for(KernelCode& code) const try {
  const std::vector<Procedure> procedures = std::exchange(code.procedures_, {});
  if (procedures.empty() || !runs_here()) return;
  KernelRecipe recipe = recipe_for(code.key_);
  recipe.compile = [&] { return toolchain_.compile(procedures, code.notes_); };
  code.take(on_deep_stack([&] { return cache_->get(recipe); }), procedures.size());
} catch (const std::exception& error) {
  cache_->log_failure(code.notes_.origin, error.what());
}

}  // namespace ixjit::cpu
