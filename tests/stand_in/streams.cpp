// Streams, their events, and the graphs that are captured from them.

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "tests/stand_in/state.hpp"

namespace stand_in {
namespace {

/// As a driver does, it makes the host wait when this much is queued.
constexpr std::size_t most_queued = 1024;

using UserObject = std::shared_ptr<void>;

/// Whether the work before it is done. Its stream may outlive its handle.
using Event = std::shared_ptr<bool>;

struct Graph {
  std::vector<Work> nodes;
  std::vector<UserObject> objects;
};

struct Stream {
  int device;
  bool blocking;  ///< the legacy stream waits for it
  std::vector<Work> queue = {};
  std::unique_ptr<Graph> capture = {};
  bool broken = false;
};

std::list<Stream>& streams() {
  static auto& all = *new std::list<Stream>;
  return all;
}

bool is_legacy(void* handle) { return reinterpret_cast<std::uintptr_t>(handle) <= 1; }

/// Null if it is dead, or belongs to another context.
Stream* stream_of(void* handle) {
  if (reinterpret_cast<std::uintptr_t>(handle) <= 2) {
    static auto& built_in = *new std::map<std::pair<int, std::thread::id>, Stream*>;
    Stream*& stream = built_in[{
        Call::device(), is_legacy(handle) ? std::thread::id() : std::this_thread::get_id()}];
    if (stream == nullptr) stream = &streams().emplace_back(Stream{Call::device(), true});
    return stream;
  }
  for (Stream& stream : streams()) {
    if (&stream == handle && stream.device == Call::device()) return &stream;
  }
  return nullptr;
}

/// Unlike a device's, an error here does not last.
Status drain(Stream& stream) {
  Status status = success;
  for (const Work& work : std::exchange(stream.queue, {})) {
    if (status == success) status = work();
  }
  conceal_device_memory();
  return status;
}

Status drain_all(bool blocking_only) {
  for (Stream& stream : streams()) {
    if (stream.device != Call::device() || stream.queue.empty() ||
        (blocking_only && !stream.blocking)) {
      continue;
    }
    if (const Status status = drain(stream)) return status;
  }
  return success;
}

}  // namespace

Status enqueue(void* handle, Work work) {
  Stream* stream = stream_of(handle);
  if (stream == nullptr) return error_invalid_handle;
  if (stream->broken) return error_capture_invalidated;
  (stream->capture ? stream->capture->nodes : stream->queue).push_back(std::move(work));
  return stream->queue.size() >= most_queued ? drain(*stream) : success;
}

Status finish(void* handle) {
  Stream* stream = stream_of(handle);
  if (stream == nullptr) return error_invalid_handle;
  if (stream->capture) {
    stream->broken = true;
    return error_capture_unsupported;
  }
  return is_legacy(handle) ? drain_all(true) : drain(*stream);
}

Status finish_device() { return drain_all(false); }

bool break_captures() {
  bool any = false;
  for (Stream& stream : streams()) {
    if (stream.capture) any = stream.broken = true;
  }
  return any;
}

#pragma GCC visibility push(default)
extern "C" {

Status cuStreamCreate(void** handle, unsigned flags) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  *handle = &streams().emplace_back(Stream{Call::device(), flags == 0});
  return success;
}

Status cuStreamDestroy_v2(void* handle) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  const Status status = finish(handle);
  streams().remove_if([&](const Stream& stream) { return &stream == handle; });
  return status;
}

Status cuStreamSynchronize(void* handle) {
  const Call call(__func__);
  if (const Status status = call.outside_capture()) return status;
  return finish(handle);
}

Status cuStreamBeginCapture_v2(void* handle, int /*mode*/) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  Stream* stream = stream_of(handle);
  if (stream == nullptr) return error_invalid_handle;
  if (is_legacy(handle) || stream->capture) return error_capture_unsupported;
  stream->capture = std::make_unique<Graph>();
  return success;
}

Status cuStreamEndCapture(void* handle, void** graph) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  Stream* stream = stream_of(handle);
  if (stream == nullptr || !stream->capture) return error_invalid_handle;
  if (stream->broken) stream->capture.reset();
  *graph = stream->capture.release();
  return std::exchange(stream->broken, false) ? error_capture_invalidated : success;
}

Status cuStreamGetCaptureInfo_v2(void* handle, int* capturing, std::uint64_t* /*id*/, void** graph,
                                 const void** /*dependencies*/, std::size_t* /*count*/) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  const Stream* stream = stream_of(handle);
  if (stream == nullptr) return error_invalid_handle;
  *capturing = stream->broken ? 2 : static_cast<int>(stream->capture != nullptr);
  if (graph != nullptr) *graph = stream->capture.get();
  return success;
}

Status cuEventCreate(void** event, unsigned /*flags*/) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  *event = new Event(std::make_shared<bool>(true));
  return success;
}

Status cuEventRecord(void* event, void* handle) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  const Event passed = *static_cast<Event*>(event) = std::make_shared<bool>(false);
  return enqueue(handle, [passed] {
    *passed = true;
    return success;
  });
}

Status cuEventQuery(void* event) {
  const Call call(__func__);
  if (const Status status = call.outside_capture()) return status;
  return **static_cast<Event*>(event) ? success : error_not_ready;
}

Status cuEventDestroy_v2(void* event) {
  const Call call(__func__);
  delete static_cast<Event*>(event);
  return success;
}

Status cuUserObjectCreate(void** object, void* payload, void (*destroy)(void*), unsigned references,
                          unsigned flags) {
  if (references != 1 || flags != 1) return error_invalid_value;
  *object = new UserObject(payload, destroy);
  return Call(__func__).started();
}

Status cuGraphRetainUserObject(void* graph, void* object, unsigned count, unsigned moves) {
  const Call call(__func__);
  if (graph == nullptr || count != 1 || moves != 1) return error_invalid_value;
  const std::unique_ptr<UserObject> moved(static_cast<UserObject*>(object));
  static_cast<Graph*>(graph)->objects.push_back(*moved);
  return success;
}

Status cuGraphInstantiateWithFlags(void** instance, void* graph, unsigned long long /*flags*/) {
  const Call call(__func__);
  *instance = new Graph(*static_cast<Graph*>(graph));
  return call.in_context();
}

Status cuGraphLaunch(void* instance, void* handle) {
  const Call call(__func__);
  if (const Status status = call.in_context()) return status;
  return enqueue(handle, [graph = *static_cast<Graph*>(instance)] {
    for (const Work& node : graph.nodes) {
      if (const Status status = node()) return status;
    }
    return success;
  });
}

Status cuGraphDestroy(void* graph) {
  const Call call(__func__);
  delete static_cast<Graph*>(graph);
  return success;
}

Status cuGraphExecDestroy(void* instance) { return cuGraphDestroy(instance); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace stand_in
