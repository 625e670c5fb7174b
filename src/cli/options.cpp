#include "cli/options.hpp"

#include "features/report/time_argument.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// The message leaves the value out, since that may be a secret.
std::string checked_header(const std::string& typed) {
  const std::string name = typed.substr(0, typed.find(':'));
  const std::string_view value =
      text::trim(std::string_view(typed).substr(std::min(name.size() + 1, typed.size())));
  const auto is_of_name = [](unsigned char one) {
    return std::isalnum(one) != 0 || one == '-' || one == '_';
  };
  const auto is_control = [](unsigned char one) { return std::iscntrl(one) != 0; };
  if (name.empty() || value.empty() || !std::ranges::all_of(name, is_of_name) ||
      std::ranges::any_of(value, is_control))
    usage_error("--header needs one line with a name and a value, such as 'X-Scope-OrgID: lab'");
  return name + ": " + std::string(value);
}

Value parse_rate(const std::optional<std::string>& given, const char* option, const char* variable,
                 double min, const char* example) {
  const std::string typed = given.value_or(os::get_env(variable).value_or(""));
  if (!given && typed.empty()) return {};
  const auto rate = text::parse_number(text::trim(typed));
  if (rate && *rate >= min && *rate <= 1e12) return *rate;
  usage_error(std::string(given ? option : variable) + " '" + typed + "' is no number of " +
              text::format_number(min) + " or more. Give one such as " + example +
              ", with no unit");
}

}  // namespace

double parse_percent(const std::string& option, std::string_view typed) {
  if (typed.ends_with('%')) typed.remove_suffix(1);
  const auto percent = text::parse_number(text::trim(typed));
  if (percent && *percent >= 0) return *percent / 100;
  usage_error(option + " '" + std::string(typed) + "' is no percentage. Give one such as 5");
}

std::vector<Option> ProgressArguments::options() {
  return {{"--scrape", "URL", &scrape, "Count by this Prometheus endpoint"},
          {"--no-hooks", "", &no_hooks, "Leave the job's Python alone, and count no steps"},
          {"--nvtx", "", &nvtx, "Make sections of the job's NVTX ranges"}};
}

ProgressOptions ProgressArguments::parsed() const {
  for (const std::string& url : scrape) {
    if (!url.starts_with("http://") && !url.starts_with("https://"))
      usage_error("--scrape needs a whole URL, such as http://localhost:8000/metrics");
  }
  if (std::set(scrape.begin(), scrape.end()).size() < scrape.size())
    usage_error("--scrape names a URL twice, which would count twice. Give it once");
  if (nvtx && !os::get_env("NVTX_INJECTION64_PATH").value_or("").empty())
    usage_error(
        "a profiler already reads the NVTX ranges, through NVTX_INJECTION64_PATH. Leave out "
        "--nvtx");
  return {!no_hooks, nvtx, scrape};
}

std::vector<Option> RateArguments::options() {
  return {{"--price", "PER_KWH", &price, "Give the cost at this price of electricity"},
          {"--carbon", "G_PER_KWH", &carbon, "Give the CO2 at this intensity of the grid"},
          {"--pue", "X", &pue, "Multiply the energy by this for both"},
          {"--gpu-price", "PER_HOUR", &gpu_price, "Add this rent for each GPU to the cost"}};
}

CostRates RateArguments::parsed() const {
  return {parse_rate(price, "--price", "GWATT_PRICE", 0, "0.25"),
          parse_rate(carbon, "--carbon", "GWATT_CARBON", 0, "400"),
          parse_rate(pue, "--pue", "GWATT_PUE", 1, "1.2"),
          parse_rate(gpu_price, "--gpu-price", "GWATT_GPU_PRICE", 0, "2.50")};
}

Command with_options(Command command, std::initializer_list<std::vector<Option>> groups) {
  for (const std::vector<Option>& group : groups) append_all(command.options, group);
  return command;
}

void usage_error(const std::string& message) { throw Error(Failure::usage, message); }

std::size_t parse_count(const std::string& option, const std::string& typed, std::size_t min,
                        std::size_t max) {
  const auto count = text::parse_integer<std::size_t>(typed);
  if (count && *count >= min && *count <= max) return *count;
  usage_error(option + " '" + typed + "' is no whole number from " + std::to_string(min) + " to " +
              std::to_string(max));
}

double parse_seconds(const std::string& option, const std::string& typed, double min, double max) {
  std::optional<double> seconds = text::parse_number(typed);
  if (!seconds) seconds = parse_offset(text::trim(typed));
  if (seconds && *seconds >= min && *seconds <= max) return *seconds;
  usage_error(option + " '" + typed + "' is no time from " + text::format_number(min) + " to " +
              text::format_fixed(max, 0) + " s. Give one such as 0.5, 90s or 5m");
}

