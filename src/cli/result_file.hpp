#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/summary.hpp"

namespace gwatt::cli {

/// A summary's JSON or page, which is written whole at the end. Its functions throw Error.
class ResultFile {
 public:
  enum class Format : std::uint8_t { json, page };

  /// Makes sure now that it can be written, and changes nothing. Without `force`, the only file
  /// that it will replace is an earlier result of its format. `-` is standard output.
  ResultFile(std::string path, Format format, bool force);

  void write(const analysis::Summary& summary) const;

 private:
  [[nodiscard]] std::string_view option() const;

  std::string path_;
  Format format_;
};

}  // namespace gwatt::cli
