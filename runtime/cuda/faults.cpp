#include "runtime/cuda/faults.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "runtime/cuda/gpu.hpp"

namespace ixjit::cuda {
namespace {

/// More than the launches that a driver queues before it makes the host wait.
constexpr std::size_t remembered_plans = 4096;
/// Room for as many calls, of thirty numbers each.
constexpr std::size_t remembered_words = 32 * remembered_plans;
/// Tells the number of a call, which is where its words start, from that of a plan.
constexpr std::uint64_t call_bit = std::uint64_t{1} << 63;
/// A stream that finds no free Fault this near shares one: its error may then be raised on another
/// stream, but is not lost.
constexpr std::size_t most_probes = 16;
/// More than the launches of any plan.
constexpr std::uint64_t marks_a_run = std::uint64_t{1} << 20;

std::atomic_ref<std::uint32_t> flag(std::uint32_t& word) { return std::atomic_ref(word); }

}  // namespace

Faults::Faults(Gpu& gpu)
    : halts_(gpu.upload(std::vector<std::byte>(2 * halt_words * sizeof(std::uint64_t)))),
      calls_(remembered_words) {
  const Driver& driver = gpu.driver();
  // Addresses are unified on every 64-bit system, so the device uses the host's pointer.
  void* memory = nullptr;
  driver.check(driver.mem_host_alloc(&memory, (most_streams + 1) * sizeof(Fault),
                                     memhostalloc_portable | memhostalloc_devicemap),
               "allocate host memory");
  faults_ = static_cast<Fault*>(memory);
  std::uninitialized_value_construct_n(faults_, most_streams + 1);
}

std::shared_ptr<const std::uint64_t> Faults::enroll(BadIndexDescriber describer,
                                                    std::vector<std::int64_t> tape_inputs) {
  std::unique_lock lock(mutex_);
  const std::uint64_t number = ++plans_;
  enrolled_.emplace(number, Enrolled{std::move(describer), std::move(tape_inputs)});
  lock.unlock();
  return {new std::uint64_t(number), [this](const std::uint64_t* dropped) {
            const std::unique_ptr<const std::uint64_t> owner(dropped);
            const std::scoped_lock dropping(mutex_);
            dropped_.push_back(*dropped);
            if (dropped_.size() <= remembered_plans) return;
            enrolled_.erase(dropped_.front());
            dropped_.pop_front();
          }};
}

std::uint64_t Faults::note_call(std::uint64_t plan, std::span<const std::int64_t> tape_inputs) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t number = noted_words_ | call_bit;
  const auto note = [&](std::int64_t word) { calls_[noted_words_++ % remembered_words] = word; };
  note(static_cast<std::int64_t>(plan));
  note(std::ssize(tape_inputs));
  std::ranges::for_each(tape_inputs, note);
  return number;
}

void Faults::give_halt(Run& run, bool captured) {
  const std::size_t kind = captured ? 1 : 0;
  const std::uint64_t number = ++runs_[kind];
  run.halt = static_cast<std::uint64_t*>(halts_.get()) + kind * halt_words + number % halt_words;
  run.first_mark = number * marks_a_run;
}

/// Without `claim`, a stream that has no Fault gets one that nothing has written.
std::size_t Faults::find(StreamHandle stream, bool claim) {
  const std::uintptr_t identity = identity_of(stream);
  const std::size_t home = identity * 0x9e3779b97f4a7c15U >> 32;
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    const std::size_t slot = (home + probe) % most_streams;
    std::uintptr_t owner = owners_[slot].load();
    if (owner == 0 && (!claim || owners_[slot].compare_exchange_strong(owner, identity))) {
      return slot;
    }
    if (owner == identity) return slot;
  }
  return home % most_streams;
}

Fault* Faults::first_pending(StreamHandle stream) {
  for (Fault* fault : {&faults_[find(stream, false)], of_graphs()}) {
    if (flag(fault->seal).load(std::memory_order_acquire) != 0 && fault->is_whole()) return fault;
  }
  return nullptr;
}

bool Faults::pending(StreamHandle stream) { return first_pending(stream) != nullptr; }

std::optional<Error> Faults::error_of(const Fault& fault) const {
  std::uint64_t plan = fault.plan;
  std::vector<std::int64_t> noted;
  if ((plan & call_bit) != 0) {
    std::uint64_t at = plan & ~call_bit;
    if (noted_words_ - at > remembered_words) return std::nullopt;
    const auto next = [&] { return calls_[at++ % remembered_words]; };
    plan = static_cast<std::uint64_t>(next());
    std::generate_n(std::back_inserter(noted), next(), next);
  }
  const auto found = enrolled_.find(plan);
  if (found == enrolled_.end()) return std::nullopt;
  const auto& [describe, tape_inputs] = found->second;
  return describe(noted.empty() ? tape_inputs : noted, fault.position, fault.value);
}

void Faults::raise(StreamHandle stream) {
  if (!pending(stream)) return;
  const std::scoped_lock lock(mutex_);
  Fault* const reported = first_pending(stream);
  if (reported == nullptr) return;
  const Fault fault = *reported;
  flag(reported->seal).store(0);
  flag(reported->claimed).store(0);

  if (const std::optional<Error> error = error_of(fault)) throw Error(*error);
  fail(ErrorKind::index, "index {} is out of range, in a call long ago on this stream",
       static_cast<std::int64_t>(fault.value));
}

}  // namespace ixjit::cuda
