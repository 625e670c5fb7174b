// The parts that the readers of logs share: the terminal's screen, the clock, and the count of
// GPUs.
#include <gtest/gtest.h>

#include <random>

#include "lib/model/power_limit.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/csv/missing_header.hpp"
#include "pipeline/formats/io/terminal_screen.hpp"
#include "pipeline/formats/rows/gpu_count.hpp"

namespace gwatt::app::logs {
namespace {

// Gives the text a byte at a time, as a slow pipe may.
std::string frames_of(std::string_view output) {
  TerminalScreen screen;
  std::string frames;
  for (const char& byte : output) {
    std::string_view piece(&byte, 1);
    if (screen.feed(piece)) frames += text::join(screen.frame(), "/") + ";";
  }
  return screen.end_frame() ? frames + text::join(screen.frame(), "/") : frames;
}

// The sequences are those of ECMA-48.
TEST(TerminalScreen, AFrameHasWhatEarlierOnesLeft) {
  EXPECT_EQ(frames_of("\x1b[H\x1b[2Jab\x1b[2;3H100W\x1b[1;2Hc\x1b[2d\x1b[3G 9"),
            "ab/  100W;ac/   90W");
  EXPECT_EQ(frames_of("abcdef\x1b[2G\x1b[2P\x1b[@\x1b[4G\x1b[K"), "a d");
  EXPECT_EQ(frames_of("-\x1b[3b\b+\x1b[1G\x1b[2X"), "  -+");
  EXPECT_EQ(frames_of("\x1b[1;2ra\nb\nc"), "b/c");
  EXPECT_EQ(frames_of("a\nb\x1b[H\x1b[Lc\x1b[?1049ld"), "a/b;c/a/b;");
}

TEST(TerminalScreen, HasBounds) {
  EXPECT_EQ(frames_of("\x1b[99999;99999Hx\x1b[99999b").size(), TerminalScreen::max_columns);
}

TEST(LogClock, TakesOnlyALineThatIsATime) {
  for (const char* line :
       {"epoch 1", "ETA 10:00:00", "12:53.4", "2026-03-17 10:00:00 INFO saved", "0.31"})
    EXPECT_FALSE(LogClock().read_line(line)) << line;
  LogClock clock;
  EXPECT_EQ(clock.read("11:30 PM").elapsed, 0);
  EXPECT_EQ(clock.read("12:30 AM").elapsed, 3600);
  EXPECT_EQ(clock.read("1773741600250").date, 1773741600.25);
  EXPECT_THROW(clock.read("46217.34"), BadCell);
}

std::string counted(const std::vector<double>& times,
                    const std::vector<std::string>& models = {"A"}) {
  std::deque<Row> rows;
  for (const double time : times) {
    Row& row = rows.emplace_back();
    if (time >= 0) row.time.date = 1773741600 + time;
    row.gpu[GpuField::name] = models[(rows.size() - 1) % models.size()];
  }
  const GpuCount found = count_gpus(rows);
  return std::to_string(found.count) +
         std::array{"", " assumed", " ambiguous"}.at(static_cast<std::size_t>(found.certainty));
}

TEST(GpuCount, IsTheSizeOfTheBurstsWhateverTheirJitter) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  std::uniform_real_distribution<double> jitter(0.001, 0.008);
  for (const double interval : {0.1, 1.0, 60.0}) {
    for (const std::size_t gpus : {1U, 2U, 3U, 8U, 16U}) {
      std::vector<double> times{0.5};
      while (times.size() < 256)
        times.push_back(times.back() + jitter(random) + (times.size() % gpus == 0 ? interval : 0));
      EXPECT_EQ(counted(times), std::to_string(gpus)) << interval;
    }
  }
}

TEST(GpuCount, SaysWhereItIsInDoubt) {
  EXPECT_EQ(counted({0, 0, 5, 5, 10, 10}), "2");
  EXPECT_EQ(counted({0, 0, 1, 1, 2, 2}), "2 ambiguous");
  EXPECT_EQ(counted({0, 0, 60, 60, 120, 120}), "2 ambiguous");
  EXPECT_EQ(counted({0, 1, 2, 600, 601}), "1");
  EXPECT_EQ(counted({0.1, 0.102, 0.104}), "3");
  EXPECT_EQ(counted({-1, -1, -1}), "1 assumed");
  EXPECT_EQ(counted({-1, -1, -1, -1, -1, -1}, {"A", "A", "B"}), "3");
}

TEST(MissingHeader, GuessesOnlyWhatAUnitOrAFormTells) {
  EXPECT_EQ(guess_columns({"0", "81559 MiB", "512 MiB", "7", "61.25"}),
            "index,memory.total,memory.used,-,power.draw");
}

TEST(PowerCheck, ReadsTheLimitOnlyForAReadingThatSeemsTooHigh) {
  PowerCheck check;
  double limit = 60;
  int reads = 0;
  const auto is_impossible = [&](double watts) {
    return check.is_impossible(watts, [&] { return ++reads, Value(limit); });
  };
  EXPECT_FALSE(is_impossible(50) || is_impossible(150) || is_impossible(170));
  EXPECT_EQ(reads, 1);
  EXPECT_TRUE(is_impossible(751));
  limit = 700;
  EXPECT_FALSE(is_impossible(751));
}

}  // namespace
}  // namespace gwatt::app::logs
