#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "features/table/snapshot_table.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

bool has_control(std::string_view text) {
  while (!text.empty()) {
    if (text::is_control(text::take_character(text))) return true;
  }
  return false;
}

TEST(SnapshotTable, FitsAndHoldsNoControls) {
  EXPECT_TRUE(rc::check([](const std::string& name, const std::string& command, unsigned number) {
    Snapshot snapshot;
    snapshot.hostname = command;
    Gpu& gpu = snapshot.gpus.emplace_back();
    for (const GpuField field : all_fields<GpuField>()) {
      gpu[field] = info_of(field).kind == FieldKind::text ? Value(name) : Value(number / 2.0);
    }
    gpu.processes.missing.reset();
    Process& process = gpu.processes.items.emplace_back();
    process[ProcessField::user] = name;
    process[ProcessField::command] = command + "訓練" + command;
    const Display display{*rc::gen::inRange<std::size_t>(40, 200), false, number % 2 == 0};
    const std::string table = render_table(snapshot, display);
    for (const std::string_view line : text::split(table, '\n')) {
      RC_ASSERT(text::width(line) <= display.columns);
      RC_ASSERT(!has_control(line));
    }
  }));
}

}  // namespace
}  // namespace gwatt::app
