#include "pipeline/formats/io/line_reader.hpp"

#include <fcntl.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/zstd.hpp"

namespace gwatt::app {
namespace {

constexpr auto pause_of_a_pipe = std::chrono::milliseconds(150);
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// Moves the whole characters to `text`. RapidJSON's own streams read one character ahead, which
// would keep a pipe's last line waiting.
template <class Utf16>
void transcode(std::string& bytes, std::string& text) {
  struct CodeUnits {
    using Ch = typename Utf16::Ch;
    rapidjson::MemoryStream stream;
    Ch Take() { return Utf16::Take(stream); }
  };
  std::size_t used = 0;
  for (unsigned character = 0; used + 2 <= bytes.size();) {
    CodeUnits units{{&bytes[used], (bytes.size() - used) / 2 * 2}};
    const bool is_valid = Utf16::Decode(units, &character);
    if (!is_valid && used + 4 > bytes.size()) break;  // A surrogate's other half is yet to come.
    text::append_utf8(text, is_valid ? character : text::replacement_character);
    used += is_valid ? units.stream.Tell() : 2;
  }
  bytes.erase(0, used);
}

// A log may have runs of NUL bytes, but no other such bytes beside them.
bool is_binary(std::string_view bytes) {
  bytes = bytes.substr(0, 64);
  return bytes.find('\0') != std::string_view::npos && std::ranges::any_of(bytes, [](char byte) {
           return (byte > 0 && byte < '\a') || (byte > '\r' && byte < '\x1b') || byte == '\x7f';
         });
}

os::Descriptor open_input(const std::string& path) {
  os::Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                  : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (file) return file;
  const int cause = errno;
  throw Error(cause == EACCES ? Failure::no_permission : Failure::failed,
              "cannot open " + path + ": " + os::describe_errno(cause) + ". Check the path");
}

}  // namespace

LineReader::LineReader(const std::string& path, std::uint64_t offset)
    : name_(path == "-" ? "standard input" : path), file_(open_input(path)) {
  if (offset == 0) return;
  lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET);
  name_ += ", after its first " + std::to_string(offset) + " bytes";
}

std::optional<std::string_view> LineReader::next() {
  if (std::exchange(repeat_, false)) return line_;
  std::size_t length = 0;
  while (true) {
    if (position_ < text_.size() && std::exchange(after_carriage_return_, false) &&
        text_[position_] == '\n') {
      ++position_;
    }
    const std::string_view rest = std::string_view(text_).substr(position_);
    const std::size_t newline = std::min(rest.find('\n', length), rest.size());
    length = std::min(rest.substr(0, newline).find('\r', length), newline);
    ended_ = length < rest.size();
    if (length > max_line_bytes) {
      throw error_at(line_number_ + 1,
                     "the line is longer than the limit of 16 MiB. Is this a recording or a log?");
    }
    if (ended_ || !fill()) break;
  }
  if (!ended_ && length == 0) return std::nullopt;
  line_ = std::string_view(text_).substr(position_, length);
  position_ += length;
  if (ended_) after_carriage_return_ = text_[position_++] == '\r';
  ++line_number_;
  // Any line may have a byte order mark, since joined files bring one each.
  if (line_.starts_with(byte_order_mark)) line_.remove_prefix(byte_order_mark.size());
  return line_;
}

std::string_view LineReader::look_ahead(std::size_t bytes) {
  peek();
  const os::Instant deadline = os::Clock::now() + pause_of_a_pipe;
  const auto has_more = [&] {
    return (unpacker_ && !unpacker_->wants_input()) || os::wait_readable(file_.get(), deadline);
  };
  while (text_.size() < bytes && !at_end_ && !is_damaged_ && has_more()) fill();
  return std::string_view(text_).substr(0, bytes);
}

void LineReader::unread_line() {
  position_ = static_cast<std::size_t>(line_.data() - text_.data());
  after_carriage_return_ = false;
}

std::string_view LineReader::peek() {
  while (position_ == text_.size() && fill()) continue;
  return std::string_view(text_).substr(position_);
}

