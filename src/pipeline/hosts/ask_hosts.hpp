// Puts one question to all hosts at once, and waits a limited time for their answers.
#pragma once

#include "pipeline/hosts/host_connection.hpp"
#include "pipeline/hosts/host_threads.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// A host has this long for its answer. nvidia-smi takes seconds on GPUs that it must attach.
inline constexpr os::Duration max_answer_time = 10s;

template <class Answer>
struct HostAnswer {
  std::optional<Answer> answer = {};
  std::string failure = "it does not answer";  ///< This says why there is no answer.
};

/// Returns an entry for each of `source.hosts`. `ask` runs on a thread that may outlive the call,
/// and may throw Error. Once a host has answered, one that has yet to let gwatt in gets 3 s more.
/// Once `is_enough` holds for an answer, all others get 1 s more.
template <class Answer>
std::vector<HostAnswer<Answer>> ask_hosts(
    const SourceOptions& source, std::function<Answer(HostConnection&)> ask,
    const std::function<bool(const Answer&)>& is_enough = {}) {
  // An empty report says that the host has let gwatt in.
  using Threads = HostThreads<std::optional<HostAnswer<Answer>>>;
  Threads threads(source.hosts.size(), [source, ask = std::move(ask)](
                                           const typename Threads::Context& context) {
    for (int tries = 1;; ++tries) {
      try {
        HostConnection connection(source.hosts[context.host], source.gpus, context.stop());
        if (connection.shell() != nullptr) context.report({});
        return context.report(HostAnswer<Answer>{ask(connection), ""});
      } catch (const std::exception& error) {
        // A jump host drops some of many logins that come at once.
        const std::string_view reason = error.what();
        const bool was_dropped =
            reason.starts_with("Connection closed by") || reason.starts_with("Connection reset by");
        if (!was_dropped || tries == 4 ||
            os::wait_readable(context.stop(), os::Clock::now() + tries * 300ms))
          return context.report(HostAnswer<Answer>{{}, error.what()});
      }
    }
  });
  std::vector<HostAnswer<Answer>> answers(source.hosts.size());
  // A host that has finished has no deadline.
  std::vector<os::Instant> deadlines(answers.size(), os::Clock::now() + max_answer_time + 1s);
  std::vector<bool> is_in(answers.size());
  os::Instant login_deadline = os::Instant::max(), last_deadline = os::Instant::max();
  while (true) {
    os::Instant deadline;
    for (std::size_t host = 0; host < answers.size(); ++host)
      deadline = std::max(
          deadline, is_in[host] ? deadlines[host] : std::min(deadlines[host], login_deadline));
    auto report = threads.next(std::min(deadline, last_deadline));
    if (!report) return answers;
    auto& [host, answer] = *report;
    const os::Instant now = os::Clock::now();
    is_in[host] = true;
    deadlines[host] = answer ? os::Instant() : now + max_answer_time + 1s;
    if (!answer) continue;
    if (answer->answer) login_deadline = std::min(login_deadline, now + 3s);
    if (answer->answer && is_enough && is_enough(*answer->answer))
      last_deadline = std::min(last_deadline, now + 1s);
    answers[host] = std::move(*answer);
  }
}

/// Returns the host's snapshot, dated by this machine's clock.
inline Snapshot snapshot_of(HostConnection& connection) {
  Snapshot snapshot = connection.next(1s, max_answer_time - 1s).tick.snapshot;
  snapshot.time = os::unix_time();
  for (XidEvent& event : snapshot.events) event.time = snapshot.time.number_or(0);
  return snapshot;
}

}  // namespace gwatt::app
