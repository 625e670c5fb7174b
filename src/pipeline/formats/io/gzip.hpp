// Compresses and decompresses gzip data with zlib.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

#include "pipeline/formats/io/unpacker.hpp"

namespace gwatt::app {

/// Returns one whole gzip member. Members that follow each other are a gzip file too.
std::string gzipped(std::string_view bytes);

/// The start of a gzip member, compressed once, to which each response adds its own short ending. A
/// second member would not do, since many HTTP clients read only one.
class GzipStart {
 public:
  explicit GzipStart(std::string_view text);

  [[nodiscard]] const std::shared_ptr<const std::string>& bytes() const { return bytes_; }

  /// Returns the rest of the member, which appends `text` to the text that it began with.
  [[nodiscard]] std::string ending_with(std::string_view text) const;

 private:
  std::shared_ptr<z_stream_s> stream_;
  std::shared_ptr<const std::string> bytes_;
};

class Gunzip final : public Unpacker {
 public:
  Gunzip();
  ~Gunzip() override;

  static constexpr std::string_view magic = "\x1f\x8b";

  void feed(std::string bytes) override;
  bool unpack(std::string& out) override;
  [[nodiscard]] std::string tool() const override { return "gzip"; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string input_;
};

}  // namespace gwatt::app
