#include "lib/control/journal.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "support/refusal.hpp"
#include "support/runtime_directory.hpp"

namespace gwatt::control {
namespace {

class Journal : public InRuntimeDirectory {
 protected:
  [[nodiscard]] std::optional<LeaseJournal> read_back(const std::string& text) const {
    std::ofstream(directory + "/journal") << text;
    return LeaseJournal::read(directory + "/journal");
  }

  [[nodiscard]] testing::AssertionResult refuses(const std::string& text,
                                                 std::string_view words) const {
    return is_refused([&] { static_cast<void>(read_back(text)); }, Failure::failed, words);
  }

  [[nodiscard]] std::string with_replaced(std::string_view before, std::string_view after) const {
    std::string text = written.text();
    return text.replace(text.find(before), before.size(), after);
  }

  LeaseJournal written{
      {4242, 9'000'000'000},
      1000,
      {4243, 77},
      {{SettingKind::power_limit, 300}, {SettingKind::gpu_clock, 921.6}},
      {{SettingKind::power_limit, {"700000"}}, {SettingKind::gpu_clock, {"auto", "-1"}}}};
};

TEST_F(Journal, ReadsBackAsItWasWritten) {
  const LeaseJournal read = read_back(written.text()).value_or(LeaseJournal());
  EXPECT_EQ(read.holder, written.holder);
  EXPECT_EQ(read.guard, written.guard);
  EXPECT_EQ(read.user, 1000U);
  EXPECT_EQ(read.held, written.held);
  EXPECT_EQ(read.saved, written.saved);
}

TEST_F(Journal, IsRefusedIfItIsChangedOrCutAnywhere) {
  EXPECT_TRUE(refuses(with_replaced("700000", "100000"), "is damaged"));
  const std::string text = written.text();
  for (std::size_t size = 0; size + 1 < text.size(); ++size)
    EXPECT_TRUE(refuses(text.substr(0, size), "is damaged")) << size;
}

TEST_F(Journal, OfANewerFormatAsksForAnUpgrade) {
  EXPECT_TRUE(refuses(with_replaced("journal 1", "journal 2"), "format version 2"));
}

TEST_F(Journal, FromAnotherBootCountsAsNone) {
  std::string text = written.text();
  text.at(text.find("boot ") + 5) = 'x';
  EXPECT_FALSE(read_back(text));
  EXPECT_FALSE(LeaseJournal::read(directory + "/absent"));
}

TEST_F(Journal, IsRefusedIfASavedWordCouldBeAPath) {
  written.saved[SettingKind::mem_clock] = {"../other"};
  EXPECT_TRUE(refuses(written.text(), "is damaged"));
}

TEST_F(Journal, IsRefusedIfItIsALink) {
  ASSERT_TRUE(read_back(written.text()));
  std::filesystem::create_symlink("journal", directory + "/link");
  EXPECT_TRUE(is_refused([&] { LeaseJournal::read(directory + "/link"); }, Failure::failed,
                         "not a plain file"));
}

TEST_F(Journal, IsAbandonedOnceBothItsHolderAndItsGuardAreGone) {
  const auto living =
      JournalProcess::of(static_cast<unsigned>(getpid())).value_or(JournalProcess());
  const JournalProcess earlier_owner_of_pid{living.pid, living.start_ticks - 1};
  written.holder = written.guard = earlier_owner_of_pid;
  EXPECT_TRUE(written.is_abandoned());
  written.holder = living;
  EXPECT_FALSE(written.is_abandoned());
  std::swap(written.holder, written.guard);
  EXPECT_FALSE(written.is_abandoned());
}

TEST_F(Journal, IsListedOnlyForItsOwnMachine) {
  const TargetMachine own{"/made/up", ""}, other{"/another", ""};
  for (const std::string& path :
       {own.journal_path("GPU-a"), own.journal_path("GPU-a.lock"), other.journal_path("GPU-b"),
        TargetMachine().journal_path("GPU-c")}) {
    ASSERT_TRUE(path.starts_with(directory));
    std::ofstream(path) << written.text();
  }
  const std::vector<JournalFile> listed = list_journals(own);
  ASSERT_EQ(listed.size(), 1U);
  EXPECT_EQ(listed[0].device, "GPU-a");
}

TEST(DeviceId, IsNeverAPath) {
  for (const char* id : {"jetson", "0000:3b:00.0", "GPU-8f2c-41"})
    EXPECT_TRUE(is_device_id(id)) << id;
  for (const char* id : {"", "..", "GPU-a/../b", "jetson/", "3b:00.0", "GPU-a b"})
    EXPECT_FALSE(is_device_id(id)) << id;
}

}  // namespace
}  // namespace gwatt::control
