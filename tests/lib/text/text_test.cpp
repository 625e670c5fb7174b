#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "lib/text/command_name.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt {
namespace {

TEST(Text, SpellsOutControlsAndCountsColumns) {
  EXPECT_EQ(text::printable("a\x1b[2J\n\xc2\x9b\xff"), "a\\x1b[2J\\n\\x9b\uFFFD");
  EXPECT_EQ(text::width("訓練e\u0301"), 5U);
  EXPECT_EQ(text::prefix_of_width("訓練", 3), "訓");
}

TEST(Text, GivesPciAddressesInTheKernelsForm) {
  EXPECT_EQ(text::canonical_pci_address("0000000F:3B:00.0"), "000f:3b:00.0");
  EXPECT_EQ(text::canonical_pci_address("3b:00.1"), "0000:3b:00.1");
  EXPECT_EQ(text::canonical_pci_address("GPU-3b"), std::nullopt);
}

TEST(Text, EveryCharacterSurvivesEncoding) {
  for (char32_t character = 0; character <= 0x10FFFF; character += 7) {
    if (character >= 0xD800 && character <= 0xDFFF) continue;
    std::string bytes;
    text::append_utf8(bytes, character);
    std::string_view rest = bytes;
    ASSERT_EQ(text::take_character(rest), character);
    ASSERT_TRUE(rest.empty());
  }
}

TEST(Text, NumbersReadBackExactly) {
  EXPECT_TRUE(rc::check([](double number) {
    RC_ASSERT(std::strtod(text::format_number(number).c_str(), nullptr) == number);
  }));
}

TEST(Quantities, RoundingCarriesIntoTheNextUnit) {
  EXPECT_EQ(text::with_si_prefix(999.7, "J"), "1.00 kJ");
  EXPECT_EQ(text::with_si_prefix(0.01234, "J"), "12.3 mJ");
  EXPECT_EQ(text::with_si_prefix(4, "J", 123'456), "0.004 kJ");
  EXPECT_EQ(text::duration(119.7), "2 min 00 s");
  EXPECT_EQ(text::duration(3599.8), "1 h 00 min");
  EXPECT_EQ(text::percent(0.999), ">99%");
  EXPECT_EQ(text::percent(0.001), "<1%");
}

TEST(CommandName, TheScriptSurvivesItsFolders) {
  EXPECT_EQ(text::short_command("/opt/env/bin/python3 -u /a/b/train.py --out /c/d.py"),
            "python3 -u train.py --out /c/d.py");
  EXPECT_EQ(text::short_command("step 3/100 loss 0.2"), "step 3/100 loss 0.2");
}

}  // namespace
}  // namespace gwatt
