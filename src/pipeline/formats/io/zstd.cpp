#include "pipeline/formats/io/zstd.hpp"

#include <zstd.h>

#include <new>
#include <utility>

namespace gwatt::app {
namespace {

// Compression fails only for lack of memory here.
std::size_t checked_zstd(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw std::bad_alloc();
  return result;
}

}  // namespace

ZstdPacker::ZstdPacker(Effort effort) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
  const auto set = [&](ZSTD_cParameter parameter, int value) {
    checked_zstd(ZSTD_CCtx_setParameter(context_.get(), parameter, value));
  };
  set(ZSTD_c_checksumFlag, 1);
  if (effort == Effort::quick) return;
  // The level's own tables would take tens of megabytes, and the best matches are in the last few
  // ticks.
  set(ZSTD_c_compressionLevel, 15);
  set(ZSTD_c_windowLog, 19);
  set(ZSTD_c_chainLog, 19);
  set(ZSTD_c_hashLog, 17);
}

void ZstdPacker::add(std::string_view bytes) { compress(bytes, /*ends_frame=*/false); }

std::string ZstdPacker::finish(std::string_view bytes) {
  compress(bytes, /*ends_frame=*/true);
  return std::exchange(frame_, {});
}

void ZstdPacker::compress(std::string_view bytes, bool ends_frame) {
  constexpr std::size_t room = 4096;
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  std::size_t unwritten = 0;
  do {
    const std::size_t start = frame_.size();
    frame_.resize(start + room);
    ZSTD_outBuffer output{frame_.data(), frame_.size(), start};
    unwritten = checked_zstd(ZSTD_compressStream2(context_.get(), &output, &input,
                                                  ends_frame ? ZSTD_e_end : ZSTD_e_continue));
    frame_.resize(output.pos);
  } while (ends_frame ? unwritten > 0 : input.pos < input.size);
}

Unzstd::Unzstd() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

void Unzstd::feed(std::string bytes) {
  input_ = std::move(bytes);
  used_ = 0;
  wants_input_ = input_.empty();
}

bool Unzstd::unpack(std::string& out) {
  constexpr std::size_t room = 65536;
  // A file system may pad a file with zeros after a power cut.
  while (between_members_ && used_ < input_.size() && input_[used_] == 0) ++used_;
  if (between_members_ && used_ == input_.size()) return wants_input_ = true;
  const std::size_t start = out.size();
  out.resize(start + room);
  ZSTD_inBuffer input{input_.data(), input_.size(), used_};
  ZSTD_outBuffer output{out.data(), out.size(), start};
  const std::size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
  out.resize(output.pos);
  used_ = input.pos;
  between_members_ = result == 0;
  wants_input_ = used_ == input_.size() && (between_members_ || output.pos < output.size);
  return ZSTD_isError(result) == 0;
}

}  // namespace gwatt::app
