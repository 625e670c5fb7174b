// Finds a time in a recording by bisection.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gwatt::app {

/// A recording that is plain, or has many gzip members or zstd frames. No function throws Error:
/// what cannot be read here is left to the reader of the whole file, which says why.
class SeekableRecording {
 public:
  /// What the snapshots in a part of the file have in common.
  struct Stretch {
    double first = 0, last = 0;  ///< These are Unix times.
    std::size_t count = 0;
    std::string hostname;
    bool has_verdicts = false;  ///< The first snapshot has the field `health`.
  };

  /// Returns nothing for a file that is small, is no recording, or begins with a run.
  static std::optional<SeekableRecording> open(const std::string& path);

  [[nodiscard]] const Stretch& head() const { return head_; }

  /// Reads the times of up to `max_count` snapshots from `offset` on. Returns nothing unless they
  /// all rise, are of one host, and have no event of a run between them.
  [[nodiscard]] std::optional<Stretch> scan(std::uint64_t offset,
                                            std::size_t max_count = SIZE_MAX) const;

  /// Returns whether the times rise, and the host is the same, at 64 places before `offset`, and
  /// from there to `part`.
  [[nodiscard]] bool leads_up_to(std::uint64_t offset, const Stretch& part) const;

  /// Returns an offset from which reading gives some 30 ticks before `time`, or else 0. Where the
  /// file's times do not all rise, this is one of several such places.
  [[nodiscard]] std::uint64_t offset_before(double time) const;

 private:
  SeekableRecording() = default;

  /// Returns the first offset from `from` and before `to` at which reading can begin.
  [[nodiscard]] std::optional<std::uint64_t> next_start(std::uint64_t from, std::uint64_t to) const;

  std::string path_;
  std::uint64_t size_ = 0;
  std::string marker_;  ///< Reading can begin at a member's marker, or after a line's.
  Stretch head_;
};

}  // namespace gwatt::app
