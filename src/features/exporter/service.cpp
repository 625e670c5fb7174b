#include "features/exporter/service.hpp"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "features/exporter/http_routes.hpp"
#include "features/exporter/user_names.hpp"
#include "features/record/history_writer.hpp"
#include "features/record/writer_thread.hpp"
#include "lib/metrics/job_directory.hpp"
#include "lib/model/error.hpp"
#include "lib/os/background.hpp"
#include "lib/os/duty_cycle_limiter.hpp"
#include "pipeline/progress/counter_source.hpp"
#include "pipeline/sampler.hpp"
#include "render/console.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {
namespace {

// Returns the file for --textfile, which in a directory is gwatt.prom. It refuses any other file.
std::string textfile_path(std::string path) {
  if (path.empty()) throw_write_error(path, ENOENT, "--textfile");
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) path += "/gwatt.prom";
  if (stat(path.c_str(), &status) != 0) return path;
  if (S_ISREG(status.st_mode) && (status.st_size == 0 || path.ends_with(".prom") ||
                                  os::read_file(path, 16).text_or("").starts_with("# HELP "))) {
    return path;
  }
  throw Error(Failure::failed, path + " exists, and holds no metrics. Give --textfile a name " +
                                   "that ends in .prom, or node_exporter's directory");
}

// node_exporter reads only *.prom, so it never sees the half-written temporary file.
void replace_textfile(const std::string& path, std::string_view text) {
  const int failure = os::replace_file(path, path + ".gwatt-draft", text);
  if (failure != 0) throw_write_error(path, failure, "--textfile");
}

// Warns of a problem when it begins, and not again while it lasts.
class ProblemWarner {
 public:
  void warn_of_new(const std::vector<std::string>& present) {
    for (const std::string& problem : present) {
      if (!reported_.contains(problem)) warn("warning: " + problem);
    }
    reported_ = {present.begin(), present.end()};
  }

 private:
  std::set<std::string> reported_;
};

// All users together must stay within a scraper's limit, which is 16 MiB in VictoriaMetrics.
// `share` is each user's fraction of `limits`, and carries over to the next call.
metrics::AllJobMetrics read_jobs_within_limits(const metrics::UserLimits& limits, double& share) {
  constexpr double max_users_at_full_limit = 4;
  while (true) {
    metrics::UserLimits own = limits;
    own.series = static_cast<std::size_t>(static_cast<double>(limits.series) * share);
    metrics::AllJobMetrics jobs = metrics::read_jobs(metrics::runtime_path(), own);
    std::set<uid_t> users;
    for (const metrics::JobMetrics& job : jobs.jobs) users.insert(job.user);
    const double fair = max_users_at_full_limit /
                        std::max(static_cast<double>(users.size()), max_users_at_full_limit);
    if (std::exchange(share, fair) <= fair) return jobs;
  }
}

// Adds to each tick the counters that gwatt finds by itself.
class CountingSink : public Sink {
 public:
  CountingSink(Exporter& exporter, CounterSources sources)
      : exporter_(exporter), sources_(std::move(sources)) {}

  void add(Tick tick) override {
    if (!sources_.empty() && limiter_.is_due())
      limiter_.run([&] { tick.counters = read_all_jobs(sources_); });
    problems_.warn_of_new(collect_from_sources(sources_, &CounterSource::problems));
    exporter_.add(std::move(tick));
  }

 private:
  Exporter& exporter_;
  CounterSources sources_;
  os::DutyCycleLimiter limiter_{50};
  ProblemWarner problems_;
};

// Hands each tick to the history too, and tells of the history's failures.
class HistorySink : public Sink {
 public:
  HistorySink(WriterThread history, Exporter& exporter, Sink& next)
      : history_(std::move(history)), exporter_(exporter), next_(next) {}

  void add(Tick tick) override {
    history_.add(tick);
    next_.add(std::move(tick));
    report();
  }

