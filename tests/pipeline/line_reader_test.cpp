#include "pipeline/formats/io/line_reader.hpp"

#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <array>

#include "pipeline/formats/io/gzip.hpp"
#include "support/refusal.hpp"

namespace gwatt::app {
namespace {

// A reader on a pipe, which gets from each read exactly what has been sent since the last.
// A reader that waits for more than has been sent hangs its test.
class PipedLines {
 public:
  PipedLines() : PipedLines(open_pipe()) {}

  void send(std::string_view bytes) const {
    ASSERT_EQ(write(writer_.get(), bytes.data(), bytes.size()), std::ssize(bytes));
  }
  void close() { writer_ = {}; }
  std::string next() { return std::string(reader.next().value_or("(the end)")); }

  LineReader reader;

 private:
  explicit PipedLines(std::array<int, 2> ends)
      : reader("/proc/self/fd/" + std::to_string(ends[0])), writer_(ends[1]) {
    ::close(ends[0]);
  }

  static std::array<int, 2> open_pipe() {
    std::array ends{-1, -1};
    EXPECT_EQ(pipe(ends.data()), 0);
    return ends;
  }

  os::Descriptor writer_;
};

std::string utf16_bytes(std::u16string_view units, bool is_big_endian = false) {
  std::string bytes;
  for (const char16_t unit : units) {
    const auto high = static_cast<char>(unit >> 8U), low = static_cast<char>(unit & 0xFFU);
    bytes += is_big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

TEST(LineReader, Utf16MayBeSplitBetweenReadsAtAnyByte) {
  for (const bool is_big_endian : {false, true}) {
    const std::string second = utf16_bytes(u"é😀訓\n", is_big_endian);
    for (std::size_t split = 0; split < second.size(); ++split) {
      PipedLines lines;
      lines.send(utf16_bytes(u"\uFEFFone\n", is_big_endian) + second.substr(0, split));
      EXPECT_EQ(lines.next(), "one");
      lines.send(second.substr(split));
      EXPECT_EQ(lines.next(), "é😀訓") << split;
    }
  }
}

TEST(LineReader, APipesLastLineDoesNotWaitForTheNextByte) {
  for (const std::string& bytes : {utf16_bytes(u"\uFEFFone\r\n"), utf16_bytes(u"one\r"),
                                   std::string("one\r"), gzipped("one\n")}) {
    PipedLines lines;
    lines.send(bytes);
    EXPECT_EQ(lines.next(), "one");
    lines.close();
    EXPECT_EQ(lines.next(), "(the end)");
  }
}

TEST(LineReader, AHalfOfASurrogatePairBecomesAReplacementCharacter) {
  for (const char16_t half : {u'\xD83D', u'\xDE00'}) {
    PipedLines lines;
    lines.send(utf16_bytes(std::u16string(u"\uFEFFa") + half + u"\nb" + half + u"\n"));
    lines.close();
    EXPECT_EQ(lines.next(), "a\uFFFD");
    EXPECT_EQ(lines.next(), "b\uFFFD");
  }
}

TEST(LineReader, ALineFeedThatComesAfterItsCarriageReturnMakesNoEmptyLine) {
  PipedLines lines;
  lines.send("one\r");
  EXPECT_EQ(lines.next(), "one");
  lines.send("\n\n\xEF\xBB\xBFthree");
  lines.close();
  EXPECT_EQ(lines.next(), "");
  EXPECT_TRUE(lines.reader.line_was_ended());
  EXPECT_EQ(lines.next(), "three");
  EXPECT_FALSE(lines.reader.line_was_ended());
  EXPECT_EQ(lines.reader.line_number(), 3U);
}

TEST(LineReader, ReadsJoinedGzipMembersAndTellsIfTheLastIsCut) {
  const std::string members = gzipped("one\nt") + gzipped("wo\n");
  for (const std::size_t missing : {0U, 4U}) {
    PipedLines lines;
    lines.send(members.substr(0, members.size() - missing));
    lines.close();
    for (const char* line : {"one", "two", "(the end)"}) EXPECT_EQ(lines.next(), line);
    EXPECT_EQ(lines.reader.compression_was_cut(), missing > 0);
  }
}

TEST(LineReader, RefusesWhatIsNotText) {
  using namespace std::string_literals;
  for (const auto& one :
       {std::pair("PK\x03\x04"s, "zip archive"), {"\177ELF\2\1\1\0"s, "not text"}}) {
    PipedLines lines;
    lines.send(one.first);
    EXPECT_TRUE(is_refused([&] { lines.next(); }, Failure::failed, one.second));
  }
}

// zlib itself unpacks the bytes, which must be exactly one member with a right checksum.
std::string only_member_of(std::string packed) {
  std::string text(1U << 20U, '\0');
  z_stream stream{};
  EXPECT_EQ(inflateInit2(&stream, 15 + 16), Z_OK);
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = static_cast<uInt>(text.size());
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  EXPECT_EQ(stream.avail_in, 0U);
  text.resize(stream.total_out);
  inflateEnd(&stream);
  return text;
}

TEST(GzipStart, EachEndingCompletesOneMemberOfItsOwn) {
  std::string series;
  for (int i = 0; i < 5000; ++i) series += "gwatt_samples_total " + std::to_string(i * i) + "\n";
  for (const std::string& text : {std::string(), std::string("a"), series}) {
    const GzipStart start(text);
    for (const std::string& ending : {std::string("age 1\n"), std::string(), series})
      EXPECT_TRUE(only_member_of(*start.bytes() + start.ending_with(ending)) == text + ending);
  }
  EXPECT_LT(GzipStart(series).bytes()->size(), series.size() / 3);
}

}  // namespace
}  // namespace gwatt::app
