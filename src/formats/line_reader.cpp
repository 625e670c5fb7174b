#include "formats/line_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

os::Descriptor open_input(const std::string& path) {
  os::Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                  : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (file) return file;
  const int cause = errno;
  throw Error(cause == EACCES ? Failure::no_permission : Failure::failed,
              "cannot open " + path + ": " + os::describe_errno(cause) + ". Check the path");
}

}  // namespace

LineReader::LineReader(const std::string& path)
    : name_(path == "-" ? "standard input" : path), file_(open_input(path)) {}

std::optional<std::string_view> LineReader::next() {
  if (std::exchange(repeat_, false)) return line_;
  std::size_t length = 0;
  while (true) {
    if (position_ < text_.size() && std::exchange(after_carriage_return_, false) &&
        text_[position_] == '\n') {
      ++position_;
    }
    const std::string_view rest = std::string_view(text_).substr(position_);
    const std::size_t feed = std::min(rest.find('\n', length), rest.size());
    length = std::min(rest.substr(0, feed).find('\r', length), feed);
    ended_ = length < rest.size();
    if (length > longest_line) {
      throw Error(Failure::failed, locate(line_number_ + 1,
                                          "the line is longer than the limit of 16 MiB. Is this "
                                          "a recording or a log?"));
    }
    if (ended_ || !fill()) break;
  }
  if (!ended_ && length == 0) return std::nullopt;
  line_ = std::string_view(text_).substr(position_, length);
  position_ += length;
  if (ended_) after_carriage_return_ = text_[position_++] == '\r';
  ++line_number_;
  // Not on the first line alone: files that were joined have one each.
  if (line_.starts_with(byte_order_mark)) line_.remove_prefix(byte_order_mark.size());
  return line_;
}

std::optional<double> LineReader::share_read() const {
  struct stat status{};
  const off_t offset = lseek(file_.get(), 0, SEEK_CUR);
  if (offset < 0 || fstat(file_.get(), &status) != 0 || status.st_size == 0) return std::nullopt;
  return static_cast<double>(offset) / static_cast<double>(status.st_size);
}

bool LineReader::paused() const {
  const std::size_t unread = text_.size() - position_;
  if (repeat_ || at_end_ || unread > (after_carriage_return_ ? 1 : 0)) return false;
  if (gunzip_ && !gunzip_->wants_input()) return false;
  return !os::wait_readable(file_.get(), os::Clock::now() + std::chrono::milliseconds(150));
}

std::string LineReader::locate(std::size_t line, const std::string& message) const {
  return name_ + ": line " + std::to_string(std::max<std::size_t>(line, 1)) + ": " + message;
}

Error LineReader::error(const std::string& message) const {
  const std::string doubt = gunzip_ ? ". `gzip -t` tells whether the file is damaged" : "";
  return {Failure::failed, locate(line_number_, message + doubt)};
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
  if (!gunzip_) {
    undecoded_ += read_block();
    if (encoding_ != Encoding::undecided || !Gunzip::is_start(undecoded_)) return;
    gunzip_.emplace().give(std::exchange(undecoded_, {}));
  }
  Gunzip& gunzip = *gunzip_;
  if (gunzip.wants_input()) gunzip.give(read_block());
  if (!at_end_ && !gunzip.unpack(undecoded_)) {
    throw Error(Failure::failed, locate(line_number_ + 1,
                                        "the compressed data is damaged from here on. "
                                        "`zcat FILE > COPY` saves what comes before"));
  }
}

bool LineReader::fill() {
  if (at_end_) return false;
  text_.erase(0, std::exchange(position_, 0));
  read_more();
  if (encoding_ == Encoding::undecided && (undecoded_.size() >= 4 || at_end_)) decide_encoding();
  if (encoding_ == Encoding::utf8) {
    text_ += std::exchange(undecoded_, {});
  } else if (encoding_ != Encoding::undecided) {
    decode_utf16();
  }
  return true;
}

void LineReader::decide_encoding() {
  const std::string_view start = std::string_view(undecoded_).substr(0, 4);
  if (start == "PK\x03\x04") {
    throw error("the file is a workbook or a zip archive. Save the sheet as CSV, or unpack it");
  }
  const auto zeros_from = [&](std::size_t first) {
    return start.size() == 4 && start[first] == 0 && start[first + 2] == 0 && start[1 - first] != 0;
  };
  encoding_ = Encoding::utf8;
  if (start.starts_with("\xFF\xFE") || zeros_from(1)) encoding_ = Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF") || zeros_from(0)) encoding_ = Encoding::utf16_big;
  if (encoding_ == Encoding::utf8 && undecoded_.find('\0') < 64) {
    throw error(
        "the file is not text. Give a recording or a log, as UTF-8 or UTF-16, plain or gzipped");
  }
}

void LineReader::decode_utf16() {
  const std::size_t high = encoding_ == Encoding::utf16_big ? 0 : 1;
  const auto unit_at = [&](std::size_t at) -> char32_t {
    return static_cast<unsigned char>(undecoded_[at + high]) * 256U +
           static_cast<unsigned char>(undecoded_[at + 1 - high]);
  };
  std::size_t at = 0;
  for (; at + 2 <= undecoded_.size(); at += 2) {
    char32_t character = unit_at(at);
    if (character >> 10U == 0x36) {  // The first half of a surrogate pair.
      if (at + 4 > undecoded_.size()) break;
      if (const char32_t second = unit_at(at + 2); second >> 10U == 0x37) {
        character = 0x10000 + ((character & 0x3FFU) << 10U) + (second & 0x3FFU);
        at += 2;
      }
    }
    text::append_utf8(text_, character >> 11U == 0x1B ? text::replacement_character : character);
  }
  undecoded_.erase(0, at);
}

}  // namespace gwatt
