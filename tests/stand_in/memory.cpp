// Device memory lies between guard pages, flush against one or the other in turn.

#include <algorithm>
#include <cstring>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/stand_in/state.hpp"

namespace stand_in {
namespace {

constexpr std::size_t device_alignment = 256;
constexpr std::size_t device_bytes = std::size_t{16} << 30;
/// Larger blocks stay untouched, and so cost only the pages that a test uses.
constexpr std::size_t most_garbled_bytes = std::size_t{64} << 20;
constexpr int garbage = 0xa5;

struct Allocation {
  std::size_t bytes;
  int device;
  bool on_host;
  char* pages;
  std::size_t page_bytes;
  bool exposed = true;

  void expose(bool wanted) {
    if (on_host || exposed == wanted) return;
    mprotect(pages, page_bytes, wanted ? PROT_READ | PROT_WRITE : PROT_NONE);
    exposed = wanted;
  }
};

std::map<char*, Allocation>& allocations() {
  static auto& all = *new std::map<char*, Allocation>;
  return all;
}

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

/// The allocation that holds all of these bytes.
Allocation* holder_of(char* address, std::size_t bytes) {
  auto next = allocations().upper_bound(address);
  if (next == allocations().begin()) return nullptr;
  auto& [start, allocation] = *--next;
  return static_cast<std::size_t>(address - start) + bytes <= allocation.bytes ? &allocation
                                                                               : nullptr;
}

Status allocate(const Call& call, char** address, std::size_t bytes, bool on_host) {
  if (const Status status = call.outside_capture()) return status;
  if (bytes == 0) return error_invalid_value;
  std::size_t room = device_bytes;
  for (const auto& [start, allocation] : allocations()) room -= allocation.bytes;
  if (bytes > room) return error_out_of_memory;

  const std::size_t page = page_size();
  const std::size_t page_bytes = (bytes + page - 1) / page * page;
  void* mapping = mmap(nullptr, page_bytes + 2 * page, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return error_out_of_memory;
  char* const pages = static_cast<char*>(mapping) + page;
  mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
  if (bytes <= most_garbled_bytes) std::memset(pages, garbage, page_bytes);

  static bool flush_with_end = false;
  flush_with_end = !flush_with_end;
  *address =
      pages + (flush_with_end ? (page_bytes - bytes) / device_alignment * device_alignment : 0);
  const Allocation allocation{bytes, Call::device(), on_host, pages, page_bytes};
  allocations().emplace(*address, allocation).first->second.expose(false);
  return success;
}

Status release(const Call& call, char* address, bool on_host) {
  if (const Status status = call.outside_capture()) return status;
  const auto found = allocations().find(address);
  if (found == allocations().end() || found->second.on_host != on_host) return error_invalid_value;
  munmap(found->second.pages - page_size(), found->second.page_bytes + 2 * page_size());
  allocations().erase(found);
  return success;
}

/// With pageable memory on either side, the copy is done before the call returns.
Status copy(const Call& call, char* to, char* from, std::size_t bytes, void* stream, bool waits) {
  if (const Status status = call.in_context()) return status;
  for (char* side : {to, from}) {
    if (holder_of(side, 1) != holder_of(side, std::max<std::size_t>(bytes, 1))) {
      return error_invalid_value;
    }
    waits = waits || holder_of(side, 1) == nullptr;
  }
  const Status queued = enqueue(stream, [=] {
    for (char* side : {to, from}) {
      if (Allocation* holder = holder_of(side, bytes)) holder->expose(true);
    }
    std::memmove(to, from, bytes);
    return success;
  });
  return queued == success && waits ? finish(stream) : queued;
}

}  // namespace

void expose_device_memory(int device) {
  for (auto& [start, allocation] : allocations()) allocation.expose(allocation.device == device);
}

void conceal_device_memory() {
  for (auto& [start, allocation] : allocations()) allocation.expose(false);
}

bool is_device_memory(const void* address) {
  return holder_of(static_cast<char*>(const_cast<void*>(address)), 1) != nullptr;
}

#pragma GCC visibility push(default)
extern "C" {

Status cuMemAlloc_v2(char** address, std::size_t bytes) {
  return allocate(Call(__func__), address, bytes, false);
}
Status cuMemFree_v2(char* address) { return release(Call(__func__), address, false); }

Status cuMemHostAlloc(char** address, std::size_t bytes, unsigned /*flags*/) {
  return allocate(Call(__func__), address, bytes, true);
}
Status cuMemFreeHost(char* address) { return release(Call(__func__), address, true); }

Status cuMemcpyAsync(char* to, char* from, std::size_t bytes, void* stream) {
  return copy(Call(__func__), to, from, bytes, stream, false);
}
Status cuMemcpyHtoD_v2(char* to, char* from, std::size_t bytes) {
  return copy(Call(__func__), to, from, bytes, nullptr, true);
}
Status cuMemcpyDtoH_v2(char* to, char* from, std::size_t bytes) {
  return copy(Call(__func__), to, from, bytes, nullptr, true);
}

Status cuMemsetD32Async(char* address, unsigned word, std::size_t words, void* stream) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  const std::size_t bytes = words * sizeof word;
  if (reinterpret_cast<std::uintptr_t>(address) % sizeof word != 0) return error_invalid_value;
  if (holder_of(address, bytes) == nullptr) return error_invalid_value;
  return enqueue(stream, [=] {
    Allocation* holder = holder_of(address, bytes);
    if (holder == nullptr) return error_invalid_value;
    holder->expose(true);
    std::fill_n(reinterpret_cast<unsigned*>(address), words, word);
    return success;
  });
}

Status cuPointerGetAttributes(unsigned count, const int* attributes, void** values, char* address) {
  const Call call(__func__);
  const Allocation* holder = holder_of(address, 1);
  const bool known = holder != nullptr;
  const unsigned type = known && holder->on_host ? 1 : 2;
  for (unsigned k = 0; k < count; ++k) {
    switch (attributes[k]) {
      case 2:
        *static_cast<unsigned*>(values[k]) = known ? type : 0;
        break;
      case 3:
        *static_cast<char**>(values[k]) = known ? address : nullptr;
        break;
      case 8:
        *static_cast<unsigned*>(values[k]) = 0;
        break;
      case 9:
        *static_cast<int*>(values[k]) = known ? holder->device : -2;
        break;
      default:
        return error_invalid_value;
    }
  }
  return call.started();
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace stand_in
