#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "gwatt/gwatt.h"
#include "lib/model/packet.hpp"
#include "lib/model/rate.hpp"
#include "lib/model/throttle.hpp"

namespace gwatt {
namespace {

TEST(Throttle, DropsIdlenessAndKeepsUnknownBits) {
  EXPECT_EQ(throttle_names(throttle_value(0x1)), std::vector<std::string>{});
  EXPECT_EQ(throttle_names(throttle_value(0x8000000000000845)),
            (std::vector<std::string>{"hw_thermal", "power_cap", "unknown_0x800", "unknown"}));
}

TEST(Packet, GivesAnErrorForWhatAFieldCannotHave) {
  const auto sent = [](const Value& value, FieldKind kind) {
    return PacketReader(PacketWriter().put(value).bytes()).take_value(kind);
  };
  EXPECT_EQ(sent(4294967295.0, FieldKind::id), 4294967295.0);
  EXPECT_EQ(sent(Reason::lost, FieldKind::text), Reason::lost);
  EXPECT_EQ(sent(4294967296.0, FieldKind::id), Reason::error);
  EXPECT_EQ(sent(-1.0, FieldKind::causes), Reason::error);
  EXPECT_EQ(sent(1.0, FieldKind::text), Reason::error);
  EXPECT_EQ(sent(std::string("hot"), FieldKind::gauge), Reason::error);
  EXPECT_EQ(sent(static_cast<Reason>(200), FieldKind::gauge), Reason::error);
}

TEST(Rate, IsAbsentAcrossAReset) {
  EXPECT_EQ(rate_between({100, 1}, {400, 3}), 150.0);
  EXPECT_EQ(rate_between({400, 1}, {100, 3}), Reason::pending);
}

TEST(Library, TellsItsVersion) { EXPECT_STREQ(gwatt_version(), GWATT_VERSION); }

}  // namespace
}  // namespace gwatt
