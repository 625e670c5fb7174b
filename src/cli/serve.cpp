#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/numbers.hpp"
#include "cli/serve_threads.hpp"
#include "fleet/exporter/site.hpp"
#include "lib/os/background.hpp"
#include "lib/sources/pci.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;

struct Address {
  std::string host = "127.0.0.1";
  unsigned short port = 9400;
};

Address parse_address(const std::string& typed) {
  Address address;
  const std::size_t colon = typed.rfind(':');
  if (colon != std::string::npos) address.host = typed.substr(0, colon);
  const bool has_brackets = address.host.starts_with('[') && address.host.ends_with(']');
  if (has_brackets) address.host = address.host.substr(1, address.host.size() - 2);
  const auto port = text::parse_integer<unsigned short>(typed.substr(colon + 1));
  if (!port || (!has_brackets && text::contains(address.host, ":"))) {
    throw Error(Failure::usage, "--listen '" + typed + "' is no address. Give one such as " +
                                    "127.0.0.1:9400 or [::1]:9400, or :9400 for every interface");
  }
  address.port = *port;
  return address;
}

// A GPU that fell off the bus before the exporter began is still known to the kernel. A container
// sees the cards of the whole host there, and may be given only some.
std::size_t cards_on_the_bus(const SourceOptions& source) {
  const MonitorSettings& settings = source.settings;
  const SystemRoot root(settings.sysroot);
  const bool has_other_gpus = root.is_real() && (settings.demo || !settings.nvml.empty());
  if (source.from || source.gpus || has_other_gpus || root.has_own_pids()) return 0;
  return static_cast<std::size_t>(std::ranges::count(
      find_devices(root, nvidia_vendor, display_class), "nvidia", &PciDevice::driver));
}

fleet::Exporter::Options exporter_options(const SourceOptions& source,
                                          const ServeOptions& options) {
  fleet::Exporter::Options chosen;
  chosen.interval = parse_seconds("--interval", options.interval, 0.01, 3600);
  chosen.linger = parse_seconds("--linger", options.linger, 0, 86400);
  chosen.expected_gpus = options.expect_gpus
                             ? parse_count("--expect-gpus", *options.expect_gpus, 0, 1024)
                             : cards_on_the_bus(source);
  if (options.compat) {
    const bool is_this_machine = !source.from && !source.settings.demo;
    chosen.dcgm = is_this_machine ? fleet::read_device_minors(SystemRoot(source.settings.sysroot))
                                  : fleet::DeviceMinors();
  }
  return chosen;
}

metrics::UserLimits parse_limits(const std::string& typed) {
  const double mebibytes = parse_size("--user-metrics", typed);
  if (mebibytes > 256) throw Error(Failure::usage, "--user-metrics takes a size up to 256M");
  const auto series = static_cast<std::size_t>(mebibytes * bytes_per_mib);
  return {series, 16 * series, 128 * series};
}

// Prometheus's own, dcgm-exporter's, and those of node_exporter, which refuses to have one twice.
std::vector<std::string_view> reserved_names(const ServeOptions& options) {
  std::vector<std::string_view> reserved{"up", "scrape_", "ALERTS_", "DCGM_"};
  if (options.textfile) reserved.insert(reserved.end(), {"node_", "go_", "process_", "promhttp_"});
  return reserved;
}

// The threads may be stuck in a driver, so the command only ever ends at once.
[[noreturn]] void end_with(const std::exception& error) {
  const auto* const known = dynamic_cast<const Error*>(&error);
  known != nullptr ? tell(*known) : tell(error.what());
  std::_Exit(static_cast<int>(known != nullptr ? known->failure() : Failure::failed));
}

void start(std::function<void()> work) {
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
void await_first_sample(const fleet::Exporter& exporter) {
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

void run_serve(const SourceOptions& source, const ServeOptions& options) {
  const fleet::Exporter::Options chosen = exporter_options(source, options);
  metrics::UserLimits limits = parse_limits(options.user_metrics);
  // No token guards a textfile.
  if (!options.all_users && (!options.token_file || options.textfile)) limits.only_user = geteuid();
  const Address address = options.listen ? parse_address(*options.listen) : Address();
  const bool listens = options.listen || !options.textfile;
  if (!listens && options.token_file) throw Error(Failure::usage, "--token-file needs --listen");
  const std::optional<Textfile> textfile(options.textfile);
  const os::Duration interval = os::from_seconds(chosen.interval);
  Query query = Query::everything();
  query.interval = interval;
  if (options.no_tensor) query.leave_out_profiling_counters();

  fleet::Exporter exporter(chosen);
  fleet::Site site(exporter, options.token_file ? read_token(*options.token_file) : "");
  std::optional<fleet::HttpServer> server;
  if (listens) {
    server.emplace(address.host, address.port,
                   [&](const fleet::HttpRequest& request) { return site.answer(request); });
    if (server->is_on_loopback()) site.answer_only_to(address.host);
  }
  keep_memory_small();
  succeed_on_interrupt();
  std::signal(SIGTERM, [](int) { _exit(0); });  // A container's first process ignores the default.
  try {
    if (limits.series > 0 && !source.from) {
      start([&] { keep_reading_programs(limits, reserved_names(options), interval, exporter); });
    }
    start([&] { keep_sampling(source, query, exporter); });
    await_first_sample(exporter);
    const std::string what = source.settings.demo && !source.from ? "simulated GPUs" : "metrics";
    if (textfile) {
      textfile->replace(*exporter.metrics());
      tell("writing " + what + " to " + textfile->path());
      if (server) start([&] { keep_writing(*textfile, interval, exporter); });
    }
    if (!server) return keep_writing(textfile.value(), interval, exporter);
    tell("serving " + what + " at http://" + server->address() + "/metrics");
    if (!server->is_on_loopback() && !options.token_file) {
      tell("warning: whoever reaches this port sees who uses the GPUs. --token-file prevents that");
    }
    server->run();
  } catch (const std::exception& error) {
    end_with(error);
  }
}

}  // namespace gwatt::cli
