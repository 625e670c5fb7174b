#include "pipeline/formats/io/item_column.hpp"

#include <gtest/gtest.h>

namespace gwatt::app {
namespace {

void set_item(Host& host, std::string_view name, const Value& value) {
  if (const auto column = ItemColumn::named(name)) column->set(host, value);
}

TEST(ItemColumn, TakesTheLastPartForAFieldOnlyIfItIsOne) {
  Host host;
  set_item(host, "rail.1.8V", 2.0);
  set_item(host, "rail.1.8V.voltage", 1.8);
  ASSERT_EQ(host.rails.size(), 1);
  EXPECT_EQ(host.rails[0][RailField::name], std::string("1.8V"));
  EXPECT_EQ(host.rails[0][RailField::power], 2.0);
  EXPECT_EQ(host.rails[0][RailField::voltage], 1.8);
  for (const char* const other : {"rail", "rails.x", "core.clock", "power.draw"})
    EXPECT_FALSE(ItemColumn::named(other)) << other;
}

TEST(ItemColumn, AddsOnlyItemsThatAreThereAndNotTooMany) {
  Host host;
  set_item(host, "core.*", 1.0);
  set_item(host, "core.0", Reason::unsupported);
  EXPECT_TRUE(host.cores.empty());
  for (int core = 0; core < 2100; ++core) set_item(host, "core." + std::to_string(core), 1.0);
  EXPECT_EQ(host.cores.size(), 2048);
}

}  // namespace
}  // namespace gwatt::app
