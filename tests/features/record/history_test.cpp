#include <gtest/gtest.h>

#include "features/record/history_tick.hpp"
#include "features/record/retention.hpp"
#include "features/top/readers/checkpoints.hpp"
#include "lib/text/json.hpp"
#include "pipeline/formats/io/json_records.hpp"
#include "pipeline/formats/io/zstd.hpp"
#include "pipeline/formats/recording/line_start.hpp"
#include "pipeline/formats/recording/slim_snapshot.hpp"

namespace gwatt::app {
namespace {

using Serials = std::vector<std::uint64_t>;

// One segment each 100 s, of 1000 bytes.
std::vector<StoredSegment> steady_segments(std::uint64_t count) {
  std::vector<StoredSegment> segments;
  segments.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i)
    segments.push_back({{1e9 + 100 * static_cast<double>(i), 100'000 * i}, 1000});
  return segments;
}

TEST(Segment, HasItsDateInItsName) {
  const std::string name = "gwatt-20010909T014640.250Z-000000000007.jsonl.zst";
  EXPECT_EQ((Segment{1e9 + 0.25, 7}).name(), name);
  EXPECT_EQ(Segment::named(name).value_or(Segment()).start, 1e9 + 0.25);
  EXPECT_EQ(Segment::named(name).value_or(Segment()).serial, 7U);
  for (const std::string& other :
       {name + ".bak", "x" + name, name.substr(0, 30),
        std::string("gwatt-20011309T014640.250Z-000000000007.jsonl.zst")})
    EXPECT_FALSE(Segment::named(other)) << other;
}

TEST(Segment, OfAWrongClockIsNotThePresent) {
  std::vector<Segment> segments{{1000, 1}, {2000, 4}, {2100, 3}, {9000, 2}};
  drop_segments_after_present(segments, 2500);
  EXPECT_EQ(mapped(segments, [](const Segment& one) { return one.serial; }), Serials({1, 4}));
  // An old recording was added last.
  segments = {{1000, 2}, {5000, 1}};
  drop_segments_after_present(segments, 6000);
  EXPECT_EQ(segments.size(), 2U);
}

TEST(Segment, GivesOnlyTheFramesThatAreRight) {
  ZstdPacker packer;
  const std::string first = packer.finish("one\n"), second = packer.finish("two\n");
  EXPECT_EQ(unpack_segment(first + second + std::string(9, '\0')).lines, "one\ntwo\n");
  const SegmentText cut = unpack_segment(first + second.substr(0, second.size() - 1));
  EXPECT_EQ(cut.lines, "one\n");
  EXPECT_EQ(cut.end, SegmentText::End::cut_off);
  std::string changed = second;
  changed[changed.find("two")] = 'T';
  const SegmentText damaged = unpack_segment(first + changed);
  EXPECT_EQ(damaged.lines, "one\n");
  EXPECT_EQ(damaged.end, SegmentText::End::damaged);
}

TEST(Retention, DeletesWhatEndedLongerAgo) {
  // The newest begins at 500 s. The first two ended 400 s and 300 s before that.
  EXPECT_EQ(expired_segments(steady_segments(6), {.seconds = 300}), Serials({100'000, 0}));
  EXPECT_EQ(expired_segments(steady_segments(6), {.seconds = 401}), Serials());
}

TEST(Retention, DeletesTheOldestBeyondTheSize) {
  EXPECT_EQ(expired_segments(steady_segments(5), {.bytes = 3500}), Serials({100'000, 0}));
  EXPECT_EQ(expired_segments(steady_segments(2), {.bytes = 1}), Serials({0}));
}

TEST(Retention, NeedsBothTheSerialsAndTheDates) {
  std::vector<StoredSegment> segments = steady_segments(6);
  segments.back().start = 4e9;
  EXPECT_EQ(expired_segments(segments, {.seconds = 1000}), Serials());
  segments.back().start = 0;
  EXPECT_EQ(expired_segments(segments, {.seconds = 100}), Serials());
  EXPECT_EQ(Retention{.seconds = 800}.seconds_between(0, 4e9), 100);
  EXPECT_EQ(Retention{.seconds = 800}.seconds_between(4e9, 0), 0);
}

TEST(HistoryTick, RoundsNoiseAndKeepsReasons) {
  Tick tick;
  Gpu& gpu = tick.snapshot.gpus.emplace_back();
  gpu[GpuField::power] = 591.961;
  gpu[GpuField::power_mean] = 0.1234;
  gpu[GpuField::energy] = 15390617.639;
  gpu[GpuField::pci_rx] = 846400;
  gpu[GpuField::pci_tx] = Reason::pending;
  reduce_for_history(tick, /*is_shared=*/false);
  EXPECT_EQ(gpu[GpuField::power], Value(592));
  EXPECT_EQ(gpu[GpuField::power_mean], Value(0.1234));
  EXPECT_EQ(gpu[GpuField::energy], Value(15390617.6));
  EXPECT_EQ(gpu[GpuField::pci_rx], Value(850000));
  EXPECT_EQ(gpu[GpuField::pci_tx], Value(Reason::pending));
}

TEST(SlimSnapshot, ReadsBackAsTheFullOne) {
  Snapshot snapshot;
  snapshot.time = 5;
  snapshot.host.rails.emplace_back();
  Gpu& gpu = snapshot.gpus.emplace_back();
  gpu[GpuField::gpu] = 0;
  gpu[GpuField::state] = std::string("ok");
  gpu[GpuField::power] = Reason::stalled;
  gpu.mig.missing = Reason::no_permission;
  gpu.allocations.missing.reset();
  gpu.processes.items.emplace_back()[ProcessField::pid] = 7;
  gpu.processes.missing = Reason::error;
  const std::string line = slim_snapshot_line(snapshot);
  EXPECT_EQ(line.find("unsupported"), std::string::npos);
  EXPECT_EQ(snapshot_json(read_snapshot(JsonLine().parse(line))), snapshot_json(snapshot));
}

TEST(LineStart, TakesOnlyLeadingKeys) {
  const LineStart start = read_line_start(R"({"type": "snapshot", "time":1.5,"hostname": "a"})");
  EXPECT_EQ(start.type, "snapshot");
  EXPECT_EQ(start.time, 1.5);
  EXPECT_EQ(start.hostname, "a");
  EXPECT_FALSE(read_line_start(R"({"type": "x", "host": {"time": 3}})").time);
  EXPECT_FALSE(read_line_start(R"({"type": "snapshot", "time": 17)").time);
}

TEST(Checkpoints, KeepTheNearest) {
  Checkpoints checkpoints;
  for (int i = 0; i <= 64; ++i) {
    Checkpoint checkpoint{MachineHistory(), static_cast<double>(i)};
    checkpoint.history.add({.snapshot = {}, .time = 300.0 * i});
    ASSERT_TRUE(checkpoints.is_due(300.0 * i));
    checkpoints.add(std::move(checkpoint));
  }
  EXPECT_FALSE(checkpoints.is_due(599));
  EXPECT_EQ(checkpoints.before(299), nullptr);
  EXPECT_EQ(checkpoints.before(899)->counted_from, 2);
}

}  // namespace
}  // namespace gwatt::app
