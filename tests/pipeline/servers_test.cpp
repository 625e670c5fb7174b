#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "lib/text/strings.hpp"
#include "pipeline/progress/servers/server_counts.hpp"

namespace gwatt::app {
namespace {

// Returns a text such as `vllm 8000`, or an empty one.
std::string recognized(std::string_view line,
                       const std::map<std::string_view, std::string>& variables = {}) {
  const auto command = recognize_server(text::words(line), [&](std::string_view name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
  return command ? std::string(command->kind->name) + " " + std::to_string(command->port) +
                       command->path_prefix
                 : "";
}

TEST(RecognizeServer, KnowsEachWayToStartOneAndItsPort) {
  for (const auto& [line, expected] : std::vector<std::pair<std::string_view, std::string_view>>{
           {"/venv/bin/python3.12 /venv/bin/vllm serve m", "vllm 8000"},
           {"python -u -X dev -m vllm.entrypoints.openai.api_server --port 1 --port=9", "vllm 9"},
           {"python3 -m sglang.launch_server --dist-init-addr h:5000", "sglang 30000"},
           {"./llama-server --api-prefix /a", "llama.cpp 8080/a"},
           {"text-generation-router -p 80 --master-port 29500", "tgi 80"},
           {"tritonserver --http-port 9000", "triton 8002"},
           {"python /bin/trtllm-serve m", "tensorrt-llm 8000"},
           {"python train.py --port 8000", ""},
           {"python -c vllm serve", ""},
           {"python -m vllm.benchmarks serve", ""},
           {"vllm chat", ""},
           {"vim llama-server", ""},
           {"llama-server --port 70000", ""},
           {"llama-server --api-prefix @other.example", ""},
           {"python -X", ""},
           {"", ""}}) {
    EXPECT_EQ(recognized(line), expected) << line;
  }
  EXPECT_EQ(recognized("llama-server", {{"LLAMA_ARG_PORT", "7"}, {"PORT", "8"}}), "llama.cpp 7");
}

double tokens_after(ServerCounts& counts, std::string_view text) {
  counts.add(text);
  JobCounters job;
  counts.take(job);
  return job.counters.empty() ? -1 : job.counters.back().total;
}

TEST(ServerCounts, ASeriesThatGoesIsNoRestartAndOneThatFallsIs) {
  ServerCounts counts(false);
  EXPECT_EQ(tokens_after(counts, "http_requests_total 5\n"), -1);
  const std::string name = "vllm:generation_tokens_total";
  EXPECT_EQ(tokens_after(counts, name + "{m=\"a\"} 100\r\n" + name + "{m=\"b\"} 10"), 110);
  EXPECT_EQ(tokens_after(counts, name + "{m=\"a\"} 101\n"), 111);
  EXPECT_EQ(tokens_after(counts, name + "{m=\"a\"} NaN\n" + name + "{m=\"b\"} 12"), 113);
  EXPECT_EQ(tokens_after(counts, name + "{m=\"a\"} 4e0\n"), 117);
}

CounterGrowth growth_between(std::string_view first, std::string_view second) {
  ServerCounts counts(false);
  JobCounters job;
  for (const std::string_view text : {first, second}) {
    counts.add(text);
    counts.take(job);
  }
  return job.growth.at(0);
}

TEST(ServerCounts, OnlyAGaugeOfRunningRequestsTellsWhenItWorks) {
  const CounterGrowth triton =
      growth_between("nv_inference_request_success 1",
                     "nv_inference_request_success 2\nnv_inference_pending_request_count 3");
  EXPECT_FALSE(triton.is_busy || triton.is_brief);
  const std::string idle = "llamacpp:requests_processing 0\nllamacpp:tokens_predicted_total ";
  const std::string seconds = "\nllamacpp:tokens_predicted_seconds_total ";
  EXPECT_TRUE(growth_between(idle + "1" + seconds + "5", idle + "9" + seconds + "5.2").is_brief);
  EXPECT_FALSE(growth_between(idle + "1" + seconds + "5", idle + "9" + seconds + "8").is_brief);
}

TEST(ServerCounts, NoTextMakesATotalFall) {
  const std::vector<std::string> pieces{
      "a_total", "tgi_request_success", "{", "}", "x=\"", "\"", "\\", ",", " ", "\n", "7", "-3",
      "1e300",   "# TYPE a counter\n"};
  EXPECT_TRUE(rc::check([&] {
    ServerCounts counts(true);
    for (int round = 0; round < 5; ++round) {
      counts.add(text::join(
          *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)), ""));
      JobCounters job;
      counts.take(job);
      for (const CounterTotal& counter : job.counters) RC_ASSERT(counter.total >= 0);
      for (const CounterGrowth& growth : job.growth) RC_ASSERT(growth.amount >= 0);
    }
  }));
}

}  // namespace
}  // namespace gwatt::app
