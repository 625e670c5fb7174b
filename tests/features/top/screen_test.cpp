#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

#include "features/top/draw/charts.hpp"
#include "features/top/draw/draw.hpp"
#include "features/top/input/keys.hpp"

namespace gwatt::app {
namespace {

std::string text_of(const Line& line) {
  std::string text;
  for (const Line::Span& span : line.spans()) text += span.text;
  return text;
}

// GPU n is (n + 10) % busy, so each can be found on the screen.
MachineHistory busy_machine(int gpus, int instances) {
  MachineHistory history;
  for (int tick = 0; tick < 3; ++tick) {
    Tick reading{.snapshot = {}, .time = 1.0 * tick};
    reading.snapshot.simulated = true;
    reading.snapshot.hostname = std::string(70, 'h');
    reading.snapshot.host[HostField::cpu_util] = 5;
    if (gpus > 0) reading.snapshot.events.push_back({0, 0, 79});
    for (int index = 0; index < gpus; ++index) {
      Gpu& gpu = reading.snapshot.gpus.emplace_back();
      for (const GpuField field : all_fields<GpuField>()) {
        if (gwatt::info_of(field).kind == FieldKind::gauge) gpu[field] = 700;
      }
      gpu[GpuField::gpu] = index;
      gpu[GpuField::gpu_util] = index + 10;
      gpu[GpuField::name] = std::string("NVIDIA H100 80GB HBM3");
      gpu.mig.items.resize(static_cast<std::size_t>(instances));
      gpu.processes.missing.reset();
      gpu.processes.items.emplace_back()[ProcessField::pid] = 1000 + index;
    }
    history.add(reading);
  }
  return history;
}

void expect_fit(const Frame& frame, const Scene& scene) {
  ASSERT_EQ(frame.lines.size(), scene.rows);
  for (const Line& line : frame.lines) {
    const std::string text = text_of(line);
    ASSERT_EQ(text::width(text), line.width()) << text;
    ASSERT_LE(line.width(), scene.display.columns) << text;
    ASSERT_EQ(text::printable(text), text);
  }
}

TEST(Screen, ShowsEveryGpuAndAProcessAtEverySize) {
  const auto sizes = std::to_array<std::pair<std::size_t, std::size_t>>({{60, 15},
                                                                         {61, 80},
                                                                         {80, 24},
                                                                         {100, 30},
                                                                         {119, 17},
                                                                         {120, 40},
                                                                         {180, 50},
                                                                         {300, 15},
                                                                         {300, 80}});
  for (const int gpus : {0, 1, 2, 3, 8, 16}) {
    const MachineHistory history = busy_machine(gpus, gpus % 3 == 2 ? 7 : 0);
    for (const auto& [columns, rows] : sizes) {
      SCOPED_TRACE(testing::Message() << gpus << " GPUs in " << columns << " x " << rows);
      const Playback playback;
      const ViewState view;
      const Scene scene{history, playback, view, {columns, true, (columns + rows) % 2 == 0}, rows};
      const Frame frame = draw(scene);
      expect_fit(frame, scene);
      std::string all;
      for (const Line& line : frame.lines) all += text_of(line) + "\n";
      std::vector<std::string> wanted{"(simulated)", "q Quit"};
      if (gpus > 0) wanted.insert(wanted.end(), {"Xid 79", " 1000 "});
      for (int index = 0; index < gpus; ++index)
        wanted.push_back(" " + std::to_string(index + 10) + "%");
      for (const std::string& words : wanted)
        EXPECT_TRUE(text::contains(all, words)) << words << " in\n" << all;
      EXPECT_TRUE(scene.display.unicode || text::width(all) == all.size()) << all;
    }
  }
}

class Chance {
 public:
  std::size_t below(std::size_t end) { return engine_() % end; }

