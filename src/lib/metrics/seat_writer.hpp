#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>

#include "lib/metrics/format.hpp"
#include "lib/os/mapping.hpp"

namespace gwatt::metrics {

/// Makes sure of the memory behind a file's first bytes, so that a full file system is an Error now
/// rather than SIGBUS later.
void reserve(const os::Descriptor& file, std::size_t size);

/// An open file in a program that may close descriptors it does not know, and reuse their numbers.
class KeptFile {
 public:
  explicit KeptFile(const os::Descriptor& file);
  KeptFile(const KeptFile&) = delete;
  KeptFile& operator=(const KeptFile&) = delete;
  ~KeptFile();

  /// Opens it again by its path if need be. Throws Error if that fails.
  const os::Descriptor& descriptor(const std::string& path);

  [[nodiscard]] bool is_deleted(const std::string& path) const;

 private:
  [[nodiscard]] bool is(const os::Descriptor& file) const;
  void keep(const os::Descriptor& file);

  struct stat identity_{};
  os::Descriptor descriptor_;
};

/// Appends records to a worker's own file. Every function throws Error when there is no room.
class SeatWriter {
 public:
  /// The file is new and empty.
  SeatWriter(const os::Descriptor& file, std::string path, const SeatHeader& header);

  void renamed_to(std::string path) { path_ = std::move(path); }

  [[nodiscard]] bool is_deleted() const { return file_->is_deleted(path_); }

  /// Returns the number by which series refer to it.
  std::uint32_t add_metric(const Definition& definition);

  // These return the record's words, which never move.

  Word* add_series(SeriesHead head, std::string_view values, std::span<const Word> words);
  Word* add_page(Slot page);

 private:
  Word* append(RecordType type, std::string_view payload, std::span<const Word> words);
  void grow(std::size_t needed);
  void resize(const os::Descriptor& file, std::size_t size, std::size_t allowed);

  os::Mapping mapping_;
  std::string path_;
  std::unique_ptr<KeptFile> file_;
  std::size_t size_ = 0;
  std::size_t used_ = sizeof(SeatHeader);
  std::uint32_t metric_count_ = 0;
};

}  // namespace gwatt::metrics
