#include "pipeline/progress/servers/server_poller.hpp"

#include <mutex>

#include "lib/model/error.hpp"
#include "lib/os/background.hpp"
#include "lib/os/steady_condition.hpp"
#include "lib/text/secrets.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/http/http_client.hpp"
#include "pipeline/progress/servers/server_counts.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration poll_interval = 500ms, idle_poll_interval = 5s, idle_after = 30s;
// A server that is this late with its answer has no gauges, rather than old ones.
constexpr os::Duration max_gauge_age = 2s;
constexpr long poll_timeout_seconds = 5;
constexpr std::size_t max_exposition_bytes = 8U << 20U;
// A server at work takes more of a core than it did when it last proved idle, as under frequent
// health checks. These shares of a core bound that threshold.
constexpr double min_working_cpu_share = 0.005, max_idle_cpu_share = 0.25;

os::Duration cpu_time_of(unsigned pid) {
  clockid_t clock{};
  return clock_getcpuclockid(static_cast<pid_t>(pid), &clock) == 0 ? os::read_clock(clock)
                                                                   : os::Duration();
}

}  // namespace

struct ServerPoller::Shared {
  explicit Shared(std::optional<FoundServer> found) : server(std::move(found)), counts(!server) {}

  std::optional<FoundServer> server;
  std::string url, title;

  // Only the thread that asks uses these.
  std::optional<HttpClient> client;
  os::Duration cpu_time{};
  os::Instant cpu_read_at;
  double cpu_share = 0, working_cpu_share = min_working_cpu_share;

  std::mutex mutex;
  os::SteadyCondition finished;
  ServerCounts counts;
  bool is_asking = false, asks_again = false, is_forced = false;
  bool has_news = false, has_answered = false, has_refused = false;
  bool is_starting = false, has_late_baseline = false;
  std::string failure;
  os::Instant active_at = os::Clock::now(), answered_at;

  HttpClient::HttpReply get(const std::string& target) {
    if (!client) client.emplace(title, std::vector<std::string>());
    return client->get_directly(target, poll_timeout_seconds, max_exposition_bytes);
  }

  // A request for llama.cpp's metrics wakes it and puts off its sleep. One for /props does neither.
  bool should_be_left_alone(const FoundServer& found, bool is_wanted) {
    if (!found.command.may_sleep) return false;
    cpu_share = is_wanted ? 0
                          : os::to_seconds(cpu_time_of(found.pid) - cpu_time) /
                                os::to_seconds(os::Clock::now() - cpu_read_at);
    if (!is_wanted && cpu_share < working_cpu_share) {
      working_cpu_share =
          std::max({0.98 * working_cpu_share, std::min(3 * cpu_share, working_cpu_share),
                    min_working_cpu_share});
      return true;
    }
    std::string properties = get(url.substr(0, url.rfind('/')) + "/props").body;
    std::erase(properties, ' ');
    return text::contains(properties, R"("is_sleeping":true)");
  }

  void note_reply(const HttpClient::HttpReply& reply) {
    const long status = reply.status;
    failure = status == 200 ? "" : "it answers with status " + std::to_string(status);
    // A server that is loading its model says 503.
    has_refused = server && status != 200 && status != 429 && (status < 500 || status == 501);
    // llama.cpp's router says 400, and its models are servers of their own.
    if (server && status == 400) failure.clear();
    if (status != 200) return;
    counts.add(reply.body);
    has_news = true;
    answered_at = os::Clock::now();
    if (counts.is_active()) active_at = os::Clock::now();
    if (std::exchange(has_answered, true) && !counts.is_active())
      working_cpu_share = std::clamp(3 * cpu_share, working_cpu_share, max_idle_cpu_share);
  }

  void ask(std::unique_lock<std::mutex>& lock) {
    const bool is_wanted = std::exchange(is_forced, false) || counts.is_active();
    lock.unlock();
    std::optional<HttpClient::HttpReply> reply;
    std::string cause;
    bool is_down = false;
    try {
      if (!server || (server->listener.is_open() && !should_be_left_alone(*server, is_wanted)))
        reply = get(url);
    } catch (const std::exception& error) {
      cause = error.what();
      const auto* const known = dynamic_cast<const Error*>(&error);
      is_down = known != nullptr && known->failure() == Failure::absent;
    }
    if (server && server->command.may_sleep) cpu_time = cpu_time_of(server->pid);
    cpu_read_at = os::Clock::now();
    lock.lock();
    is_starting = is_down && !has_answered;
    // What a server has counted before its first answer cannot be told from its earlier work.
    if (!is_down && (!reply || reply->status != 200) && !counts.has_baseline())
      has_late_baseline = true;
    if (reply) note_reply(*reply);
    if (cause.empty()) return;
    failure = cause;
    has_refused = !client;
  }

