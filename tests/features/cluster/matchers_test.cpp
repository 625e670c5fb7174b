#include <gtest/gtest.h>

#include <regex.h>

#include "features/cluster/prometheus/prometheus.hpp"

namespace gwatt::app {
namespace {

TEST(Matchers, AreReadAsPromQlHasThemOrWithoutQuotes) {
  EXPECT_EQ(parse_matchers(R"(cluster="a")"), R"(cluster="a")");
  EXPECT_EQ(parse_matchers(R"({ a = 'x,y' , b!~"r\d" })"), R"(a="x,y",b!~"r\\d")");
  EXPECT_EQ(parse_matchers("cluster=a,rack=~r[12]"), R"(cluster="a",rack=~"r[12]")");
}

TEST(Matchers, CannotLeaveTheirSelector) {
  for (const char* const typed :
       {"", "a", "a=", "=b", "a!b", R"(a="b)", R"(a="b"} or {c="d")", "a b=c"})
    EXPECT_EQ(parse_matchers(typed), std::nullopt) << typed;
  EXPECT_EQ(parse_matchers(R"(a=b"})"), R"(a="b\"}")");
}

TEST(Matchers, CompareTimesAsNumbers) {
  for (const long edge : {1773741600L, 1799999999L, 1800000000L}) {
    const std::string matcher = since_before(static_cast<double>(edge) + 0.5);
    regex_t pattern{};
    ASSERT_EQ(regcomp(&pattern, ("^(" + matcher.substr(8, matcher.size() - 9) + ")$").c_str(),
                      REG_EXTENDED),
              0);
    for (const long offset : {-900000000L, -100000L, -10L, -1L, 0L, 1L, 9L, 100000L})
      EXPECT_EQ(regexec(&pattern, (std::to_string(edge + offset) + ".250000").c_str(), 0, nullptr,
                        0) == 0,
                offset < 0);
    regfree(&pattern);
  }
}

TEST(ServerUrl, KeepsItsOwnParametersAndNotThoseOfAPage) {
  EXPECT_EQ(parameters_of("http://p:9090/graph?g0.expr=up&g10.tab=1"), "");
  EXPECT_EQ(parameters_of("p/select?extra_label=a%3Db&group=x.y#top"),
            "?extra_label=a%3Db&group=x.y");
  EXPECT_EQ(parameters_of("http://user:what?@p"), "");
}

}  // namespace
}  // namespace gwatt::app
