// The guard's rules, on settings that are only numbers in this program. The three functions that
// find a device's settings are defined here, so no real device can be reached.
#include "lib/control/guard/device_controller.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "support/refusal.hpp"
#include "support/runtime_directory.hpp"

namespace gwatt::control {
namespace {

constexpr SettingKind the_clock = SettingKind::gpu_clock, the_limit = SettingKind::power_limit;

class Guard : public InRuntimeDirectory {
 public:
  static inline Guard* running = nullptr;

  [[nodiscard]] std::optional<LeaseJournal> journal() const {
    return LeaseJournal::read(machine.journal_path("GPU-a"));
  }

  SettingValues device{{the_limit, 650}, {the_clock, 900}};
  int writes = 0;
  std::string foreign_lock;
  std::optional<Failure> clock_failure;  ///< Setting the clock fails in this way.
  int failing_restores = 0;

 protected:
  Guard() { running = this; }

  [[nodiscard]] DeviceController controller_for(JournalProcess holder) const {
    return {machine, "GPU-a", holder, getuid()};
  }

  static JournalProcess process_of(pid_t pid) {
    return JournalProcess::of(static_cast<unsigned>(pid)).value_or(JournalProcess());
  }

  static testing::AssertionResult refuses(DeviceController& controller, const SettingValues& wanted,
                                          Failure failure, std::string_view words) {
    return is_refused([&] { controller.hold(wanted, {}); }, failure, words);
  }

  const TargetMachine machine{"/made/up", ""};
  const SettingValues at_first = device;
  const SettingValues both{{the_limit, 300}, {the_clock, 600}};
  const JournalProcess own = process_of(getpid());
  const JournalProcess dead{own.pid, own.start_ticks - 1};
};

class MadeUpSetting : public DeviceSetting {
 public:
  MadeUpSetting(Guard& test, SettingKind kind) : test_(&test), kind_(kind) {}

  [[nodiscard]] AllowedValues choices(const SavedState* earlier) const override {
    if (kind_ == the_clock) return AllowedValues::of_steps({300, 600, 900});
    return {200, 700, {}, std::stod((earlier != nullptr ? *earlier : save()).at(0))};
  }

  [[nodiscard]] Value actual() const override { return test_->device.at(kind_); }
  [[nodiscard]] std::string foreign_lock() const override { return test_->foreign_lock; }

  [[nodiscard]] SavedState save() const override {
    return {std::to_string(std::lround(test_->device.at(kind_)))};
  }

  void set(double value, const SavedState& /*earlier*/) override {
    EXPECT_TRUE(test_->journal().value_or(LeaseJournal()).saved.contains(kind_))
        << "The journal must have a setting before its first write";
    const std::optional<Failure> failure = kind_ == the_clock ? test_->clock_failure : std::nullopt;
    // A refusal changes nothing, and any other failure may have changed the device.
    if (failure != Failure::no_permission) write(value);
    if (failure) throw Error(*failure, "the driver says no");
  }

  void restore(const SavedState& earlier) override {
    if (test_->failing_restores-- > 0) throw Error(Failure::failed, "the driver is busy");
    write(std::stod(earlier.at(0)));
  }

 private:
  void write(double value) {
    test_->device[kind_] = value;
    ++test_->writes;
  }