std::optional<double> LineReader::share_read() const {
  struct stat status{};
  const off_t offset = lseek(file_.get(), 0, SEEK_CUR);
  if (offset < 0 || fstat(file_.get(), &status) != 0 || status.st_size == 0) return std::nullopt;
  return static_cast<double>(offset) / static_cast<double>(status.st_size);
}

bool LineReader::paused() const {
  const std::size_t unread = text_.size() - position_;
  if (repeat_ || at_end_ || is_damaged_ || unread > (after_carriage_return_ ? 1 : 0)) return false;
  if (unpacker_ && !unpacker_->wants_input()) return false;
  return !os::wait_readable(file_.get(), os::Clock::now() + pause_of_a_pipe);
}

std::string LineReader::locate(std::size_t line, const std::string& message) const {
  return name_ + ": line " + std::to_string(std::max<std::size_t>(line, 1)) + ": " + message;
}

Error LineReader::error(const std::string& message) const {
  const std::string hint =
      unpacker_ ? ". `" + unpacker_->tool() + " -t` tells whether the file is damaged" : "";
  return error_at(line_number_, message + hint);
}

std::string LineReader::read_block() {
  std::string block(65536, '\0');
  ssize_t count = 0;
  while ((count = read(file_.get(), block.data(), block.size())) < 0) {
    if (errno == EAGAIN) {
      os::wait_readable(file_.get(), os::Clock::now() + std::chrono::hours(1));
    } else if (errno != EINTR) {
      throw Error(Failure::failed, "cannot read " + name_ + ": " + os::describe_errno(errno) +
                                       ". Name a recording or a log");
    }
  }
  at_end_ = count == 0;
  block.resize(static_cast<std::size_t>(count));
  return block;
}

void LineReader::read_more() {
  if (!unpacker_) {
    undecoded_ += read_block();
    if (decode_ != nullptr) return;
    if (undecoded_.starts_with(Gunzip::magic)) unpacker_ = std::make_unique<Gunzip>();
    if (undecoded_.starts_with(Unzstd::magic)) unpacker_ = std::make_unique<Unzstd>();
    if (!unpacker_) return;
    unpacker_->feed(std::exchange(undecoded_, {}));
  }
  if (unpacker_->wants_input()) unpacker_->feed(read_block());
  is_damaged_ = !at_end_ && !unpacker_->unpack(undecoded_);
  if (is_damaged_) undecoded_.clear();
}

bool LineReader::fill() {
  if (is_damaged_) {
    throw error_at(line_number_ + 1, std::string("the compressed data is damaged from here on. `") +
                                         (unpacker_->tool() == "gzip" ? "zcat" : "zstdcat") +
                                         " FILE > COPY` saves what comes before");
  }
  if (at_end_) return false;
  text_.erase(0, std::exchange(position_, 0));
  read_more();
  const bool is_start = decode_ == nullptr;
  if (is_start && (undecoded_.size() >= 4 || at_end_)) decide_encoding();
  if (decode_ != nullptr) decode_(undecoded_, text_);
  if (is_start && text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
  return true;
}

void LineReader::decide_encoding() {
  const std::string_view start = std::string_view(undecoded_).substr(0, 4);
  if (start == "PK\x03\x04") {
    throw error("the file is a workbook or a zip archive. Save the sheet as CSV, or unpack it");
  }
  rapidjson::MemoryStream first_bytes(start.data(), start.size());
  const rapidjson::UTFType type =
      rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>(first_bytes).GetType();
  if (type > rapidjson::kUTF16BE || (type == rapidjson::kUTF8 && is_binary(undecoded_))) {
    throw error(
        "the file is not text. Give a recording or a log, as UTF-8 or UTF-16, plain or gzipped or "
        "in zstd");
  }
  decode_ = [](std::string& bytes, std::string& text) { text += std::exchange(bytes, {}); };
  if (type == rapidjson::kUTF16LE) decode_ = transcode<rapidjson::UTF16LE<>>;
  if (type == rapidjson::kUTF16BE) decode_ = transcode<rapidjson::UTF16BE<>>;
}

}  // namespace gwatt::app
