#pragma once

#include <string>
#include <vector>

#include "lib/sources/nvml/probe/readers.hpp"
#include "lib/sources/nvml/probe/scheduler.hpp"

namespace gwatt::nvml {

/// Serves one GPU on a thread of its own, so that a hung call stops that GPU alone, and no second
/// call ever piles up behind it.
class Worker {
 public:
  /// Finds the GPU by `uuid` if that is not empty, else by `index`.
  Worker(const Library& library, Scheduler& scheduler, unsigned index, std::string uuid,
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
  void send_sign_of_life();
  void send_answer(bool complete);
  [[nodiscard]] PacketWriter packet(Topic topic) const { return PacketWriter(topic).put(index_); }

  template <class Item, class Read>
  void send_list(Topic topic, std::size_t reader, const Read& read);

  Scheduler* scheduler_;
  unsigned index_;
  std::string uuid_;
  unsigned gpu_count_;
  Device device_;
  Request request_;
  std::array<std::optional<os::Instant>, most_readers> last_read_;
  PacketWriter readings_;
  os::Instant readings_sent_at_;
};

}  // namespace gwatt::nvml
