// A job's file `sections`: when its named windows begin and end. It exists only for `gwatt run`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/metrics/job_directory.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::metrics {

/// Its size divides a page's, so that not even a full file system takes a part of one.
struct SectionRecord {
  std::uint64_t checksum = 0;  ///< Of all that is below.
  std::int64_t nanoseconds = 0;
  ProcessId process;
  std::uint32_t begins = 0;
  std::uint32_t name_size = 0;
  std::array<char, 208> name{};

  [[nodiscard]] std::string_view name_text() const { return {name.data(), name_size}; }
  [[nodiscard]] os::Instant time() const { return os::Instant(os::Duration(nanoseconds)); }
};
static_assert(sizeof(SectionRecord) == 256);

/// Appends an edge, dated now. False if nobody is reading, or if the reader is too far behind for
/// another beginning.
bool write_section_edge(const std::string& job_path, const ProcessId& process,
                        std::string_view name, bool begins);

class SectionReader {
 public:
  /// Reads nothing if the job is another user's.
  explicit SectionReader(const JobDirectory& job);

  /// The edges since the last call. It gives their memory back.
  std::vector<SectionRecord> take();

  /// Whether writers have had to leave windows out.
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

 private:
  os::Descriptor file_;
  std::size_t offset_ = 0;
  bool has_overflowed_ = false;
};

}  // namespace gwatt::metrics
