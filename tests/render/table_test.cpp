#include "render/table.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace gwatt::app {
namespace {

std::string drawn(const Table& table, const ColumnLayout& layout) {
  return render(table.lines(layout), {.columns = 1000});
}

Table jobs_table() {
  return {
      {{"PID", Align::right, 0, 0, 7}, {"USER", Align::left, 2}, {"COMMAND", Align::left, 1, 0, 8}},
      {{Line("7"), Line("ada"), Line("python train.py")},
       {Line("4242"), Line("訓練"), Line("sh")}}};
}

TEST(ColumnLayout, GivesAColumnAllThatItAsksForOrNothing) {
  ColumnLayout layout(3, 10);
  EXPECT_TRUE(layout.reserve(2, 4));
  EXPECT_FALSE(layout.reserve(1, 6));
  EXPECT_TRUE(layout.reserve(0, 5));
  EXPECT_FALSE(layout.has(1));
  EXPECT_EQ(layout.start_of(2), 6U);
  EXPECT_EQ(layout.width(), 10U);
  EXPECT_TRUE(layout.reserve(0, 3));
  EXPECT_EQ(layout[0], 5U);
}

TEST(ColumnLayout, StretchesOnlyAShownColumnAndOnlyByWhatIsLeft) {
  ColumnLayout layout(2, 10);
  layout.reserve(0, 4);
  layout.grow(1, 3);
  EXPECT_FALSE(layout.has(1));
  layout.grow(0, 6);
  EXPECT_EQ(layout[0], 6U);
  layout.grow(0, 99);
  EXPECT_EQ(layout[0], 10U);
}

TEST(ColumnLayout, LoosensOnlyIfThatLeavesTheSpareRoom) {
  ColumnLayout layout(2, 20);
  layout.reserve(0, 4);
  layout.reserve(1, 4);
  layout.widen_gaps(11);
  EXPECT_EQ(layout.start_of(1), 5U);
  layout.widen_gaps(9);
  EXPECT_EQ(layout.start_of(1), 6U);
}

TEST(Table, AlignsCellsByTheirWidthOnTheScreen) {
  EXPECT_EQ(drawn(jobs_table(), jobs_table().whole()),
            " PID  USER  COMMAND\n"
            "   7  ada   python train.py\n"
            "4242  訓練  sh\n");
}

TEST(Table, TheLastCellOfAShortRowRunsOnAndWidensNothing) {
  Table table = jobs_table();
  table.rows = {{Line("1"), Line("cannot be read")}, {Line("2"), Line("bo"), Line("sh")}};
  EXPECT_EQ(drawn(table, table.whole()),
            "PID  USER  COMMAND\n"
            "  1  cannot be read\n"
            "  2  bo    sh\n");
}

TEST(Table, CutsAColumnToItsUsualWidthAndThenLeavesOutTheHighestRank) {
  EXPECT_EQ(drawn(jobs_table(), jobs_table().fit(18)),
            " PID USER COMMAND\n"
            "   7 ada  python …\n"
            "4242 訓練 sh\n");
  EXPECT_EQ(drawn(jobs_table(), jobs_table().fit(17)),
            " PID COMMAND\n"
            "   7 python trai…\n"
            "4242 sh\n");
}

TEST(Table, ShowsAnExtraColumnOnlyIfTheOthersAreWhole) {
  Table table = jobs_table();
  table.columns[1].rank = TableColumn::extra;
  EXPECT_FALSE(table.fit(4 + 1 + 4 + 1 + 15 - 1).has(1));
  EXPECT_TRUE(table.fit(4 + 1 + 4 + 1 + 15).has(1));
}

TEST(Table, FittingLeavesOutAnEmptyColumnAndKeepsALeastWidth) {
  const Table table{{{"A", Align::right, 0, 5}, {"B", Align::left, 0, 5}}, {{Line("1"), Line()}}};
  EXPECT_EQ(drawn(table, table.fit(80)), "    A\n    1\n");
}

TEST(Table, AFittedTableIsNeverWiderThanItsRoom) {
  EXPECT_TRUE(rc::check([] {
    const auto below = [](std::size_t end) { return *rc::gen::inRange<std::size_t>(0, end); };
    Table table{{}, {{}}};
    for (std::size_t count = below(8); count > 0; --count) {
      table.columns.push_back({std::string(below(6), 'H'), Align::right,
                               static_cast<int>(below(12)), below(6), below(12)});
      table.rows[0].emplace_back(std::string(below(30), 'x'));
    }
    const std::size_t room = below(80);
    for (const Line& line : table.lines(table.fit(room))) RC_ASSERT(line.width() <= room);
  }));
}

}  // namespace
}  // namespace gwatt::app