  void finish() {
    history_.drain();
    report();
  }

 private:
  void report() {
    const std::string problem = history_.problem();
    exporter_.set_history_failing(!problem.empty());
    if (std::exchange(reported_, problem) == problem) return;
    warn(problem.empty() ? "the history is being written again"
                         : "warning: serving goes on without a history: " + problem);
  }

  WriterThread history_;
  Exporter& exporter_;
  Sink& next_;
  std::string reported_;
};

// This returns only when the input of --from ends.
void run_sampling_loop(const SourceOptions& source, const ReadingPlan& plan,
                       const ServiceOptions& options, Exporter& exporter) {
  const metrics::UserLimits& limits = options.limits;
  Sampler sampler(
      open_origin(source, warn),
      {.plan = plan, .normalizing = Normalizer::Options{.is_immediate = true}, .warns = true});
  sampler.origin().warm_up(plan.query);
  const bool reads_jobs = limits.series > 0 && source.is_this_machine();
  CountingSink sink(exporter, reads_jobs
                                  ? automatic_counter_sources({.only_user = limits.only_user})
                                  : CounterSources());
  if (options.history) {
    const Value interval = source.from ? Value() : options.exporter.interval;
    WriterThread history(
        std::make_unique<HistoryWriter>(*options.history, interval),
        {.stalled = "writing to " + options.history->directory + " has stalled. Check its disk",
         .tries_again = true,
         .waits_for_disk = source.plain_file().has_value()});
    HistorySink both(std::move(history), exporter, sink);
    sampler.run(both);
    both.finish();
  } else {
    sampler.run(sink);
  }
  if (!exporter.age()) throw Error(Failure::failed, "--from gave no snapshot. Name another file");
  if (source.plain_file()) return exporter.keep_last_sample_fresh();
  warn("warning: the input has ended, and its readings will go stale");
}

void run_program_metrics_loop(const metrics::UserLimits& limits,
                              const std::vector<std::string_view>& reserved, os::Duration interval,
                              Exporter& exporter) {
  constexpr int pause_factor = 20;
  double share = 1;
  UserNames names;
  ProblemWarner problems;
  while (true) {
    const os::Instant begun = os::Clock::now();
    try {
      const metrics::AllJobMetrics jobs = read_jobs_within_limits(limits, share);
      exporter.set_programs_text(metrics::jobs_text(jobs, names.of(jobs), reserved));
      problems.warn_of_new(jobs.notices);
    } catch (const std::exception& error) {
      exporter.set_programs_text({});
      problems.warn_of_new({std::string("no programs' metrics: ") + error.what()});
    }
    // The pause is capped, since the time may have been a wait for a lock or a directory server.
    const os::Duration pause =
        std::min<os::Duration>(pause_factor * (os::Clock::now() - begun), 10s);
    std::this_thread::sleep_until(begun + std::max(interval, pause));
  }
}

void run_textfile_loop(const std::string& path, os::Duration interval, Exporter& exporter) {
  ProblemWarner problems;
  std::shared_ptr<const std::string> written;
  while (true) {
    std::this_thread::sleep_for(std::min<os::Duration>(interval / 2, 250ms));
    const std::shared_ptr<const std::string> text = exporter.metrics();
    if (std::exchange(written, text) == text) continue;
    try {
      replace_textfile(path, *text);
      problems.warn_of_new({});
    } catch (const Error& error) {
      problems.warn_of_new({error.what()});
    }
  }
}

// These names belong to Prometheus, dcgm-exporter and node_exporter, which refuses duplicates.
std::vector<std::string_view> reserved_names(const ServiceOptions& options) {
  std::vector<std::string_view> reserved{"up", "scrape_", "ALERTS_", "DCGM_"};
  if (options.textfile) reserved.insert(reserved.end(), {"node_", "go_", "process_", "promhttp_"});
  return reserved;
}

