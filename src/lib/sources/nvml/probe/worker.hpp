// The probe's work on one GPU: it runs the readers and sends their results.
#pragma once

#include <string>

#include "lib/sources/nvml/probe/readers.hpp"
#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// For one thread at a time.
class GpuWorker {
 public:
  /// Finds the GPU by `uuid` if that is not empty, else by `index`.
  GpuWorker(const NvmlLibrary& library, unsigned index, std::string uuid, unsigned gpu_count);

  // Each of these two returns whether a slow call is left to make.
  bool run_quick_calls(const ProbeRequest& request);
  bool run_slow_call();

 private:
  bool attach();
  [[nodiscard]] bool is_skipped(std::size_t reader) const {
    return request_.skipped_readers.at(index_).test(reader);
  }
  void run_quick_readers();
  void run_reader(std::size_t index);
  void run_list_readers();
  void run_xid_reader();
  void renew_periodic_readings();
  [[nodiscard]] std::optional<std::size_t> next_slow_reader() const;
  [[nodiscard]] bool rate_window_passed(std::size_t reader) const;

  void add_reading(GpuField field, os::Instant expiry, const Value& value);
  void send_readings();
  void send_heartbeat();
  void send_answer(bool complete);
  [[nodiscard]] PacketWriter packet(ProbeMessageType type) const {
    return PacketWriter(type).put(index_);
  }

  template <class Item, class Read>
  void send_list(ProbeMessageType type, std::size_t reader, const Read& read);

  unsigned index_;
  std::string uuid_;
  unsigned gpu_count_;
  ProbeDevice device_;
  ProbeRequest request_;
  std::array<std::optional<os::Instant>, max_readers> last_read_;
  Record<GpuField> values_;  ///< A reader fills this in. Making a new one costs as much as a call.
  PacketWriter readings_;
  os::Instant readings_sent_at_;
};

}  // namespace gwatt::nvml
