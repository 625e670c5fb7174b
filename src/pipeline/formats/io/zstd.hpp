// Compresses and decompresses zstd data.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "pipeline/formats/io/unpacker.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace gwatt::app {

/// Makes one frame after another, each with a checksum. Frames that follow each other are a zstd
/// file too.
class ZstdPacker {
 public:
  /// `thorough` is tuned for many ticks in one frame.
  enum class Effort : std::uint8_t { quick, thorough };

  explicit ZstdPacker(Effort effort = Effort::quick);

  void add(std::string_view bytes);

  /// Adds `bytes`, and returns the frame of all that was added since the last call.
  std::string finish(std::string_view bytes = {});

 private:
  void compress(std::string_view bytes, bool ends_frame);

  std::shared_ptr<ZSTD_CCtx_s> context_;
  std::string frame_;
};

class Unzstd final : public Unpacker {
 public:
  Unzstd();

  static constexpr std::string_view magic = "\x28\xb5\x2f\xfd";

  void feed(std::string bytes) override;
  bool unpack(std::string& out) override;
  [[nodiscard]] std::string tool() const override { return "zstd"; }

 private:
  std::shared_ptr<ZSTD_DCtx_s> context_;
  std::string input_;
  std::size_t used_ = 0;
};

}  // namespace gwatt::app
