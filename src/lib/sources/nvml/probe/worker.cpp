#include "lib/sources/nvml/probe/worker.hpp"

#include <algorithm>

#include "lib/sources/nvml/probe/caller_channel.hpp"
#include "lib/sources/nvml/probe/health_readers.hpp"
#include "lib/sources/nvml/probe/mig.hpp"
#include "lib/sources/nvml/probe/processes.hpp"

namespace gwatt::nvml {
namespace {

// A value that is not renewed within its maximum age is reported as stalled.
constexpr os::Duration max_age = 1s;
constexpr os::Duration max_slow_age = 5s;
constexpr os::Duration min_rate_window = 101ms;

// Reading PCIe traffic takes 42 ms per GPU. With this period and up to ten GPUs, a driver that
// serves one call at a time is free half of the time.
constexpr os::Duration slow_period_per_gpu = 90ms;
constexpr os::Duration max_slow_period = 900ms;

constexpr std::size_t identity_reader = 0;
// These readers take the numbers that the field readers do not use.
constexpr std::size_t process_reader = max_readers - 1;
constexpr std::size_t mig_reader = max_readers - 2;
constexpr std::size_t xid_reader = max_readers - 3;
constexpr std::size_t attach_reader = max_readers - 4;

}  // namespace

GpuWorker::GpuWorker(const NvmlLibrary& library, unsigned index, std::string uuid,
                     unsigned gpu_count)
    : index_(index),
      uuid_(std::move(uuid)),
      gpu_count_(gpu_count),
      device_(library),
      readings_(packet(ProbeMessageType::readings)) {}

bool GpuWorker::run_quick_calls(const ProbeRequest& request) {
  request_ = request;
  device_.lost = device_.needs_reset = device_.refuses_all = false;
  readings_sent_at_ = os::Clock::now();
  if (!attach()) {
    send_answer(true);
    return false;
  }
  if (!last_read_.at(identity_reader)) {
    run_reader(identity_reader);
    // The identity is sent at once, since the next call may hang and a stalled GPU should have a
    // name.
    send_readings();
  }
  run_xid_reader();  // Xids are read even from a lost GPU, since the last one says why it was lost.
  run_quick_readers();
  run_list_readers();
  if (device_.lost || device_.refuses_all) renew_periodic_readings();
  const bool has_slow_call = next_slow_reader().has_value();
  send_answer(!has_slow_call);
  return has_slow_call;
}

bool GpuWorker::run_slow_call() {
  if (const std::optional<std::size_t> reader = next_slow_reader()) run_reader(*reader);
  const bool has_another = next_slow_reader().has_value();
  has_another ? send_heartbeat() : send_answer(true);
  return has_another;
}

bool GpuWorker::attach() {
  if (device_.handle != nullptr) return true;
  const NvmlLibrary& nvml = device_.nvml;
  Handle handle = nullptr;
  Status status = Status::operating_system;
  if (!is_skipped(attach_reader)) {
    const ScopedCrashContext running(index_, attach_reader);
    status = uuid_.empty() ? nvml.nvmlDeviceGetHandleByIndex_v2(index_, &handle)
                           : nvml.find_by_uuid(uuid_, &handle);
  }
  send(packet(ProbeMessageType::attached));
  if (status == Status::success) {
    device_.handle = handle;
    request_.asked_at = os::Clock::now();
    return true;
  }
  // A GPU that fell off the bus before NVML started gives "unknown error" here.
  device_.lost = reason_for(status) == Reason::lost || status == Status::unknown ||
                 status == Status::not_found || status == Status::invalid_argument;
  device_.check(status);
  if (device_.lost) return false;
  device_.refuses_all = true;
  const os::Instant expiry = os::Clock::now() + max_age;
  const Reason reason = is_skipped(attach_reader) ? Reason::error : reason_for(status);
  for (const GpuField field : all_fields<GpuField>()) add_reading(field, expiry, reason);
  send_list<Process>(ProbeMessageType::processes, process_reader,
                     [&] { return Listing<Process>{{}, reason}; });
  send_list<MigInstance>(ProbeMessageType::mig, mig_reader,
                         [&] { return Listing<MigInstance>{{}, reason}; });
  return false;
}

void GpuWorker::run_quick_readers() {
  // Utilisation is always read, since the state is known only from a call that reaches the GPU, and
  // this one is fast.
  FieldSet<GpuField> wanted = request_.gpu_fields;
  wanted.add(GpuField::gpu_util);
  for (std::size_t index = 0; index < gpu_readers().size() && !device_.lost; ++index) {
    const FieldReader& reader = gpu_readers()[index];
    const bool due = reader.frequency == ReadFrequency::every_sample ||
                     (reader.frequency == ReadFrequency::rate && rate_window_passed(index));
    if (!due || !reader.fields.overlaps(wanted)) continue;
    run_reader(index);
    send_heartbeat();
  }
}

void GpuWorker::run_reader(std::size_t index) {
  const FieldReader& reader = gpu_readers()[index];
  const bool skipped = is_skipped(index);
  const os::Instant begun = os::Clock::now();

  for (const GpuField field : all_fields<GpuField>()) {
    if (reader.fields.has(field)) values_[field] = skipped ? Reason::error : Reason::unsupported;
  }
  if (!skipped) {
    const ScopedCrashContext running(index_, index);
    reader.read(device_, values_);
  }
  const os::Instant now = os::Clock::now();
  // Slow readings are timed from the request, so that a long queue does not shift their schedule.
  last_read_.at(index) = reader.frequency == ReadFrequency::slow ? request_.asked_at : now;
  os::Instant expiry =
      begun +
      (reader.frequency == ReadFrequency::slow ? max_slow_age + 2 * reader.period : max_age);
  if (reader.frequency == ReadFrequency::once) expiry = os::Instant::max();

  for (const GpuField field : all_fields<GpuField>()) {
    if (!reader.fields.has(field)) continue;
    const Value& value = values_[field];
    add_reading(field, expiry, value);
    const bool failed = !value.present() && value.reason() != Reason::unsupported;
    if (failed && reader.frequency == ReadFrequency::once) last_read_.at(index).reset();
  }
}

void GpuWorker::run_list_readers() {
  if (request_.process_fields.has(ProcessField::pid) && !device_.lost) {
    send_list<Process>(ProbeMessageType::processes, process_reader,
                       [&] { return read_processes(device_, request_.process_fields); });
  }
  const bool has_rate = request_.mig_fields.has(MigField::sm_activity);
  if (request_.mig_fields.has(MigField::mig) && !device_.lost &&
      (!has_rate || rate_window_passed(mig_reader))) {
    send_list<MigInstance>(ProbeMessageType::mig, mig_reader,
                           [&] { return read_mig(device_, request_.mig_fields); });
    last_read_.at(mig_reader) = os::Clock::now();
  }
}

void GpuWorker::run_xid_reader() {
  if (!request_.gpu_fields.overlaps({GpuField::xid_count, GpuField::last_xid})) return;
  const ScopedCrashContext running(index_, xid_reader);
  const Listing<std::uint64_t> xids =
      is_skipped(xid_reader) ? Listing<std::uint64_t>{{}, Reason::error} : read_xids(device_);
  for (const std::uint64_t xid : xids.items)
    send(packet(ProbeMessageType::xid).put(os::unix_time()).put(xid));
  if (!xids.items.empty()) renew_periodic_readings();
  // A zero means that Xids are being received. The caller counts them, since it survives a crash.
  for (const GpuField field : {GpuField::xid_count, GpuField::last_xid}) {
    add_reading(field, os::Clock::now() + max_age, xids.missing ? *xids.missing : Value(0.0));
  }
}

void GpuWorker::renew_periodic_readings() {
  for (std::size_t index = 0; index < gpu_readers().size(); ++index) {
    if (gpu_readers()[index].period > 0s) last_read_.at(index).reset();
  }
}

std::optional<std::size_t> GpuWorker::next_slow_reader() const {
  if (device_.lost || device_.refuses_all) return std::nullopt;
  const auto watched = std::min<std::size_t>(request_.gpus.count(), gpu_count_);
  const os::Duration period =
      std::min(slow_period_per_gpu * static_cast<int>(watched), max_slow_period);
  std::optional<std::size_t> oldest;
  for (std::size_t index = 0; index < gpu_readers().size(); ++index) {
    const FieldReader& reader = gpu_readers()[index];
    const std::optional<os::Instant>& last = last_read_.at(index);
    if (reader.frequency != ReadFrequency::slow || !reader.fields.overlaps(request_.gpu_fields))
      continue;
    if (last && request_.asked_at - *last < std::max(period, reader.period)) continue;
    if (!oldest || last < last_read_.at(*oldest)) oldest = index;
  }
  return oldest;
}

bool GpuWorker::rate_window_passed(std::size_t reader) const {
  const std::optional<os::Instant>& last = last_read_.at(reader);
  return !last || os::Clock::now() - *last >= min_rate_window;
}

void GpuWorker::add_reading(GpuField field, os::Instant expiry, const Value& value) {
  readings_.put(field).put(expiry).put(value);
}

void GpuWorker::send_readings() {
  send(std::exchange(readings_, packet(ProbeMessageType::readings)));
  readings_sent_at_ = os::Clock::now();
}

// The heartbeat lets the caller distinguish a slow driver from a hung one.
void GpuWorker::send_heartbeat() {
  if (os::Clock::now() - readings_sent_at_ > 20ms) send_readings();
}

void GpuWorker::send_answer(bool complete) {
  const PacketWriter readings = std::exchange(readings_, packet(ProbeMessageType::readings));
  PacketWriter answer = packet(ProbeMessageType::answered);
  answer.put(request_.serial)
      .put(complete)
      .put(device_.lost)
      .put(device_.needs_reset)
      .put(device_.refuses_all);
  send(answer.put_tail(readings, readings_.bytes().size()));
  readings_sent_at_ = os::Clock::now();
}

template <class Item, class Read>
void GpuWorker::send_list(ProbeMessageType type, std::size_t reader, const Read& read) {
  Listing<Item> listing{{}, Reason::error};
  if (!is_skipped(reader)) {
    const ScopedCrashContext running(index_, reader);
    listing = read();
  }
  const os::Instant expiry = os::Clock::now() + max_age;
  constexpr std::size_t items_per_packet = max_packet_size / 2048;
  std::size_t sent = 0;
  do {
    const std::size_t end = std::min(sent + items_per_packet, listing.items.size());
    PacketWriter part = packet(type);
    part.put(expiry).put(end == listing.items.size());
    part.put(listing.missing ? *listing.missing : Value(0.0));
    for (; sent < end; ++sent) part.put(listing.items[sent]);
    send(part);
  } while (sent < listing.items.size());
}

}  // namespace gwatt::nvml