  template <class Field>
  void fill(Record<Field>& record) {
    const std::array<std::string, 5> texts{"", "lost", "訓練\x1b[2J\n", "e\u0301\xff",
                                           std::string(300, 'x')};
    constexpr std::array numbers{0.0, 0.4, 1.0, 55.0, 100.0, 81559.0, 1e18, -3.0};
    for (const Field field : all_fields<Field>()) {
      const FieldKind kind = gwatt::info_of(field).kind;
      if (below(5) == 0) {
        record[field] = static_cast<Reason>(below(reason_table.size()));
      } else if (kind == FieldKind::text) {
        record[field] = texts.at(below(texts.size()));
      } else {
        record[field] = numbers.at(
            below(kind == FieldKind::id || kind == FieldKind::causes ? 6 : numbers.size()));
      }
    }
  }

  Tick reading(double time, std::size_t gpus) {
    Tick made{.snapshot = {}, .time = time, .follows_gap = below(8) == 0};
    fill(made.snapshot.host);
    made.counters = {
        {"1", "job\x07", {1, 55}, {{"/訓練/\x1b", time}}, {{"\n", std::string("\x1b")}}}};
    made.snapshot.process_starts = {{1, 5.0}, {55, 5.0}};
    for (std::size_t index = 0; index < gpus; ++index) {
      Gpu& gpu = made.snapshot.gpus.emplace_back();
      fill(gpu);
      gpu[GpuField::gpu] = static_cast<double>(index);
      for (std::size_t count = below(3); count > 0; --count)
        fill(gpu.processes.items.emplace_back());
      for (std::size_t count = below(6) / 4; count > 0; --count) fill(gpu.mig.items.emplace_back());
    }
    return made;
  }

  Input input(const Scene& scene) {
    constexpr std::u32string_view characters = U"\n\n\t\t\x1b\x1bh/ugc<>rMEkKyy訓\x7f";
    if (below(2) == 0) return {characters[below(characters.size())]};
    return {key::up + static_cast<char32_t>(below(12)), below(scene.rows + 1),
            below(scene.display.columns + 1)};
  }

 private:
  std::mt19937 engine_{1};
};

TEST(Screen, AnyReadingsAndKeysFitAnySizeAndABarHoldsSignalsBack) {
  Chance chance;
  for (int round = 0; round < 40; ++round) {
    const std::size_t gpus = std::array<std::size_t, 6>{0, 1, 2, 5, 9, 40}.at(chance.below(6));
    MachineHistory history;
    Playback playback;
    playback.origin = static_cast<PlaybackKind>(chance.below(3));
    ViewState view;
    Scene scene{history, playback, view, {}, 0, round % 2 == 0 ? "barred" : ""};
    for (int step = 0; step < 16; ++step) {
      if (step % 6 == 1) history.add(chance.reading(step, gpus));
      scene.display = {chance.below(step % 2 == 0 ? 40 : 200), true, round % 3 != 0};
      scene.rows = chance.below(step % 3 == 0 ? 8 : 40);
      const Frame frame = draw(scene);
      SCOPED_TRACE(testing::Message() << "round " << round << ", step " << step);
      expect_fit(frame, scene);
      view.scroll = frame.scroll;
      const ScreenRequest request = react(chance.input(scene), frame, scene, view);
      ASSERT_TRUE(scene.why_no_signals.empty() ||
                  (!view.question && request.kind != ScreenRequest::Kind::signal));
    }
  }
}

TEST(TrendChart, TellsNothingFromALittleAndFromNoReading) {
  Trend trend(10);
  for (const Value& reading : {Value(100.0), Value(50.0), Value(Reason::stalled), Value(0.0)})
    trend.add(reading);
  const Display display;
  const Line row = TrendChart{&trend, 100, Tone::good, 5}.lines(display).at(0);
  EXPECT_EQ(text_of(row), " ▇▄ ▁");
  EXPECT_EQ(row.spans().back().tone, Tone::faint);
  const std::vector<Line> dots = TrendChart{&trend, 100, Tone::good, 2, 2}.lines(display);
  EXPECT_EQ(text_of(dots.at(0)), "⡇ ");
  EXPECT_EQ(text_of(dots.at(1)), "⣿⢀");
}

}  // namespace
}  // namespace gwatt::app
