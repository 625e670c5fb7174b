#include "features/exporter/service.hpp"

#include <malloc.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "features/exporter/http_routes.hpp"
#include "features/exporter/textfile.hpp"
#include "features/exporter/user_names.hpp"
#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/jobs_text.hpp"
#include "lib/os/background.hpp"
#include "pipeline/sampler.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

using namespace std::chrono_literals;

// Tells a trouble when it begins, and not again while it lasts.
class NewProblemLog {
 public:
  void warn_of_new(const std::vector<std::string>& present) {
    for (const std::string& problem : present) {
      if (!told_.contains(problem)) warn("warning: " + problem);
    }
    told_ = {present.begin(), present.end()};
  }

 private:
  std::set<std::string> told_;
};

// Many users together must not pass what a scraper takes: VictoriaMetrics's limit is 16 MiB.
// `share` is each one's part of the limits, as the last reading has found it.
metrics::AllJobMetrics read_within(const metrics::UserLimits& limits, double& share) {
  constexpr double users_with_full_room = 4;
  while (true) {
    metrics::UserLimits own = limits;
    own.series = static_cast<std::size_t>(static_cast<double>(limits.series) * share);
    metrics::AllJobMetrics jobs = metrics::read_jobs(metrics::runtime_path(), own);
    std::set<uid_t> users;
    for (const metrics::JobMetrics& job : jobs.jobs) users.insert(job.user);
    const double fair =
        users_with_full_room / std::max(static_cast<double>(users.size()), users_with_full_room);
    if (std::exchange(share, fair) <= fair) return jobs;
  }
}

// Returns only at the end of --from.
void keep_sampling(const SourceOptions& source, const ReadingPlan& plan, Exporter& exporter) {
  Sampler sampler(
      open_origin(source, warn),
      {.plan = plan, .normalizing = Normalizer::Options{.is_prompt = true}, .explains = true});
  sampler.origin().warm_up(plan.query);
  sampler.run(exporter);
  if (!exporter.age()) throw Error(Failure::failed, "--from gave no snapshot. Name another file");
  if (source.plain_file()) return exporter.keep_the_last();
  warn("warning: the input has ended, and its readings will go stale");
}

void keep_reading_programs(const metrics::UserLimits& limits,
                           const std::vector<std::string_view>& reserved, os::Duration interval,
                           Exporter& exporter) {
  constexpr int parts_of_the_time = 20;
  double share = 1;
  UserNames names;
  NewProblemLog problems;
  while (true) {
    const os::Instant begun = os::Clock::now();
    try {
      const metrics::AllJobMetrics jobs = read_within(limits, share);
      exporter.set_programs_text(metrics::jobs_text(jobs, names.of(jobs), reserved));
      problems.warn_of_new(jobs.notices);
    } catch (const std::exception& error) {
      exporter.set_programs_text({});
      problems.warn_of_new({std::string("no programs' metrics: ") + error.what()});
    }
    // A lock or a directory server may have been waited for, so the pause has a bound.
    const os::Duration rest =
        std::min<os::Duration>(parts_of_the_time * (os::Clock::now() - begun), 10s);
    std::this_thread::sleep_until(begun + std::max(interval, rest));
  }
}

void keep_writing(const Textfile& file, os::Duration interval, Exporter& exporter) {
  NewProblemLog problems;
  std::shared_ptr<const std::string> written;
  while (true) {
    std::this_thread::sleep_for(std::min<os::Duration>(interval / 2, 250ms));
    const std::shared_ptr<const std::string> text = exporter.metrics();
    if (std::exchange(written, text) == text) continue;
    try {
      file.replace(*text);
      problems.warn_of_new({});
    } catch (const Error& error) {
      problems.warn_of_new({error.what()});
    }
  }
}

// Prometheus's own, dcgm-exporter's, and those of node_exporter, which refuses to have one twice.
std::vector<std::string_view> reserved_names(const ServiceOptions& options) {
  std::vector<std::string_view> reserved{"up", "scrape_", "ALERTS_", "DCGM_"};
  if (options.textfile) reserved.insert(reserved.end(), {"node_", "go_", "process_", "promhttp_"});
  return reserved;
}

// The threads may be stuck in a driver, so the command only ever ends at once.
[[noreturn]] void end_with(const std::exception& error) {
  const auto* const known = dynamic_cast<const Error*>(&error);
  known != nullptr ? warn_of(*known) : warn(error.what());
  std::_Exit(static_cast<int>(known != nullptr ? known->failure() : Failure::failed));
}

void start_or_exit(std::function<void()> work) {
  const bool has_started = os::run_in_background([work = std::move(work)] {
    try {
      work();
    } catch (const std::exception& error) {
      end_with(error);
    }
  });
  if (!has_started) throw Error(Failure::failed, "cannot start a thread. Raise `ulimit -u`");
}

// An early scrape waits in the socket's queue, unless the driver takes long to start.
void await_first_sample(const Exporter& exporter) {
  const os::Instant deadline = os::Clock::now() + 3s;
  while (!exporter.age() && os::Clock::now() < deadline) std::this_thread::sleep_for(5ms);
}

void keep_memory_small() {
#ifdef __GLIBC__
  // Or glibc keeps, for each thread, the most that it has ever needed.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
}

}  // namespace

void serve(const SourceOptions& source, const ServiceOptions& options) {
  const std::optional<Textfile> textfile(options.textfile);
  const os::Duration interval = os::from_seconds(options.exporter.interval);
  Query query = Query::everything();
  query.interval = interval;
  if (!options.reads_profiling_counters) query.leave_out_profiling_counters();

  Exporter exporter(options.exporter);
  HttpRoutes routes(exporter, options.token);
  std::optional<HttpServer> server;
  if (options.listen) {
    const ListenAddress& address = *options.listen;
    server.emplace(address.host, address.port,
                   [&](const HttpRequest& request) { return routes.answer(request); });
    if (server->is_on_loopback()) routes.answer_only_to(address.host);
  }
  keep_memory_small();
  succeed_on_interrupt();
  std::signal(SIGTERM, [](int) { _exit(0); });  // A container's first process ignores the default.
  try {
    if (options.limits.series > 0 && !source.from) {
      start_or_exit([&] {
        keep_reading_programs(options.limits, reserved_names(options), interval, exporter);
      });
    }
    start_or_exit([&] { keep_sampling(source, {query, interval}, exporter); });
    await_first_sample(exporter);
    const std::string what = source.settings.demo && !source.from ? "simulated GPUs" : "metrics";
    if (textfile) {
      textfile->replace(*exporter.metrics());
      warn("writing " + what + " to " + textfile->path());
      if (server) start_or_exit([&] { keep_writing(*textfile, interval, exporter); });
    }
    if (!server) return keep_writing(textfile.value(), interval, exporter);
    warn("serving " + what + " at http://" + server->address() + "/metrics");
    if (!server->is_on_loopback() && options.token.empty()) {
      warn("warning: whoever reaches this port sees who uses the GPUs. --token-file prevents that");
    }
    server->run();
  } catch (const std::exception& error) {
    end_with(error);
  }
}

}  // namespace gwatt::app
