#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "features/report/summary.hpp"

namespace gwatt::app {

/// A summary's JSON or page, which is written whole at the end. Its functions throw Error.
class ResultFile {
 public:
  enum class Format : std::uint8_t { json, page };

  /// Makes sure now that it can be written, and changes nothing. Without `force`, the only file
  /// that it will replace is an earlier result of its format. `-` is standard output.
  ResultFile(std::string path, Format format, bool force);

  /// Whether it is a pipe or the like, which waits for its reader.
  [[nodiscard]] bool may_block() const { return may_block_; }

  /// A reader that has gone is no failure.
  void write(const std::string& content) const;
  void write(const Summary& summary) const;

 private:
  [[nodiscard]] bool may_replace() const;
  [[nodiscard]] std::string_view option() const;

  std::string path_;
  Format format_;
  bool force_;
  bool may_block_ = true;
};

}  // namespace gwatt::app
