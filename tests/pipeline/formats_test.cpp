#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <ctime>

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/cell.hpp"
#include "pipeline/formats/io/split.hpp"

namespace gwatt::app {
namespace {

using Texts = std::vector<std::string>;

Value cell(std::string_view text, GpuField field, bool dots_may_group = false) {
  return logs::read_cell(text, info_of(field), {"", dots_may_group});
}

void use_zone(const char* zone) {
  setenv("TZ", zone, 1);
  tzset();
}

TEST(Cell, ConvertsToTheFieldsUnit) {
  EXPECT_EQ(cell("217.24 W", GpuField::power), 217.24);
  EXPECT_EQ(cell("217240 mW", GpuField::power), 217.24);
  EXPECT_EQ(cell("2 GiB", GpuField::mem_used), 2048.0);
  EXPECT_EQ(cell("1500000 us", GpuField::power_cap_time), 1.5);
  EXPECT_EQ(cell("16x", GpuField::pcie_width), 16.0);
  EXPECT_EQ(cell("-5 C", GpuField::temp), -5.0);
}

TEST(Cell, ReadsNumbersAsSpreadsheetsWriteThem) {
  EXPECT_EQ(cell("217,24", GpuField::power, true), 217.24);
  EXPECT_EQ(cell("1.200,50 W", GpuField::power, true), 1200.5);
  EXPECT_EQ(cell("1,200.50", GpuField::power), 1200.5);
  EXPECT_EQ(cell("81,559", GpuField::mem_total), 81559.0);
  EXPECT_EQ(cell("81.559", GpuField::mem_total, true), 81559.0);
  EXPECT_EQ(cell("81\u00A0559", GpuField::mem_total), 81559.0);
  EXPECT_EQ(cell("8.1559E+04", GpuField::mem_total), 81559.0);
  EXPECT_EQ(cell("100%", GpuField::gpu_util), 100.0);
}

TEST(Cell, RefusesWhatItWouldHaveToGuess) {
  EXPECT_THROW(cell("1,200", GpuField::power), logs::BadCell);
  EXPECT_THROW(cell("754.000", GpuField::mem_used, true), logs::BadCell);
  EXPECT_THROW(cell("754 MiB", GpuField::power), logs::BadCell);
  EXPECT_THROW(cell("-3", GpuField::power), logs::BadCell);
  EXPECT_THROW(cell("1e999", GpuField::power), logs::BadCell);
  EXPECT_THROW(cell("1.5", GpuField::gpu), logs::BadCell);
  EXPECT_THROW(cell("warm", GpuField::temp), logs::BadCell);
}

TEST(Cell, IsReadOrRefusedByName) {
  const std::string letters = "0123456789 .,:/-+eEWTZ[]";
  EXPECT_TRUE(rc::check([&] {
    const auto cell = *rc::gen::container<std::string>(rc::gen::elementOf(letters));
    try {
      RC_ASSERT(logs::read_cell(cell, info_of(GpuField::power)).number().value_or(0) >= 0);
      RC_ASSERT(logs::read_timestamp(cell).number().value_or(0) >= 0);
    } catch (const logs::BadCell& refusal) {
      RC_ASSERT(text::contains(refusal.what(), text::trim(cell).substr(0, 60)));
    }
  }));
}

TEST(Cell, KeepsTheReasonForAnAbsence) {
  EXPECT_EQ(cell("[N/A]", GpuField::temp), Reason::unsupported);
  EXPECT_EQ(cell("[Insufficient Permissions]", GpuField::temp), Reason::no_permission);
  EXPECT_EQ(cell("GPU is lost", GpuField::temp), Reason::lost);
  EXPECT_EQ(cell("[Unknown Error]", GpuField::name), Reason::error);
  EXPECT_EQ(cell("18446744073709551615", GpuField::ecc_corrected), Reason::error);
}

TEST(Csv, UnquotesCells) {
  EXPECT_EQ(logs::split_cells(R"(a, "b,c" ,"""d""",,"")", ','),
            (Texts{"a", "b,c", "\"d\"", "", ""}));
}

TEST(Timestamp, ReadsEverySpellingOfOneMoment) {
  use_zone("UTC0");
  for (const char* spelling :
       {"2026/07/14 08:12:53", "Tue Jul 14 08:12:53 2026", "2026-07-14T08:12:53Z",
        "2026-07-14T10:12:53+02:00", "14.07.2026 08:12:53", "7/14/2026 8:12:53 AM",
        "14/07/26 08:12:53", "7/14/2026 8:12:53\u202FAM", "14-Jul-2026 08:12:53", "1784016773",
        "2026-07-14 13:42:53 +0530", "2026-07-14 01:12:53 GMT-7"}) {
    EXPECT_EQ(logs::read_timestamp(spelling), 1784016773.0) << spelling;  // From date -u +%s.
  }
  EXPECT_EQ(logs::read_timestamp("2026/07/14 08:12:53.353"), 1784016773.353);
}

TEST(Timestamp, RefusesAmbiguousAndImpossibleDates) {
  for (const char* spelling :
       {"01/02/2026 08:12", "12:53.4", "2026/02/30 08:12:53", "2026/07/14 25:00:00",
        "2026/07/14 08:12:53 CST", "46217.34", "2026/07/14 08:12:53+", "2026/07/14 08:12:53+0270",
        "2026/07/14 08:12:53-99999", "9999/07/14 08:12:53"}) {
    EXPECT_THROW(logs::read_timestamp(spelling), logs::BadCell) << spelling;
  }
}

TEST(Timestamp, IsNeverBeforeUnixTime) {
  EXPECT_EQ(logs::read_timestamp("1970/01/01 00:00:09+01:00"), Reason::error);
}

TEST(Timestamp, RunsOnThroughTheRepeatedHour) {
  use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
  const Value before = logs::read_timestamp("2026/10/25 02:59:59");
  EXPECT_EQ(before, 1792889999.0);
  EXPECT_EQ(logs::read_timestamp("2026/10/25 02:00:00", before), 1792890000.0);
}

}  // namespace
}  // namespace gwatt::app
