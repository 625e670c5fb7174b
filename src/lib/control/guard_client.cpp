#include "lib/control/guard_client.hpp"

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

// Without persistence mode the driver takes seconds to attach a GPU.
constexpr auto answer_timeout = 15s;
constexpr int max_guard_deaths = 5;

// SUDO_UID is renamed, since a guard takes it to mean that its caller is not to be trusted.
std::vector<std::string> guard_environment() {
  std::vector<std::string> variables = os::copy_of_environment();
  for (std::string& variable : variables) {
    if (variable.starts_with("SUDO_UID="))
      variable.replace(0, variable.find('='), "GWATT_HOLDER_UID");
  }
  return variables;
}

}  // namespace

GuardProcess::GuardProcess(const TargetMachine& machine, std::vector<std::string> environment,
                           bool through_sudo, const std::string& request) {
  auto [ours, theirs] = os::socket_pair(SOCK_SEQPACKET);
  socket_ = std::move(ours);
  send(request);
  std::vector<std::string> words{find_guard(), machine.sysroot, machine.nvml};
  if (through_sudo) words = {"sudo", "-n", "--", guard_for_sudo()};
  const int failure = os::spawn_helper(pid_, find_probe(), words, {{theirs.get(), STDIN_FILENO}},
                                       os::to_c_string_array(environment).data());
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
  if (!os::wait_readable(socket_.get(), os::Clock::now() + answer_timeout)) {
    hang_up();
    was_revoked_ = true;
    throw Error(
        Failure::failed,
        "its driver has not answered for " + std::to_string(answer_timeout.count()) +
            " s. The settings go back when it does; `gwatt clocks` shows whether they have");
  }
  std::string packet(65536, '\0');
  ssize_t size = recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  // A guard that ended with a request unread gives one ECONNRESET, followed by its last message.
  if (size < 0) size = recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size < 2) throw GuardGone();
  const int status = packet[0] - '0';
  packet = packet.substr(2, static_cast<std::size_t>(size) - 2);
  if (status == 0) return packet;
  was_revoked_ = status == protocol::revoked;
  // A holder that was stopped for a while may take the GPU again.
  if (was_revoked_ && packet == protocol::not_renewed) throw Error(Failure::absent, packet);
  throw Error(status >= 1 && status <= 4 ? static_cast<Failure>(status) : Failure::failed, packet);
}

// Unlike close(), shutdown() also works when a fork has a copy of the socket.
void GuardProcess::hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

void GuardProcess::wait_for_exit() const {
  while (!os::wait_for(socket_.get(), POLLRDHUP, os::Clock::now() + 1h)) {
  }
}

bool GuardProcess::was_revoked() {
  char status = 0;
  return was_revoked_ || (recv(socket_.get(), &status, 1, MSG_DONTWAIT | MSG_PEEK) == 1 &&
                          status - '0' == protocol::revoked);
}

GuardClient::GuardClient(TargetMachine machine, std::string device)
    : machine_(std::move(machine)), device_(std::move(device)), environment_(guard_environment()) {}

bool GuardClient::may_use_sudo() const { return machine_.is_real() && geteuid() != 0; }

std::string GuardClient::exchange(const std::string& request, bool holds) {
  for (int deaths = 1;; ++deaths) {
    try {
      if (!process_ && !holds && !last_hold_.empty()) {
        process_ =
            std::make_shared<GuardProcess>(machine_, environment_, through_sudo_, last_hold_);
        process_->receive();
      }
      if (process_) {
        process_->send(request);
      } else {
        process_ = std::make_shared<GuardProcess>(machine_, environment_, through_sudo_, request);
      }
      return process_->receive();
    } catch (const GuardGone&) {
      process_.reset();
      if (deaths == max_guard_deaths || (through_sudo_ && !sudo_has_worked_)) throw;
    }
  }
}

std::string GuardClient::ask(std::string_view verb, const SettingValues& values) {
  const std::string request = std::string(protocol::version).append(" ").append(verb) + " " +
                              device_ + " " + values_text(values);
  const bool holds = verb == "hold" || verb == "override";
  if (verb == "release") last_hold_.clear();
  std::string refusal = "changing it needs root";
  while (true) {
    try {
      std::string answer = exchange(request, holds);
      if (holds) last_hold_ = request;
      sudo_has_worked_ = through_sudo_;
      return answer;
    } catch (const GuardGone&) {
      if (!through_sudo_ || sudo_has_worked_) throw;
      through_sudo_ = false;
      throw sudo_refused_error(refusal + ", and `sudo -n` does not run gwatt-guard");
    } catch (const Error& error) {
      if (error.failure() != Failure::no_permission) throw;
      refusal = error.what();
      if (through_sudo_ || !may_use_sudo()) throw permission_error(refusal, machine_.is_real());
      through_sudo_ = true;
      process_.reset();
    }
  }
}

std::vector<SettingState> GuardClient::describe(const SettingValues& wanted) {
  while (true) {
    const std::string answer = ask("describe");
    std::vector<std::string_view> lines = text::split(answer, '\n');
    lines.resize(setting_table.size());
    std::vector<SettingState> states;
    bool needs_root = false;
    for (const SettingInfo& info : setting_table) {
      const SettingState& state = states.emplace_back(SettingState::parse(lines[states.size()]));
      needs_root =
          needs_root || (wanted.contains(info.kind) && state.failure == Failure::no_permission);
    }
    if (!needs_root || through_sudo_ || !may_use_sudo()) return states;
    through_sudo_ = true;
    process_.reset();
  }
}

}  // namespace gwatt::control
