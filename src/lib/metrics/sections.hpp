// Writes and reads a job's file `sections`, which records when named windows begin and end. The
// file exists only under `gwatt run`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/metrics/job_directory.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::metrics {

/// The record's size divides the page size, so that not even a full file system stores part of one.
struct SectionRecord {
  std::uint64_t checksum = 0;  ///< The checksum covers all members below it.
  std::int64_t nanoseconds = 0;
  ProcessId process;
  std::uint32_t begins = 0;
  std::uint32_t name_size = 0;
  std::array<char, 208> name{};

  [[nodiscard]] std::string_view name_text() const { return {name.data(), name_size}; }
  [[nodiscard]] os::Instant time() const { return os::Instant(os::Duration(nanoseconds)); }
};
static_assert(sizeof(SectionRecord) == 256);

/// Records that a section begins or ends now. Returns false if nobody is reading, or if a section
/// begins while the reader is too far behind.
bool write_section_edge(const std::string& job_path, const ProcessId& process,
                        std::string_view name, bool begins);

class SectionReader {
 public:
  /// The reader stays empty if the job belongs to another user.
  explicit SectionReader(const JobDirectory& job);

  /// Returns the records since the last call, and frees their space in the file.
  std::vector<SectionRecord> take();

  /// Returns whether writers have had to leave sections out.
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

 private:
  os::Descriptor file_;
  std::size_t offset_ = 0;
  bool has_overflowed_ = false;
};

}  // namespace gwatt::metrics