double parse_size(const std::string& option, const std::string& typed) {
  const std::string size = text::lower(text::trim(typed));
  const std::size_t digits = std::min(size.find_first_not_of("0123456789."), size.size());
  const auto number = text::parse_number(size.substr(0, digits));
  const std::string unit(digits == size.size() ? "m" : text::trim(size.substr(digits)));
  double mib_per_unit = 1.0 / 1024;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    for (const char* const ending : {"", "b", "i", "ib"}) {
      if (number && unit == prefix + ending) return *number * mib_per_unit;
    }
    mib_per_unit *= 1024;
  }
  usage_error(option + " '" + typed + "' is no size. Give one such as 20G or 512M");
}

double parse_setting(control::SettingKind kind, std::string_view typed) {
  const control::SettingInfo& info = control::info_of(kind);
  std::string digits = text::lower(text::trim(typed));
  if (digits.ends_with(text::lower(info.unit))) digits.resize(digits.size() - info.unit.size());
  const auto number = text::parse_number(text::trim(digits));
  if (number && *number > 0) return *number;
  usage_error("'" + std::string(typed) + "' is no " + std::string(info.title) +
              ". Give a number of " + std::string(info.unit) + " that `gwatt clocks` lists");
}

StreamPlan TickOptions::plan() const {
  // As for the gpu_stat.py script, a delay of 0 is the shortest, and a count may be `2.0`.
  StreamPlan plan{os::from_seconds(std::max(parse_seconds("DELAY", delay, 0, 1e6), 0.001)),
                  std::nullopt};
  if (!count) return plan;
  const double number = text::parse_number(*count).value_or(0);
  if (number < 1 || number > 1e18 || number != std::floor(number))
    usage_error("COUNT '" + *count +
                "' is no whole number above 0. Leave it out to run until Ctrl+C");
  plan.count = static_cast<std::uint64_t>(number);
  return plan;
}

std::map<control::SettingKind, std::string> LockOptions::settings() const {
  std::map<control::SettingKind, std::string> given;
  if (gpu_clock) given[control::SettingKind::gpu_clock] = *gpu_clock;
  if (mem_clock) given[control::SettingKind::mem_clock] = *mem_clock;
  if (power_limit) given[control::SettingKind::power_limit] = *power_limit;
  return given;
}

std::optional<PrometheusServer> PrometheusOptions::server(const SourceOptions& source) const {
  if (!url && token_file) usage_error("--token-file goes with --prometheus URL");
  if (!url && (!matches.empty() || !headers.empty()))
    usage_error("--match and --header go with --prometheus URL");
  if (!url) return std::nullopt;
  if (!source.is_this_machine() || source.gpus) {
    usage_error("--prometheus reads a cluster. Leave out --from, --hosts and --gpu");
  }
  PrometheusServer server{*url, mapped(headers, checked_header)};
  if (token_file) server.headers.push_back("Authorization: Bearer " + read_token(*token_file));
  for (const std::string& typed : matches) {
    const std::optional<std::string> matchers = parse_matchers(typed);
    if (!matchers)
      usage_error("--match '" + typed + "' is no matcher. Give one such as 'cluster=\"a\"'");
    server.matchers = both(server.matchers, matchers.value_or(""));
  }
  if (!url->empty() && !parameters_of(*url).empty()) {
    warn(
        "warning: the URL's query string goes to the server, which may ignore it. --match chooses "
        "a part of the fleet");
  }
  return server;
}

std::string read_token(const std::string& path) {
  constexpr std::size_t max_token_bytes = 4096;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const Value content = os::read_file(path, 2 * max_token_bytes);
  if (const auto reason = content.reason()) {
    const bool is_denied = reason == Reason::no_permission;
    throw Error(is_denied ? Failure::no_permission : Failure::failed,
                "cannot read the token in " + path +
                    (is_denied ? ". Let this user read it" : ". Give --token-file a file"));
  }
  std::string_view token = *content.text();
  if (token.starts_with(byte_order_mark)) token.remove_prefix(byte_order_mark.size());
  token = text::trim(token);
  const auto is_visible = [](char character) { return character > ' ' && character < '\x7f'; };
  if (token.empty() || token.size() > max_token_bytes || !std::ranges::all_of(token, is_visible)) {
    throw Error(Failure::failed, path + " must hold one word of up to 4096 ASCII characters. " +
                                     "Make one with `openssl rand -hex 32`");
  }
  return std::string(token);
}

}  // namespace gwatt::app
