#include "answers.hpp"

#include <span>

#include "lib/os/clock.hpp"

namespace gwatt::nvml {

struct OpaqueEventSet {};

struct OpaqueGpmSample {
  Handle device = nullptr;
  unsigned instance = no_u32;
};

}  // namespace gwatt::nvml

namespace gwatt::replay {
namespace {

Status answer_text(const Answer& recorded, char* buffer, unsigned size) {
  if (recorded.status != Status::success) return recorded.status;
  return copy_text(recorded.outputs.empty() ? "" : recorded.outputs[0], buffer, size);
}

// Each entry is an output of its own, so the early 535 driver's longer entries are cut to size.
template <class Entry>
Status answer_list(const Answer& recorded, unsigned* count, Entry* entries) {
  if (recorded.status != Status::success) return recorded.status;
  const unsigned capacity = *count;
  *count = static_cast<unsigned>(recorded.outputs.size());
  if (capacity < *count) return Status::insufficient_size;
  for (unsigned index = 0; index < *count; ++index) copy_output(recorded, index, entries + index);
  return Status::success;
}

template <class Object>
Status create(const char* function, Object** object) {
  const Status status = look_up(function).status;
  if (status == Status::success) *object = new Object;
  return status;
}

}  // namespace

Status copy_text(const std::string& text, char* buffer, unsigned size) {
  if (text.size() >= size) return Status::insufficient_size;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return Status::success;
}

Status answer(const char* function, char* buffer, unsigned size) {
  return answer_text(look_up(function), buffer, size);
}

Status answer(const char* function, Handle device, char* buffer, unsigned size) {
  return answer_text(look_up(function, device), buffer, size);
}

Status answer(const char* function, Handle device, unsigned* count, nvml::ProcessV1* entries) {
  return answer_list(look_up(function, device), count, entries);
}

Status answer(const char* function, Handle device, unsigned* count, nvml::ProcessV2* entries) {
  return answer_list(look_up(function, device), count, entries);
}

// Callers drop old samples, so the times move until the newest is now.
Status answer(const char* function, Handle device, nvml::ProcessSample* samples, unsigned* count,
              std::uint64_t /*since_us*/) {
  const Status status = answer_list(look_up(function, device), count, samples);
  if (status != Status::success || *count == 0) return status;
  const std::span all(samples, *count);
  const std::uint64_t newest = std::ranges::max(all, {}, &nvml::ProcessSample::unix_us).unix_us;
  const auto now = static_cast<std::uint64_t>(os::unix_time() * 1e6);
  for (nvml::ProcessSample& sample : all) sample.unix_us += now - newest;
  return status;
}

// As in NVML, the call succeeds if it does for any field.
Status answer(const char* function, Handle device, int count, nvml::FieldValue* fields) {
  Status status = Status::invalid_argument;
  for (nvml::FieldValue& field : std::span(fields, static_cast<std::size_t>(std::max(count, 0)))) {
    const Answer recorded = look_up(function, device, field.id, field.scope);
    field.status = recorded.status;
    copy_output(recorded, 0, &field);
    if (status != Status::success) status = recorded.status;
  }
  return status;
}

Status answer(const char* function, nvml::GpmMetrics* query) {
  if (query->later == nullptr || query->count > query->metrics.size())
    return Status::invalid_argument;
  Status status = Status::invalid_argument;
  for (nvml::GpmMetric& metric : std::span(query->metrics.data(), query->count)) {
    const Answer recorded =
        look_up(function, query->later->device, query->later->instance, metric.id);
    metric.status = recorded.status;
    copy_output(recorded, 0, &metric);
    metric.names = {};
    if (status != Status::success) status = recorded.status;
  }
  return status;
}

Status answer(const char* function, nvml::EventSet* set) { return create(function, set); }

Status answer(const char* function, nvml::EventSet set) {
  delete set;
  return look_up(function).status;
}

Status answer(const char* function, Handle device, std::uint64_t types, nvml::EventSet /*set*/) {
  return look_up(function, device, types).status;
}

// A dump is one moment, so it has no events.
Status answer(const char* function, nvml::EventSet /*set*/, nvml::EventData* /*event*/,
              unsigned /*wait_ms*/) {
  const Status status = look_up(function).status;
  return status == Status::success ? Status::timeout : status;
}

Status answer(const char* function, nvml::GpmSample* sample) { return create(function, sample); }

Status answer(const char* function, nvml::GpmSample sample) {
  delete sample;
  return look_up(function).status;
}

Status answer(const char* function, Handle device, nvml::GpmSample sample) {
  *sample = {device, nvml::no_u32};
  return look_up(function, device).status;
}

Status answer(const char* function, Handle device, unsigned instance, nvml::GpmSample sample) {
  *sample = {device, instance};
  return look_up(function, device, instance).status;
}

}  // namespace gwatt::replay
