#include "lib/control/guard_link.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/control/permission.hpp"
#include "lib/control/protocol.hpp"
#include "lib/monitor/settings.hpp"
#include "lib/os/helper_process.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

using namespace std::chrono_literals;

// Without persistence mode the driver takes seconds to attach a GPU.
constexpr auto longest_answer = 15s;
constexpr int most_deaths = 5;

// A guard takes SUDO_UID to mean that its caller is not to be trusted.
std::vector<std::string> guard_environment() {
  std::vector<std::string> variables = os::copy_of_environment();
  for (std::string& variable : variables) {
    if (variable.starts_with("SUDO_UID="))
      variable.replace(0, variable.find('='), "GWATT_HOLDER_UID");
  }
  return variables;
}

}  // namespace

GuardProcess::GuardProcess(const World& world, std::vector<std::string> environment,
                           bool through_sudo, const std::string& request) {
  auto [ours, theirs] = os::socket_pair(SOCK_SEQPACKET);
  socket_ = std::move(ours);
  send(request);
  std::vector<std::string> words{find_guard(), world.sysroot, world.nvml};
  if (through_sudo) words = {"sudo", "-n", "--", guard_for_sudo()};
  const int failure = os::spawn_helper(pid_, find_probe(), words, {{theirs.get(), STDIN_FILENO}},
                                       os::pointers_to(environment).data());
  if (failure == 0) return;
  if (through_sudo) throw GuardGone();
  throw Error(Failure::failed, "cannot start " + words[0] + ": " + os::describe_errno(failure));
}

GuardProcess::~GuardProcess() {
  hang_up();
  os::reap(pid_, 200ms);
}

void GuardProcess::send(const std::string& request) const {
  ::send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::string GuardProcess::receive() {
  if (!os::wait_readable(socket_.get(), os::Clock::now() + longest_answer)) {
    hang_up();
    was_revoked_ = true;
    throw Error(
        Failure::failed,
        "its driver has not answered for " + std::to_string(longest_answer.count()) +
            " s. The settings go back when it does; `gwatt clocks` shows whether they have");
  }
  std::string packet(65536, '\0');
  ssize_t size = recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  // One that ended with a request unread gives a reset, and after it its last words.
  if (size < 0) size = recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size < 2) throw GuardGone();
  const int status = packet[0] - '0';
  packet = packet.substr(2, static_cast<std::size_t>(size) - 2);
  if (status == 0) return packet;
  was_revoked_ = status == protocol::revoked;
  throw Error(status >= 1 && status <= 4 ? static_cast<Failure>(status) : Failure::failed, packet);
}

// Unlike closing, this also works when a fork has a copy.
void GuardProcess::hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

void GuardProcess::wait_for_its_end() const {
  while (!os::wait_for(socket_.get(), POLLRDHUP, os::Clock::now() + 1h)) {
  }
}

bool GuardProcess::was_revoked() {
  char status = 0;
  return was_revoked_ || (recv(socket_.get(), &status, 1, MSG_DONTWAIT | MSG_PEEK) == 1 &&
                          status - '0' == protocol::revoked);
}

GuardLink::GuardLink(World world, std::string device)
    : world_(std::move(world)), device_(std::move(device)), environment_(guard_environment()) {}

bool GuardLink::may_use_sudo() const { return world_.is_real() && geteuid() != 0; }

std::string GuardLink::exchange(const std::string& request) {
  for (int deaths = 1;; ++deaths) {
    try {
      if (process_) {
        process_->send(request);
      } else {
        process_ = std::make_shared<GuardProcess>(world_, environment_, through_sudo_, request);
      }
      return process_->receive();
    } catch (const GuardGone&) {
      process_.reset();
      if (deaths == most_deaths || (through_sudo_ && !sudo_has_worked_)) throw;
    }
  }
}

std::string GuardLink::ask(std::string_view verb, const Values& values) {
  const std::string request = std::string(protocol::version).append(" ").append(verb) + " " +
                              device_ + " " + values_text(values);
  std::string refusal = "changing it needs root";
  while (true) {
    try {
      std::string answer = exchange(request);
      sudo_has_worked_ = through_sudo_;
      return answer;
    } catch (const GuardGone&) {
      if (!through_sudo_ || sudo_has_worked_) throw;
      through_sudo_ = false;
      throw how_to_allow(refusal + ", and `sudo -n` does not run gwatt-guard");
    } catch (const Error& error) {
      if (error.failure() != Failure::no_permission) throw;
      refusal = error.what();
      if (through_sudo_ || !may_use_sudo()) throw beyond_sudo(refusal, world_.is_real());
      through_sudo_ = true;
      process_.reset();
    }
  }
}

std::vector<KnobState> GuardLink::describe(const Values& wanted) {
  while (true) {
    const std::string answer = ask("describe");
    std::vector<std::string_view> lines = text::split(answer, '\n');
    lines.resize(knobs.size());
    std::vector<KnobState> states;
    bool needs_root = false;
    for (const KnobInfo& info : knobs) {
      const KnobState& state = states.emplace_back(KnobState::parse(lines[states.size()]));
      needs_root =
          needs_root || (wanted.contains(info.knob) && state.failure == Failure::no_permission);
    }
    if (!needs_root || through_sudo_ || !may_use_sudo()) return states;
    through_sudo_ = true;
    process_.reset();
  }
}

}  // namespace gwatt::control
