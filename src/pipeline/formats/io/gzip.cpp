#include "pipeline/formats/io/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <new>

namespace gwatt::app {
namespace {

constexpr int window_with_gzip_header = 15 + 16;
constexpr uInt piece_size = 65536;

std::shared_ptr<z_stream> new_deflater() {
  return {new z_stream{}, [](z_stream* stream) {
            deflateEnd(stream);
            delete stream;
          }};
}

// zlib fails only for lack of memory here.
void expect(int status, int wanted = Z_OK) {
  if (status != wanted) throw std::bad_alloc();
}

std::string deflated(z_stream& stream, std::string_view bytes, int flush) {
  constexpr std::size_t room_for_a_flush = 16;
  std::string packed(deflateBound(&stream, bytes.size()) + room_for_a_flush, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  expect(deflate(&stream, flush), flush == Z_FINISH ? Z_STREAM_END : Z_OK);
  packed.resize(packed.size() - stream.avail_out);
  packed.shrink_to_fit();
  return packed;
}

}  // namespace

std::string gzipped(std::string_view bytes) {
  const std::shared_ptr<z_stream> stream = new_deflater();
  expect(deflateInit2(stream.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_with_gzip_header, 8,
                      Z_DEFAULT_STRATEGY));
  return deflated(*stream, bytes, Z_FINISH);
}

// Each ending copies zlib's state, which a small window and memory level keep small.
GzipStart::GzipStart(std::string_view text) : stream_(new_deflater()) {
  expect(deflateInit2(stream_.get(), 3, Z_DEFLATED, window_with_gzip_header - 3, 5,
                      Z_DEFAULT_STRATEGY));
  bytes_ = std::make_shared<const std::string>(deflated(*stream_, text, Z_SYNC_FLUSH));
}

std::string GzipStart::ending_with(std::string_view text) const {
  const std::shared_ptr<z_stream> copy = new_deflater();
  expect(deflateCopy(copy.get(), stream_.get()));
  return deflated(*copy, text, Z_FINISH);
}

Gunzip::Gunzip() : stream_(std::make_unique<z_stream>()) {
  if (inflateInit2(stream_.get(), window_with_gzip_header) != Z_OK) throw std::bad_alloc();
}

Gunzip::~Gunzip() { inflateEnd(stream_.get()); }

void Gunzip::feed(std::string bytes) {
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

}  // namespace gwatt::app