// The process exits without joining its threads, since they may be stuck in a driver.
[[noreturn]] void exit_with_error(const std::exception& error) {
  const auto* const known = dynamic_cast<const Error*>(&error);
  known != nullptr ? warn_of(*known) : warn(error.what());
  std::_Exit(static_cast<int>(known != nullptr ? known->failure() : Failure::failed));
}

void start_thread(std::function<void()> work) {
  const bool has_started = os::run_in_background([work = std::move(work)] {
    try {
      work();
    } catch (const std::exception& error) {
      exit_with_error(error);
    }
  });
  if (!has_started) throw Error(Failure::failed, "cannot start a thread. Raise `ulimit -u`");
}

// An early scrape waits in the socket's queue, unless the driver takes long to start.
void await_first_sample(const Exporter& exporter) {
  const os::Instant deadline = os::Clock::now() + 3s;
  while (!exporter.age() && os::Clock::now() < deadline) std::this_thread::sleep_for(5ms);
}

const TlsContext* current_tls(WebSecurity* security) {
  if (security == nullptr) return nullptr;
  security->refresh();
  return security->tls();
}

void announce(const std::string& what, const HttpServer& server, bool has_tls, bool is_protected) {
  warn("serving " + what + (has_tls ? " at https://" : " at http://") + server.address() +
       "/metrics");
  if (!server.is_on_loopback() && !is_protected)
    warn(
        "warning: whoever reaches this port sees who uses the GPUs. --web.config.file or "
        "--token-file prevents that");
}

void keep_memory_small() {
#ifdef __GLIBC__
  // Otherwise glibc keeps, for each thread, the most memory that it has ever needed.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
}

}  // namespace

void serve(const SourceOptions& source, ServiceOptions options) {
  const auto security =
      options.web_config_file ? std::make_unique<WebSecurity>(*options.web_config_file) : nullptr;
  const bool is_protected =
      !options.token.empty() || (security && security->config().demands_identity());
  // Nothing protects a textfile.
  if (!options.exports_all_users && (!is_protected || options.textfile))
    options.limits.only_user = geteuid();
  const std::string textfile = options.textfile ? textfile_path(*options.textfile) : "";
  const os::Duration interval = os::from_seconds(options.exporter.interval);
  Query query = Query::everything().with_allocations();
  query.interval = interval;
  if (!options.reads_profiling_counters) query.leave_out_profiling_counters();

  Exporter exporter(options.exporter);
  HttpRoutes routes(exporter, options.token, security.get());
  std::optional<HttpServer> server;
  if (options.listen) {
    const ListenAddress& address = *options.listen;
    server.emplace(
        address.host, address.port,
        [&](const HttpRequest& request) { return routes.answer(request); },
        [&] { return current_tls(security.get()); });
    if (server->is_on_loopback()) routes.restrict_host_header(address.host);
  }
  keep_memory_small();
  succeed_on_interrupt();
  std::signal(SIGTERM, [](int) { _exit(0); });  // A container's first process ignores the default.
  try {
    if (options.limits.series > 0 && source.is_this_machine()) {
      start_thread([&] {
        run_program_metrics_loop(options.limits, reserved_names(options), interval, exporter);
      });
    }
    start_thread([&] { run_sampling_loop(source, {query, interval}, options, exporter); });
    await_first_sample(exporter);
    const std::string what =
        source.settings.demo && source.is_this_machine() ? "simulated GPUs" : "metrics";
    if (options.textfile) {
      replace_textfile(textfile, *exporter.metrics());
      warn("writing " + what + " to " + textfile);
      if (server) start_thread([&] { run_textfile_loop(textfile, interval, exporter); });
    }
    if (!server) return run_textfile_loop(textfile, interval, exporter);
    announce(what, *server, current_tls(security.get()) != nullptr, is_protected);
    server->run();
  } catch (const std::exception& error) {
    exit_with_error(error);
  }
}

}  // namespace gwatt::app
