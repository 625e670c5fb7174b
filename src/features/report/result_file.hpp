// The file of --summary or --html, which is checked before a run and written after it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "features/report/summary.hpp"

namespace gwatt::app {

/// A ResultFile is written whole. Its functions throw Error.
class ResultFile {
 public:
  enum class Format : std::uint8_t { json, page };

  /// Checks that the file can be written, and changes nothing. Without `force`, only an earlier
  /// result of the same format is replaced. `-` is standard output.
  ResultFile(std::string path, Format format, bool force);

  /// Returns whether the file is a pipe or the like, whose writer waits for a reader.
  [[nodiscard]] bool may_block() const { return may_block_; }

  /// A pipe whose reader has gone is not a failure.
  void write(const std::string& content) const;
  void write(const Summary& summary) const;

 private:
  [[nodiscard]] bool may_replace() const;

  std::string path_;
  Format format_;
  std::string_view option_ = format_ == Format::json ? "--summary" : "--html";
  bool force_;
  bool may_block_ = true;
};

}  // namespace gwatt::app