  Guard* test_;
  SettingKind kind_;
};

TEST_F(Guard, HoldsTheNearestValuesAndPutsTheEarlierOnesBack) {
  DeviceController controller = controller_for(own);
  EXPECT_EQ(controller.hold({{the_limit, 300.2}, {the_clock, 610}}, {}), both);
  EXPECT_EQ(device, both);
  EXPECT_EQ(journal().value_or(LeaseJournal()).held, both);
  EXPECT_TRUE(controller.release());
  EXPECT_EQ(device, at_first);
  EXPECT_TRUE(std::filesystem::is_empty(directory));
  EXPECT_FALSE(controller.release());
}

TEST_F(Guard, KeepsTheFirstStateThroughChangesAndRestoresWhatIsNoLongerWanted) {
  DeviceController controller = controller_for(own);
  controller.hold(both, {});
  controller.hold({{the_limit, 500}, {the_clock, 300}}, {});
  controller.hold({{the_limit, 400}}, {});
  EXPECT_EQ(device, (SettingValues{{the_limit, 400}, {the_clock, 900}}));
  controller.release();
  EXPECT_EQ(device, at_first);
}

TEST_F(Guard, DescribesWithoutWriting) {
  DeviceController controller = controller_for(own);
  const SettingState limit = controller.describe(the_limit);
  EXPECT_EQ(limit.actual.number(), 650);
  EXPECT_EQ(limit.choices.value_or(AllowedValues()).max, 700);
  EXPECT_EQ(controller.describe(SettingKind::mem_clock).problem, "this GPU has no such setting");
  EXPECT_EQ(writes, 0);
  EXPECT_TRUE(std::filesystem::is_empty(directory));
}

TEST_F(Guard, ChecksEveryValueBeforeItWritesAny) {
  DeviceController controller = controller_for(own);
  EXPECT_TRUE(
      refuses(controller, {{the_limit, 300}, {the_clock, 2100}}, Failure::usage, "300 to 900 MHz"));
  EXPECT_TRUE(refuses(controller, {{the_limit, 300}, {SettingKind::mem_clock, 1}}, Failure::usage,
                      "no such setting"));
  EXPECT_EQ(writes, 0);
  EXPECT_FALSE(journal());
}

TEST_F(Guard, RaisesAPowerLimitOnlyWithThatOverride) {
  DeviceController controller = controller_for(own);
  EXPECT_TRUE(is_refused([&] { controller.hold({{the_limit, 700}}, {.locks = true}); },
                         Failure::absent, "650 W in force"));
  controller.hold({{the_limit, 700}}, {.power_limit = true});
  EXPECT_EQ(device.at(the_limit), 700);
}

TEST_F(Guard, TakesAClockThatAnotherHasLockedOnlyWithThatOverride) {
  foreign_lock = "its clock stands at 900 MHz";
  DeviceController controller = controller_for(own);
  EXPECT_TRUE(refuses(controller, both, Failure::absent, foreign_lock));
  EXPECT_EQ(writes, 0);
  controller.hold({{the_limit, 300}}, {});
  controller.hold(both, {.locks = true});
  // From here on, the lock is the lease's own.
  controller.hold({{the_clock, 300}}, {});
  EXPECT_EQ(device.at(the_clock), 300);
}

TEST_F(Guard, RollsBackAFirstChangeThatHalfSucceeds) {
  DeviceController controller = controller_for(own);
  clock_failure = Failure::failed;
  EXPECT_TRUE(refuses(controller, both, Failure::failed, "its GPU clock cannot be set"));
  EXPECT_EQ(device, at_first);
  EXPECT_FALSE(journal());
}

TEST_F(Guard, DoesNotRestoreASettingThatTheDriverRefused) {
  DeviceController controller = controller_for(own);
  clock_failure = Failure::no_permission;
  EXPECT_TRUE(refuses(controller, both, Failure::no_permission, "the driver says no"));
  EXPECT_EQ(device, at_first);
  EXPECT_EQ(writes, 2);  // The limit was set and put back.
}

TEST_F(Guard, GoesBackToWhatItHeldWhenALaterChangeFails) {
  DeviceController controller = controller_for(own);
  controller.hold({{the_limit, 400}}, {});
  clock_failure = Failure::failed;
  EXPECT_TRUE(refuses(controller, both, Failure::failed, "the driver says no"));
  EXPECT_EQ(device, (SettingValues{{the_limit, 400}, {the_clock, 900}}));
  EXPECT_EQ(journal().value_or(LeaseJournal()).held, (SettingValues{{the_limit, 400}}));
}

TEST_F(Guard, IsBrokenIfGoingBackFailsTooAndStillRestoresAtTheEnd) {
  DeviceController controller = controller_for(own);
  controller.hold(both, {});
  clock_failure = Failure::failed;
  EXPECT_THROW(controller.hold({{the_limit, 300}, {the_clock, 300}}, {}), LeaseBroken);
  controller.restore_and_unlock();
  EXPECT_EQ(device, at_first);
}

TEST_F(Guard, TriesAFailedRestoreAgain) {
  DeviceController controller = controller_for(own);
  controller.hold(both, {});
  failing_restores = 1;
  controller.release();
  EXPECT_EQ(device, at_first);
  EXPECT_FALSE(journal());
}

TEST_F(Guard, RefusesASecondHolderWhileTheFirstLivesWithOrWithoutItsGuard) {
  DeviceController second = controller_for(process_of(getppid()));
  {
    DeviceController first = controller_for(own);
    first.hold(both, {});
    EXPECT_TRUE(refuses(second, {}, Failure::absent, "held by process " + std::to_string(own.pid)));
  }
  EXPECT_TRUE(is_refused([&] { second.release(); }, Failure::absent, "GPU clock 600 MHz"));
  EXPECT_EQ(device, both);
  EXPECT_TRUE(journal());
}

TEST_F(Guard, ThatReplacesADeadOneKeepsTheFirstState) {
  controller_for(own).hold(both, {});
  DeviceController replacement = controller_for(own);
  replacement.hold(both, {});
  replacement.release();
  EXPECT_EQ(device, at_first);
}

TEST_F(Guard, RestoresWhatADeadHolderLeftBeforeItSavesAnything) {
  controller_for(dead).hold(both, {});
  DeviceController next = controller_for(own);
  next.hold({{the_limit, 500}}, {});
  EXPECT_EQ(device, (SettingValues{{the_limit, 500}, {the_clock, 900}}));
  next.release();
  EXPECT_EQ(device, at_first);
}

TEST_F(Guard, KeepsADeadHoldersJournalUntilARestoreSucceeds) {
  controller_for(dead).hold(both, {});
  DeviceController next = controller_for(own);
  failing_restores = 1;
  EXPECT_TRUE(is_refused([&] { next.release(); }, Failure::failed, "cannot be put back"));
  EXPECT_TRUE(journal());
  EXPECT_TRUE(next.release());
  EXPECT_EQ(device, at_first);
}

}  // namespace

std::unique_ptr<DeviceSetting> nvml_setting(const std::string& /*library*/,
                                            const std::string& /*uuid*/, SettingKind kind) {
  if (!Guard::running->device.contains(kind)) return nullptr;
  return std::make_unique<MadeUpSetting>(*Guard::running, kind);
}

std::unique_ptr<DeviceSetting> jetson_setting(const SystemRoot& /*root*/, SettingKind /*kind*/) {
  return nullptr;
}

std::unique_ptr<DeviceSetting> drm_setting(const SystemRoot& /*root*/,
                                           const std::string& /*address*/, SettingKind /*kind*/) {
  return nullptr;
}

}  // namespace gwatt::control
