// A guard's replacement, on the simulator.
#include "lib/control/guard_client.hpp"

#include <csignal>
#include <thread>

#include "support/runtime_directory.hpp"

namespace gwatt::control {
namespace {

class ReplacedGuard : public InRuntimeDirectory {
 protected:
  [[nodiscard]] pid_t guard_in_journal() const {
    const std::string journal = os::read_file(machine.journal_path(gpu)).text_or("");
    const std::size_t line = journal.find("\nguard ");
    return line == std::string::npos ? 0 : std::stoi(journal.substr(line + 7));
  }

  [[nodiscard]] double power_limit() const {
    const std::vector<SettingState> states = GuardClient(machine, gpu).describe();
    return states.at(static_cast<std::size_t>(SettingKind::power_limit)).actual.number_or(0);
  }

  TargetMachine machine{"", std::filesystem::read_symlink("/proc/self/exe").parent_path() /
                                "../lib/gwatt/libnvidia-ml.so.1"};
  std::string gpu = "GPU-9e3779b1-5100-4000-8000-000000000000";
};

// Such a request may notice the guard's death before the lease's own thread does.
TEST_F(ReplacedGuard, RestoresAlsoIfItWasStartedForARequestThatHoldsNothing) {
  for (const char* const verb : {"renew", "describe"}) {
    GuardClient client(machine, gpu);
    client.ask("hold", {{SettingKind::power_limit, 300}});
    const pid_t first = guard_in_journal();
    ASSERT_GT(first, 0);
    kill(first, SIGKILL);
    client.process()->wait_for_exit();
    client.ask(verb);
    ASSERT_NE(guard_in_journal(), first) << verb;
    EXPECT_EQ(power_limit(), 300) << verb;
    client.drop_process();
    const os::Instant deadline = os::Clock::now() + 60s;
    while (guard_in_journal() != 0 && os::Clock::now() < deadline)
      std::this_thread::sleep_for(10ms);
    EXPECT_EQ(power_limit(), 700) << verb;
  }
}

}  // namespace
}  // namespace gwatt::control
