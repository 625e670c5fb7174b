// The probe's thread for one GPU, which runs the readers and sends their results.
#pragma once

#include <string>
#include <vector>

#include "lib/sources/nvml/probe/readers.hpp"
#include "lib/sources/nvml/probe/scheduler.hpp"

namespace gwatt::nvml {

/// Each GPU has its own thread, so that a hung call stops only that GPU, and no second call piles
/// up behind it.
class GpuWorker {
 public:
  /// Finds the GPU by `uuid` if that is not empty, else by `index`.
  GpuWorker(const NvmlLibrary& library, CallScheduler& scheduler, unsigned index, std::string uuid,
            unsigned gpu_count);

  [[noreturn]] void run();

 private:
  void serve();
  bool attach();
  [[nodiscard]] bool is_skipped(std::size_t reader) const {
    return request_.skipped_readers.at(index_).test(reader);
  }
  void run_quick_readers();
  void run_reader(std::size_t index);
  void run_list_readers();
  void run_xid_reader();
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

  CallScheduler* scheduler_;
  unsigned index_;
  std::string uuid_;
  unsigned gpu_count_;
  ProbeDevice device_;
  ProbeRequest request_;
  std::array<std::optional<os::Instant>, max_readers> last_read_;
  PacketWriter readings_;
  os::Instant readings_sent_at_;
};

}  // namespace gwatt::nvml
