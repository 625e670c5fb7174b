#include "features/top/terminal/frame_encoder.hpp"

#include <gtest/gtest.h>

namespace gwatt::app {
namespace {

// The expected bytes are ECMA-48's: H moves to a row and column, C moves right, and K erases.
FrameEncoder ascii_encoder() { return {{"<plain>", "<faint>", "<strong>"}, false}; }

TEST(FrameEncoder, WritesOnlyTheCellsThatHaveChanged) {
  FrameEncoder encoder = ascii_encoder();
  EXPECT_EQ(encoder.changes_to({Line("a  b"), Line("12345")}),
            "\x1b[1;1Ha\x1b[2Cb\x1b[2;1H12345\x1b[H");
  EXPECT_EQ(encoder.changes_to({Line("a  b"), Line("12345")}), "");
  EXPECT_EQ(encoder.changes_to({Line("a  b"), Line("1x34y")}), "\x1b[2;2Hx\x1b[2Cy\x1b[H");
  EXPECT_EQ(encoder.changes_to({Line("a"), Line("1x34y")}), "\x1b[1;2H\x1b[K\x1b[H");
}

TEST(FrameEncoder, ANewToneIsAChangeAndAFrameEndsInThePlainTone) {
  FrameEncoder encoder = ascii_encoder();
  encoder.changes_to({Line("ab")});
  EXPECT_EQ(encoder.changes_to({Line("a").add("b", Tone::strong)}),
            "\x1b[1;2H<strong>b<plain>\x1b[H");
}

TEST(FrameEncoder, AfterAClearedScreenAllIsWrittenAgain) {
  FrameEncoder encoder = ascii_encoder();
  encoder.changes_to({Line("ab")});
  encoder.forget_screen();
  EXPECT_EQ(encoder.changes_to({Line("ab")}), "\x1b[1;1Hab\x1b[H");
}

TEST(FrameEncoder, WithoutUnicodeAWideCharacterKeepsItsTwoColumns) {
  EXPECT_EQ(ascii_encoder().changes_to({Line("訓x")}), "\x1b[1;1H??x\x1b[H");
}

}  // namespace
}  // namespace gwatt::app
