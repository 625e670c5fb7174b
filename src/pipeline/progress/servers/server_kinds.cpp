#include "pipeline/progress/servers/server_kinds.hpp"

#include "lib/sources/system_root.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using Latency = ServerMetrics::Latency;

constexpr Latency first_token{"time_to_first_token_seconds_sum",
                              "time_to_first_token_seconds_count"};
constexpr Latency between_tokens{"inter_token_latency_seconds_sum",
                                 "inter_token_latency_seconds_count"};
constexpr Latency per_output_token{"time_per_output_token_seconds_sum",
                                   "time_per_output_token_seconds_count"};
constexpr Latency end_to_end{"e2e_request_latency_seconds_sum",
                             "e2e_request_latency_seconds_count"};

// Triton comes last, since it also passes on the metrics of a vLLM inside it, which have tokens.
constexpr auto known_servers = std::to_array<ServerKind>({
    {"vllm",
     {"vllm serve", "vllm.entrypoints.openai.api_server", "vllm.entrypoints.cli.main serve"},
     {"--port"},
     "",
     8000,
     "/metrics",
     "Start it without --disable-log-stats",
     {"vllm_",
      {"generation_tokens_total"},
      "prompt_tokens_total",
      "request_success_total",
      "num_requests_running",
      "num_requests_waiting",
      first_token,
      {between_tokens, per_output_token},
      end_to_end}},
    {"sglang",
     {"sglang serve", "sglang.launch_server"},
     {"--port"},
     "",
     30000,
     "/metrics",
     "Start it with --enable-metrics",
     {"sglang_",
      {"realtime_tokens_total", "generation_tokens_total"},
      "prompt_tokens_total",
      "num_requests_total",
      "num_running_reqs",
      "num_queue_reqs",
      first_token,
      {between_tokens, per_output_token},
      end_to_end}},
    {"llama.cpp",
     {"llama-server"},
     {"--port"},
     "LLAMA_ARG_PORT",
     8080,
     "/metrics",
     "Start it with --metrics",
     {"llamacpp_",
      {"tokens_predicted_total"},
      "prompt_tokens_total",
      "",
      "requests_processing",
      "requests_deferred",
      {},
      {Latency{"tokens_predicted_seconds_total", "tokens_predicted_total"}},
      {}}},
    {"tgi",
     {"text-generation-router"},
     {"--port", "-p"},
     "PORT",
     3000,
     "/metrics",
     "Name their URL with --scrape",
     {"tgi_",
      {"request_generated_tokens_sum"},
      "request_input_length_sum",
      "request_success",
      "batch_current_size",
      "queue_size",
      {},
      {Latency{"request_mean_time_per_token_duration_sum",
               "request_mean_time_per_token_duration_count"}},
      {"request_duration_sum", "request_duration_count"}}},
    {"tensorrt-llm",
     {"trtllm-serve"},
     {"--port"},
     "",
     8000,
     "/prometheus/metrics",
     "Set return_perf_metrics to true in its options",
     {"trtllm_",
      {"generation_tokens_total"},
      "prompt_tokens_total",
      "request_success_total",
      "num_requests_running",
      "num_requests_waiting",
      first_token,
      {per_output_token},
      end_to_end}},
    {"triton",
     {"tritonserver"},
     {"--metrics-port"},
     "",
     8002,
     "/metrics",
     "Start it with --allow-metrics=true",
     {"nv_",
      {"llm_output_token_len_sum"},
      "llm_input_token_len_sum",
      "inference_request_success",
      "",
      "inference_pending_request_count",
      {"inference_first_response_histogram_ms_sum", "inference_first_response_histogram_ms_count",
       1e-3},
      {},
      {"inference_request_duration_us", "inference_request_success", 1e-6}}},
});

// Returns the words from the script or the module on, if the program is Python.
std::span<const std::string_view> without_interpreter(std::span<const std::string_view> words) {
  if (words.empty() || !base_name(std::string(words.front())).starts_with("python")) return words;
  words = words.subspan(1);
  while (!words.empty() && words.front().starts_with('-')) {
    if (words.front() == "-c") return {};
    const bool has_value = (words.front() == "-W" || words.front() == "-X") && words.size() > 1;
    words = words.subspan(has_value ? 2 : 1);
  }
  return words;
}

bool starts(std::span<const std::string_view> words, std::string_view command) {
  const std::vector<std::string_view> wanted = text::words(command);
  return !wanted.empty() && words.size() >= wanted.size() &&
         base_name(std::string(words.front())) == wanted.front() &&
         (wanted.size() == 1 || words[1] == wanted[1]);
}

// The last occurrence counts.
std::optional<std::string> option_value(std::span<const std::string_view> words,
                                        std::string_view option) {
  std::optional<std::string> value;
  for (std::size_t i = 0; i < words.size() && !option.empty(); ++i) {
    if (words[i] == option && i + 1 < words.size()) value = words[i + 1];
    if (words[i].starts_with(std::string(option) + "=")) value = words[i].substr(option.size() + 1);
  }
  return value;
}

bool is_plain_path(std::string_view path) {
  const auto is_allowed = [](unsigned char one) {
    return std::isalnum(one) != 0 || one == '/' || one == '-' || one == '_';
  };
  return path.empty() || (path.starts_with('/') && std::ranges::all_of(path, is_allowed));
}

}  // namespace

std::span<const ServerKind> server_kinds() { return known_servers; }

// The kernel keeps 15 bytes of a name, and PyTorch renames its main thread.
bool may_be_server(std::string_view short_name) {
  const auto is_named = [&](const ServerKind& kind) {
    return text::words(kind.commands.front()).front().substr(0, 15) == short_name;
  };
  return short_name.starts_with("python") || short_name == "pt_main_thread" ||
         std::ranges::any_of(known_servers, is_named);
}

std::optional<ServerCommand> recognize_server(std::span<const std::string_view> words,
                                              const VariableReader& variable) {
  words = without_interpreter(words);
  const auto* const kind = std::ranges::find_if(known_servers, [&](const ServerKind& one) {
    return std::ranges::any_of(one.commands,
                               [&](std::string_view command) { return starts(words, command); });
  });
  const auto is_for_tls = [](std::string_view word) { return word.starts_with("--ssl"); };
  if (kind == known_servers.end() || std::ranges::any_of(words, is_for_tls)) return std::nullopt;
  std::optional<std::string> typed;
  for (const std::string_view option : kind->port_options) {
    if (!typed) typed = option_value(words, option);
  }
  if (!typed && !kind->port_variable.empty()) typed = variable(kind->port_variable);
  const auto port =
      text::parse_integer<std::uint16_t>(typed.value_or(std::to_string(kind->default_port)));
  if (!port || *port == 0) return std::nullopt;
  ServerCommand command{kind, *port, ""};
  if (kind->name != "llama.cpp") return command;
  command.path_prefix =
      option_value(words, "--api-prefix").value_or(variable("LLAMA_ARG_API_PREFIX").value_or(""));
  command.may_sleep =
      option_value(words, "--sleep-idle-seconds")
          .value_or(variable("LLAMA_ARG_SLEEP_IDLE_SECONDS").value_or("-1")) != "-1";
  return is_plain_path(command.path_prefix) ? std::optional(command) : std::nullopt;
}

}  // namespace gwatt::app
