#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

#include "features/top/cluster/tables.hpp"
#include "features/top/state/process_list.hpp"
#include "pipeline/formats/io/cell.hpp"
#include "pipeline/formats/io/timestamp.hpp"

namespace gwatt::app {
namespace {

bool has_control(std::string_view text) {
  while (!text.empty()) {
    if (text::is_control(text::take_character(text))) return true;
  }
  return false;
}

TEST(Property, EveryCharacterSurvivesEncoding) {
  for (char32_t character = 0; character <= 0x10FFFF; character += 7) {
    if (character >= 0xD800 && character <= 0xDFFF) continue;
    std::string bytes;
    text::append_utf8(bytes, character);
    std::string_view rest = bytes;
    ASSERT_EQ(text::take_character(rest), character);
    ASSERT_TRUE(rest.empty());
  }
}

TEST(Property, NumbersReadBackExactly) {
  EXPECT_TRUE(rc::check([](double number) {
    RC_ASSERT(std::strtod(text::format_number(number).c_str(), nullptr) == number);
  }));
}

TEST(Property, ACellIsReadOrRefusedByName) {
  const std::string letters = "0123456789 .,:/-+eEWTZ[]";
  EXPECT_TRUE(rc::check([&] {
    const auto cell = *rc::gen::container<std::string>(rc::gen::elementOf(letters));
    try {
      RC_ASSERT(smi::read_cell(cell, info_of(GpuField::power)).number().value_or(0) >= 0);
      RC_ASSERT(smi::read_timestamp(cell).number().value_or(0) >= 0);
    } catch (const smi::BadCell& refusal) {
      RC_ASSERT(text::contains(refusal.what(), text::trim(cell).substr(0, 60)));
    }
  }));
}

TEST(Property, TheTableFitsAndHoldsNoControls) {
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
