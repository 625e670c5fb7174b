// Writes one worker's file, through a memory mapping that readers can follow as it grows.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>
#include <vector>

#include "lib/metrics/format.hpp"
#include "lib/metrics/metric_table.hpp"
#include "lib/os/file_mapping.hpp"

namespace gwatt::metrics {

/// Allocates the first `size` bytes of a file, so that a full file system throws Error now rather
/// than raising SIGBUS later.
void reserve(const os::Descriptor& file, std::size_t size);

/// An open file that can be opened again, since the program may close descriptors that it does not
/// know and reuse their numbers.
class ReopenableFile : NonCopyable {
 public:
  explicit ReopenableFile(const os::Descriptor& file);
  ~ReopenableFile();

  /// Returns the descriptor, reopening `path` if needed. Throws Error if that fails.
  const os::Descriptor& descriptor(const std::string& path);

  [[nodiscard]] bool is_deleted(const std::string& path) const;

 private:
  [[nodiscard]] bool is_same_file(const os::Descriptor& file) const;
  void keep(const os::Descriptor& file);

  struct stat identity_{};
  os::Descriptor descriptor_;
};

/// Appends records to a worker's own file. Every function throws Error when there is no space.
class WorkerFileWriter {
 public:
  /// REQUIRES: `file` is new and empty.
  WorkerFileWriter(const os::Descriptor& file, std::string path, const WorkerFileHeader& header);

  void renamed_to(std::string path) { path_ = std::move(path); }

  [[nodiscard]] bool is_deleted() const { return file_->is_deleted(path_); }

  /// Returns the number by which series refer to the metric.
  std::uint32_t add_metric(const MetricDefinition& definition);

  // These return the record's words, which never move.

  Word64* add_series(SeriesRecordHeader head, std::string_view values,
                     std::span<const Word64> words);
  Word64* add_page(SlotIndex page);

 private:
  Word64* append(RecordType type, std::string_view payload, std::span<const Word64> words);
  void grow(std::size_t needed);
  void resize(const os::Descriptor& file, std::size_t size, std::size_t allowed);

  os::FileMapping mapping_;
  std::string path_;
  std::unique_ptr<ReopenableFile> file_;
  std::size_t size_ = 0;
  std::size_t used_ = sizeof(WorkerFileHeader);
  std::uint32_t metric_count_ = 0;
};

/// Writes a dead worker's counters and samplers into its successor's file. Labels that differ by
/// worker, such as a PID, would make that file grow without end, so series past a limit are added
/// to their metric's overflow series. The oldest series are kept.
void inherit_totals(const std::vector<MetricTable>& tables, WorkerFileWriter& writer);

}  // namespace gwatt::metrics
