#include "lib/control/setting_values.hpp"

#include <gtest/gtest.h>

#include "lib/control/conflicts.hpp"
#include "support/made_up.hpp"
#include "support/refusal.hpp"

namespace gwatt::control {
namespace {

constexpr SettingKind a_clock = SettingKind::gpu_clock, a_limit = SettingKind::power_limit;

testing::AssertionResult refuses(const AllowedValues& allowed, SettingKind kind, double wanted,
                                 Failure failure, std::string_view words) {
  return is_refused([&] { static_cast<void>(allowed.snap(kind, wanted)); }, failure, words);
}

TEST(SettingValues, AreWrittenInTheOrderInWhichTheyAreApplied) {
  const SettingValues values{{a_clock, 921.6}, {a_limit, 300}};
  EXPECT_EQ(values_text(values), "power_limit=300 gpu_clock=921.6");
  EXPECT_EQ(parse_values("gpu_clock=921.6 power_limit=300"), values);
  EXPECT_EQ(parse_values(""), SettingValues());
  EXPECT_EQ(describe_values(values), "power limit 300 W, GPU clock 921.6 MHz");
}

TEST(SettingValues, AnythingButEachKnownNameOnceWithANumberIsRefused) {
  for (const char* text : {"fan=1", "gpu_clock", "gpu_clock=", "gpu_clock=high", "gpu_clock=1=2",
                           "gpu_clock=nan", "gpu_clock=1 gpu_clock=1"}) {
    EXPECT_FALSE(parse_values(text)) << text;
  }
}

TEST(AllowedValues, StepsAreSortedWithoutRepeatsOrZeros) {
  const AllowedValues allowed = AllowedValues::of_steps({900, 0, 300, 900, 600});
  EXPECT_EQ(allowed.steps, (std::vector<double>{300, 600, 900}));
  EXPECT_EQ(std::pair(allowed.min, allowed.max), std::pair(300.0, 900.0));
  EXPECT_TRUE(is_refused([] { AllowedValues::of_steps({0}); }, Failure::usage, "no values"));
}

TEST(AllowedValues, AValueSnapsToTheNearestStepOrWholeNumber) {
  const AllowedValues steps = AllowedValues::of_steps({300, 600, 921.6});
  EXPECT_EQ(steps.snap(a_clock, 449), 300);
  EXPECT_EQ(steps.snap(a_clock, 451), 600);
  EXPECT_EQ(steps.snap(a_clock, 922), 921.6);
  const AllowedValues range{200, 700, {}, {}};
  EXPECT_EQ(range.snap(a_limit, 250.4), 250);
  EXPECT_EQ(range.snap(a_limit, 700.9), 700);
  EXPECT_EQ(range.snap(a_limit, 199.1), 200);
}

TEST(AllowedValues, AValueOutOfRangeIsRefusedWithTheRange) {
  for (const double wanted : {199.0, 701.0, -300.0, std::nan("")})
    EXPECT_TRUE(refuses({200, 700, {}, {}}, a_limit, wanted, Failure::usage, "200 to 700 W"));
  EXPECT_TRUE(refuses({0, 700, {}, {}}, a_limit, 0, Failure::usage, "out of range"));
}

TEST(AllowedValues, APowerLimitAboveTheOneInForceNeedsAnOverride) {
  const AllowedValues allowed{200, 700, {}, 400};
  EXPECT_EQ(allowed.snap(a_limit, 400.9), 400);
  EXPECT_TRUE(refuses(allowed, a_limit, 401, Failure::absent, "--override"));
}

TEST(AllowedValues, APowerModeCapsTheStepsEvenIfItReadsALittleLow) {
  const AllowedValues allowed{300, 900, {300, 600, 900}, 599.9995};
  EXPECT_EQ(allowed.allowed_steps(), (std::vector<double>{300, 600}));
  EXPECT_EQ(allowed.snap(a_clock, 600), 600);
  EXPECT_TRUE(refuses(allowed, a_clock, 602, Failure::usage, "nvpmodel"));
}

TEST(SettingState, ChoicesSurviveTheGuardsAnswer) {
  SettingState sent;
  sent.choices = AllowedValues{300, 921.6, {300, 600, 921.6}, 600};
  sent.actual = 300.0;
  const SettingState received = SettingState::parse(sent.text());
  const AllowedValues choices = received.choices.value_or(AllowedValues());
  EXPECT_EQ(received.actual.number(), 300);
  EXPECT_EQ(std::pair(choices.min, choices.max), std::pair(300.0, 921.6));
  EXPECT_EQ(choices.cap, 600);
  EXPECT_EQ(choices.steps, (std::vector<double>{300, 600, 921.6}));
}

TEST(SettingState, AProblemSurvivesTheGuardsAnswerAndAShortAnswerIsRefused) {
  const SettingState sent{std::nullopt, {}, Failure::no_permission, "only root may ask"};
  const SettingState received = SettingState::parse(sent.text());
  EXPECT_FALSE(received.choices || received.actual.present());
  EXPECT_EQ(received.failure, Failure::no_permission);
  EXPECT_EQ(received.problem, "only root may ask");
  EXPECT_TRUE(is_refused([] { SettingState::parse("1 2 3"); }, Failure::failed, "garbled"));
}

TEST(Conflicts, TheLargestUserIsNamedAndTheOthersAreCounted) {
  using app::made_up::process;
  const Process small = process(7, "", {{ProcessField::mem_used, 10}});
  const Process large = process(
      42, "ada", {{ProcessField::mem_used, 900}, {ProcessField::command, "python train.py"}});
  EXPECT_EQ(describe_users({small, large, small}),
            "used by ada (PID 42: python train.py) and 2 more");
  EXPECT_EQ(describe_users({small}), "used by PID 7");
}

TEST(Conflicts, AnothersCommandIsCutAndShowsNoSecretOrControl) {
  const auto described = [](const std::string& command) {
    return describe_users({app::made_up::process(1, "", {{ProcessField::command, command}})});
  };
  EXPECT_EQ(described(std::string(41, 'x')), "used by PID 1: " + std::string(40, 'x') + "...");
  EXPECT_EQ(described("a\x1b[2J"), "used by PID 1: a\\x1b[2J");
  EXPECT_EQ(described("serve --token=hunter2").find("hunter2"), std::string::npos);
}

}  // namespace
}  // namespace gwatt::control
