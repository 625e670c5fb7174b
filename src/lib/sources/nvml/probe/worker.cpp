#include "lib/sources/nvml/probe/worker.hpp"

#include <algorithm>

#include "lib/sources/nvml/probe/mig.hpp"
#include "lib/sources/nvml/probe/processes.hpp"
#include "lib/sources/nvml/probe/uplink.hpp"

namespace gwatt::nvml {
namespace {

using namespace std::chrono_literals;

// Past its greatest age, a value that could not be renewed is reported as stalled.
constexpr os::Duration greatest_age = 1s;
constexpr os::Duration greatest_slow_age = 5s;
constexpr os::Duration shortest_rate_window = 101ms;

// PCIe traffic takes 42 ms a GPU. At this pace a driver that serves one call at a time stays free
// half of the time, up to ten GPUs.
constexpr os::Duration slow_period_per_gpu = 90ms;
constexpr os::Duration longest_slow_period = 900ms;

constexpr std::size_t identity_reader = 0;
// The numbers after those of the field readers.
constexpr std::size_t process_reader = most_readers - 1;
constexpr std::size_t mig_reader = most_readers - 2;
constexpr std::size_t xid_reader = most_readers - 3;
constexpr std::size_t attach_reader = most_readers - 4;

}  // namespace

Worker::Worker(const Library& library, Scheduler& scheduler, unsigned index, std::string uuid,
               unsigned gpu_count)
    : scheduler_(&scheduler),
      index_(index),
      uuid_(std::move(uuid)),
      gpu_count_(gpu_count),
      device_(library),
      readings_(packet(Topic::readings)) {}

void Worker::run() {
  while (true) {
    request_ = scheduler_->next_request(index_);
    serve();
  }
}

void Worker::serve() {
  device_.lost = false;
  readings_sent_at_ = os::Clock::now();
  if (!attach()) {
    send_answer(true);
    return;
  }
  if (!last_read_.at(identity_reader)) {
    run_reader(identity_reader);
    send_readings();  // At once: the next call may hang, and a stalled GPU should have a name.
  }
  run_xid_reader();  // Even if it is lost: the last thing that it tells is why.
  run_quick_readers();
  run_list_readers();
  std::optional<std::size_t> slow = next_slow_reader();
  send_answer(!slow);
  while (slow && scheduler_->await_slow_turn(index_)) {
    run_reader(*slow);
    slow = next_slow_reader();
    if (slow) {
      send_sign_of_life();
    } else {
      send_answer(true);
    }
  }
}

bool Worker::attach() {
  if (device_.handle != nullptr) return true;
  const Library& nvml = device_.nvml;
  Handle handle = nullptr;
  Status status = Status::operating_system;
  if (!is_skipped(attach_reader)) {
    const RunningReader running(index_, attach_reader);
    status = uuid_.empty() ? nvml.nvmlDeviceGetHandleByIndex_v2(index_, &handle)
                           : nvml.find_by_uuid(uuid_, &handle);
  }
  send(packet(Topic::attached));
  if (status == Status::success) {
    device_.handle = handle;
    request_.asked_at = os::Clock::now();
    return true;
  }
  // A GPU that fell off the bus before NVML started gives "unknown error" here.
  device_.lost = reason_for(status) == Reason::lost || status == Status::unknown ||
                 status == Status::not_found || status == Status::invalid_argument;
  if (device_.lost) return false;
  const os::Instant expiry = os::Clock::now() + greatest_age;
  const Reason reason = reason_for(status);
  for (const GpuField field : all_fields<GpuField>()) add_reading(field, expiry, reason);
  send_list<Process>(Topic::processes, process_reader,
                     [&] { return Listing<Process>{{}, reason}; });
  send_list<MigInstance>(Topic::mig, mig_reader, [&] { return Listing<MigInstance>{{}, reason}; });
  return false;
}

void Worker::run_quick_readers() {
  // The state is known only from a call that reaches the GPU, and this one takes no time.
  FieldSet<GpuField> wanted = request_.gpu_fields;
  wanted.add(GpuField::gpu_util);
  for (std::size_t index = 0; index < gpu_readers().size() && !device_.lost; ++index) {
    const Reader& reader = gpu_readers()[index];
    const bool due = reader.pace == Pace::every_sample ||
                     (reader.pace == Pace::rate && rate_window_passed(index));
    if (due && reader.fields.overlaps(wanted)) run_reader(index);
    send_sign_of_life();
  }
}

void Worker::run_reader(std::size_t index) {
  const Reader& reader = gpu_readers()[index];
  const bool skipped = is_skipped(index);
  const os::Instant begun = os::Clock::now();
  Record<GpuField> values;
  if (!skipped) {
    const RunningReader running(index_, index);
    reader.read(device_, values);
  }
  const os::Instant now = os::Clock::now();
  // Slow readings count from the request, so that a long queue does not shift their rhythm.
  last_read_.at(index) = reader.pace == Pace::slow ? request_.asked_at : now;
  os::Instant expiry = begun + (reader.pace == Pace::slow ? greatest_slow_age : greatest_age);
  if (reader.pace == Pace::once) expiry = os::Instant::max();

  for (const GpuField field : all_fields<GpuField>()) {
    if (!reader.fields.has(field)) continue;
    const Value value = skipped ? Reason::error : values[field];
    add_reading(field, expiry, value);
    const bool failed = !value.present() && value.reason() != Reason::unsupported;
    if (failed && reader.pace == Pace::once) last_read_.at(index).reset();
  }
}

void Worker::run_list_readers() {
  if (request_.process_fields.has(ProcessField::pid) && !device_.lost) {
    send_list<Process>(Topic::processes, process_reader,
                       [&] { return read_processes(device_, request_.process_fields); });
  }
  const bool has_rate = request_.mig_fields.has(MigField::sm_activity);
  if (request_.mig_fields.has(MigField::mig) && !device_.lost &&
      (!has_rate || rate_window_passed(mig_reader))) {
    send_list<MigInstance>(Topic::mig, mig_reader,
                           [&] { return read_mig(device_, request_.mig_fields); });
    last_read_.at(mig_reader) = os::Clock::now();
  }
}

void Worker::run_xid_reader() {
  if (!request_.gpu_fields.overlaps({GpuField::xid_count, GpuField::last_xid})) return;
  const RunningReader running(index_, xid_reader);
  const Listing<std::uint64_t> xids =
      is_skipped(xid_reader) ? Listing<std::uint64_t>{{}, Reason::error} : read_xids(device_);
  for (const std::uint64_t xid : xids.items) send(packet(Topic::xid).put(os::unix_time()).put(xid));
  // A zero says that Xids are being heard. The caller counts them, since it outlives a crash.
  for (const GpuField field : {GpuField::xid_count, GpuField::last_xid}) {
    add_reading(field, os::Clock::now() + greatest_age, xids.missing ? *xids.missing : Value(0.0));
  }
}

std::optional<std::size_t> Worker::next_slow_reader() const {
  if (device_.lost) return std::nullopt;
  const auto watched = std::min<std::size_t>(request_.gpus.count(), gpu_count_);
  const os::Duration period =
      std::min(slow_period_per_gpu * static_cast<int>(watched), longest_slow_period);
  std::optional<std::size_t> oldest;
  for (std::size_t index = 0; index < gpu_readers().size(); ++index) {
    const Reader& reader = gpu_readers()[index];
    const std::optional<os::Instant>& last = last_read_.at(index);
    if (reader.pace != Pace::slow || !reader.fields.overlaps(request_.gpu_fields)) continue;
    if (last && request_.asked_at - *last < period) continue;
    if (!oldest || last < last_read_.at(*oldest)) oldest = index;
  }
  return oldest;
}

bool Worker::rate_window_passed(std::size_t reader) const {
  const std::optional<os::Instant>& last = last_read_.at(reader);
  return !last || os::Clock::now() - *last >= shortest_rate_window;
}

void Worker::add_reading(GpuField field, os::Instant expiry, const Value& value) {
  readings_.put(field).put(expiry).put(value);
}

void Worker::send_readings() {
  send(std::exchange(readings_, packet(Topic::readings)));
  readings_sent_at_ = os::Clock::now();
}

// A slow driver is not a hung one, and the caller must be able to tell.
void Worker::send_sign_of_life() {
  if (os::Clock::now() - readings_sent_at_ > 20ms) send_readings();
}

void Worker::send_answer(bool complete) {
  const PacketWriter readings = std::exchange(readings_, packet(Topic::readings));
  PacketWriter answer = packet(Topic::answered);
  answer.put(request_.serial).put(complete).put(device_.lost);
  send(answer.put_rest(readings, readings_.bytes().size()));
  readings_sent_at_ = os::Clock::now();
}

template <class Item, class Read>
void Worker::send_list(Topic topic, std::size_t reader, const Read& read) {
  Listing<Item> listing{{}, Reason::error};
  if (!is_skipped(reader)) {
    const RunningReader running(index_, reader);
    listing = read();
  }
  const os::Instant expiry = os::Clock::now() + greatest_age;
  constexpr std::size_t items_a_packet = largest_packet / 2048;
  std::size_t sent = 0;
  do {
    const std::size_t end = std::min(sent + items_a_packet, listing.items.size());
    PacketWriter part = packet(topic);
    part.put(expiry).put(end == listing.items.size());
    part.put(listing.missing ? *listing.missing : Value(0.0));
    for (; sent < end; ++sent) part.put(listing.items[sent]);
    send(part);
  } while (sent < listing.items.size());
}

}  // namespace gwatt::nvml
