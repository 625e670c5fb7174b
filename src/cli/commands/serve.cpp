#include "cli/history_options.hpp"
#include "cli/options.hpp"
#include "features/exporter/service.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/sources/pci.hpp"
#include "pipeline/allocations/job_mapping.hpp"
#include "pipeline/allocations/slurm_config.hpp"

namespace gwatt::app {
namespace {

struct ServeOptions {
  std::optional<std::string> listen, compat, token_file, textfile, expect_gpus, web_config,
      job_mapping;
  std::string interval = "1", linger = "5m", user_metrics = "2M";
  HistoryArguments history;
  bool no_tensor = false, all_users = false;
};

ListenAddress parse_address(const std::string& typed) {
  ListenAddress address;
  const std::size_t colon = typed.rfind(':');
  if (colon != std::string::npos) address.host = typed.substr(0, colon);
  const bool has_brackets = address.host.starts_with('[') && address.host.ends_with(']');
  if (has_brackets) address.host = address.host.substr(1, address.host.size() - 2);
  const auto port = text::parse_integer<unsigned short>(typed.substr(colon + 1));
  if (!port || (!has_brackets && text::contains(address.host, ":"))) {
    usage_error("--listen '" + typed + "' is no address. Give one such as " +
                "127.0.0.1:9400 or [::1]:9400, or :9400 for every interface");
  }
  address.port = *port;
  return address;
}

// The kernel still lists a GPU that fell off the bus before the exporter began. In a container it
// lists all of the host's GPUs, of which the container may have only some.
std::size_t count_pci_gpus(const SourceOptions& source) {
  const MonitorSettings& settings = source.settings;
  const SystemRoot root(settings.sysroot);
  const bool has_other_gpus = root.is_real() && (settings.demo || !settings.nvml.empty());
  if (!source.is_this_machine() || source.gpus || has_other_gpus || root.has_own_pids()) return 0;
  return static_cast<std::size_t>(std::ranges::count(
      find_devices(root, nvidia_vendor, display_class), "nvidia", &PciDevice::driver));
}

Exporter::Options exporter_options(const SourceOptions& source, const ServeOptions& options) {
  Exporter::Options chosen;
  chosen.interval = parse_seconds("--interval", options.interval, 0.01, 3600);
  chosen.linger = parse_seconds("--linger", options.linger, 0, 86400);
  chosen.expected_gpus = options.expect_gpus
                             ? parse_count("--expect-gpus", *options.expect_gpus, 0, 1024)
                             : count_pci_gpus(source);
  // In a pod, the host name is the pod's.
  chosen.hostname = unless_empty(os::get_env("NODE_NAME").value_or(""));
  const bool is_this_machine = source.is_this_machine() && !source.settings.demo;
  const SystemRoot root(source.settings.sysroot);
  if (options.compat) chosen.dcgm = is_this_machine ? read_device_minors(root) : DeviceMinors();
  if (is_this_machine) chosen.cluster = read_slurm_cluster_name(root);
  return chosen;
}

metrics::UserLimits parse_limits(const std::string& typed) {
  const double mebibytes = parse_size("--user-metrics", typed);
  if (mebibytes > 256) usage_error("--user-metrics takes a size up to 256M");
  const auto series = static_cast<std::size_t>(mebibytes * bytes_per_mib);
  return {series, 16 * series, 128 * series};
}

void run_serve(const SourceOptions& source, const ServeOptions& options) {
  const Exporter::Options chosen = exporter_options(source, options);
  const metrics::UserLimits limits = parse_limits(options.user_metrics);
  if (options.job_mapping) {
    if (!os::exists(*options.job_mapping + "/."))
      usage_error("--hpc-job-mapping-dir " + *options.job_mapping +
                  " is no directory. Create it first");
    setenv(job_mapping_variable, options.job_mapping->c_str(), 1);
  }
  const ListenAddress address = options.listen ? parse_address(*options.listen) : ListenAddress();
  const bool listens = options.listen || !options.textfile;
  if (!listens && options.token_file) usage_error("--token-file needs --listen");
  if (!listens && options.web_config) usage_error("--web.config.file needs --listen");
  serve(source, {chosen, limits, listens ? std::optional(address) : std::nullopt,
                 options.token_file ? read_token(*options.token_file) : "", options.textfile,
                 !options.no_tensor, options.web_config, options.all_users,
                 options.history.parsed(source)});
}

}  // namespace

Command serve_command() {
  const auto to = std::make_shared<ServeOptions>();
  return with_options(
      {"serve",
       "",
       "The Prometheus exporter, with energy per user, job and pod",
       "It answers at /metrics, /healthz and /snapshot, and has a page at /.",
       {{"--listen", "HOST:PORT", &to->listen, "127.0.0.1:9400 by default; :9400 for everybody"},
        {"--token-file", "FILE", &to->token_file, "Demand this bearer token"},
        {"--web.config.file", "FILE", &to->web_config, "TLS, client certificates and passwords"},
        {"--textfile", "FILE", &to->textfile, "Write for node_exporter instead of listening"},
        {"--compat", "dcgm", &to->compat, "Add dcgm-exporter's series"},
        {"--hpc-job-mapping-dir", "DIR", &to->job_mapping,
         "Read allocations as dcgm-exporter does"},
        {"-d,--interval", "TIME", &to->interval, "Between readings (default 1s)"},
        {"--linger", "TIME", &to->linger, "Keep an ended job's counters (default 5m)"},
        {"--user-metrics", "SIZE", &to->user_metrics,
         "Room for each user's own metrics (default 2M)"},
        {"--all-users", "", &to->all_users,
         "Export every user's own metrics, even without a token"},
        {"--expect-gpus", "N", &to->expect_gpus, "How many the host should have"},
        no_tensor_option(to->no_tensor)},
       {"gwatt serve --listen :9400 --web.config.file /etc/gwatt/web.yml"},
       bind_options(run_serve, to)},
      {to->history.options()});
}

}  // namespace gwatt::app