  void run() {
    std::unique_lock lock(mutex);
    while (std::exchange(asks_again, false) && !has_refused) ask(lock);
    is_asking = false;
    finished.notify_all();
  }
};

ServerPoller::ServerPoller(const FoundServer& server, bool starts_at_zero)
    : shared_(std::make_shared<Shared>(server)) {
  const ServerKind& kind = *server.command.kind;
  shared_->url =
      "http://" + server.listener.address + server.command.path_prefix + std::string(kind.path);
  shared_->title = std::string(kind.name) + " (process " + std::to_string(server.pid) + ")";
  shared_->is_forced = true;
  if (starts_at_zero) shared_->counts.assume_start_at_zero();
}

ServerPoller::ServerPoller(const std::string& url)
    : shared_(std::make_shared<Shared>(std::nullopt)) {
  shared_->url = url;
  shared_->title = text::without_credentials(url);
}

void ServerPoller::poll_if_due(bool slows_when_idle) {
  const std::lock_guard lock(shared_->mutex);
  const os::Instant now = os::Clock::now();
  const bool is_slow = slows_when_idle && now - shared_->active_at > idle_after;
  // A URL's first answer is its baseline, and so is wanted as soon as anything listens.
  const os::Duration usual = shared_->is_starting ? 0s : poll_interval;
  if (shared_->is_asking || shared_->has_refused ||
      now - polled_at_ < (is_slow ? idle_poll_interval : usual))
    return;
  polled_at_ = now;
  shared_->asks_again = true;
  shared_->is_asking = os::run_in_background([kept = shared_] { kept->run(); });
}

void ServerPoller::poll_now() {
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->asks_again = shared_->is_forced = true;
  }
  polled_at_ = {};
  poll_if_due(false);
  polled_at_ = os::Clock::now();
}

void ServerPoller::wait(os::Instant deadline) {
  std::unique_lock lock(shared_->mutex);
  shared_->finished.wait_until(lock, deadline, [&] { return !shared_->is_asking; });
}

void ServerPoller::take(JobCounters& job) {
  const std::lock_guard lock(shared_->mutex);
  shared_->counts.take(job);
  const bool is_silent = shared_->is_asking && os::Clock::now() > polled_at_ + max_gauge_age;
  if (is_silent || !shared_->failure.empty()) job.gauges.clear();
  if (!std::exchange(shared_->has_news, false)) return;
  const os::Instant until = shared_->answered_at;
  os::Instant since = std::exchange(taken_at_, until).value_or(until);
  // A server that was left alone had no work until about an interval ago.
  if (shared_->server && shared_->server->command.may_sleep)
    since = std::max(since, until - 2 * poll_interval);
  job.growth_period = {since, until};
}

std::optional<std::string> ServerPoller::problem(bool is_final) const {
  const std::lock_guard lock(shared_->mutex);
  const Shared& shared = *shared_;
  std::string cause = shared.failure;
  if (shared.has_answered && shared.has_late_baseline)
    return shared.title +
           " was asleep or silent at the start, so what it did before its first answer is not "
           "counted";
  if (shared.has_answered) {
    if (!is_final || shared.counts.has_counters() ||
        (!shared.server && shared.counts.has_metrics()))
      return std::nullopt;
    cause = shared.server ? "it lists no counter" : "no counter of it has moved";
  } else if (is_final && shared.is_asking && cause.empty()) {
    cause = "it does not answer";
  }
  if (cause.empty() || !(is_final || shared.has_refused)) return std::nullopt;
  std::string sentence = "No counts from " + shared.title + ": " + cause;
  if (!shared.server) return sentence + ". Check the URL of --scrape";
  const bool is_turned_off =
      shared.has_answered || cause.ends_with("404") || cause.ends_with("501");
  return is_turned_off ? sentence + ". " + std::string(shared.server->command.kind->remedy)
                       : sentence;
}

}  // namespace gwatt::app
