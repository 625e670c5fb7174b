#include "formats/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <new>

namespace gwatt {
namespace {

constexpr int window_with_gzip_header = 15 + 16;
constexpr uInt piece_size = 65536;

std::string deflated(std::string_view bytes, int level, int flush) {
  constexpr std::size_t room_for_a_flush = 16;
  z_stream stream{};
  int status =
      deflateInit2(&stream, level, Z_DEFLATED, window_with_gzip_header, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()) + room_for_a_flush, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (status == Z_OK) status = deflate(&stream, flush);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != (flush == Z_FINISH ? Z_STREAM_END : Z_OK)) throw std::bad_alloc();
  packed.shrink_to_fit();
  return packed;
}

// zlib answers a null pointer with 0, whatever came before.
uLong checksum_after(uLong before, std::string_view text) {
  return text.empty() ? before
                      : crc32_z(before, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

void append_little_endian(std::string& out, std::size_t number, unsigned bytes) {
  for (unsigned i = 0; i < bytes; ++i) out += static_cast<char>((number >> (8 * i)) & 0xFFU);
}

}  // namespace

std::string gzipped(std::string_view bytes) {
  return deflated(bytes, Z_DEFAULT_COMPRESSION, Z_FINISH);
}

GzipStart::GzipStart(std::string_view text)
    : bytes_(std::make_shared<const std::string>(deflated(text, 3, Z_SYNC_FLUSH))),
      checksum_(checksum_after(0, text)),
      size_(text.size()) {}

// A last, stored block (RFC 1951, 3.2.4), and the trailer (RFC 1952, 2.3).
std::string GzipStart::ending_with(std::string_view text) const {
  std::string ending = "\x01";
  append_little_endian(ending, text.size(), 2);
  append_little_endian(ending, ~text.size(), 2);
  ending += text;
  append_little_endian(ending, checksum_after(checksum_, text), 4);
  append_little_endian(ending, size_ + text.size(), 4);
  return ending;
}

Gunzip::Gunzip() : stream_(std::make_unique<z_stream>()) {
  if (inflateInit2(stream_.get(), window_with_gzip_header) != Z_OK) throw std::bad_alloc();
}

Gunzip::~Gunzip() { inflateEnd(stream_.get()); }

void Gunzip::give(std::string bytes) {
  input_ = std::move(bytes);
  stream_->next_in = reinterpret_cast<const Bytef*>(input_.data());
  stream_->avail_in = static_cast<uInt>(input_.size());
  wants_input_ = input_.empty();
}

bool Gunzip::unpack(std::string& out) {
  z_stream& stream = *stream_;
  // A file system may pad a file with zeros after a power cut.
  while (between_members_ && stream.avail_in > 0 && *stream.next_in == 0) {
    ++stream.next_in;
    --stream.avail_in;
  }
  if (between_members_ && stream.avail_in == 0) return wants_input_ = true;
  const std::size_t start = out.size();
  out.resize(start + piece_size);
  stream.next_out = reinterpret_cast<Bytef*>(out.data() + start);
  stream.avail_out = piece_size;
  const int status = inflate(&stream, Z_NO_FLUSH);
  out.resize(out.size() - stream.avail_out);
  between_members_ = status == Z_STREAM_END;
  wants_input_ = stream.avail_in == 0 && (between_members_ || stream.avail_out > 0);
  if (between_members_) inflateReset(&stream);
  return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR;
}

}  // namespace gwatt
