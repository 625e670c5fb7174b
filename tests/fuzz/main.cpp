// With libFuzzer:  gwatt_fuzz --target=NAME [libFuzzer's arguments]
// Without it:      gwatt_fuzz CASES
// The second replays CASES/NAME/*. Those named refused-* must be refused, and all others taken.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "targets.hpp"

#include "pipeline/formats/io/json_line.hpp"

namespace gwatt::fuzz {
namespace {

struct Target {
  std::string_view name;
  bool (*run)(std::string_view input);
};

// Logs are told by their content, so those of one function differ only in their cases.
constexpr auto targets = std::to_array<Target>({
    {"recording", recording},
    {"segment", segment},
    {"stat", recording},
    {"smi-csv", other_log},
    {"smi-xml", other_log},
    {"smi-table", other_log},
    {"smi-query", other_log},
    {"smi-dmon", other_log},
    {"smi-pmon", other_log},
    {"dcgmi", other_log},
    {"amd-csv", other_log},
    {"amd-json", other_log},
    {"named-csv", named_csv},
    {"watch", other_log},
    {"tegrastats", other_log},
    {"kernel-log", kernel_log},
    {"gpu-metrics", gpu_metrics},
    {"fdinfo", fdinfo},
    {"cgroup", cgroup},
    {"elf", elf},
    {"prometheus-reply", prometheus_reply},
    {"seat", seat},
    {"job", job},
    {"sections", sections},
    {"journal", journal},
    {"guard-request", guard_request},
    {"guard-answer", guard_answer},
    {"probe-packet", probe_packet},
    {"exposition", exposition},
    {"hook-file", hook_file},
    {"profiler-trace", profiler_trace},
    {"summary", stored_summary},
});

struct Scratch {
  std::string path = std::filesystem::temp_directory_path() / "gwatt-fuzz-XXXXXX";

  Scratch() { require(mkdtemp(path.data()) != nullptr, "there is a temporary directory", path); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

// A zone with summer time. With none set, each conversion would also look at /etc/localtime.
void set_time_zone() { setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1); }

}  // namespace

void require(bool holds, std::string_view property, std::string_view evidence) {
  if (holds) return;
  std::fprintf(stderr, "It does not hold that %s: %s\n", std::string(property).c_str(),
               text::printable(evidence).c_str());
  std::abort();
}

void require_printable(std::string_view lines) {
  for (const std::string_view line : text::split(lines, '\n')) {
    const bool is_ascii =
        std::ranges::all_of(line, [](char byte) { return byte >= ' ' && byte <= '~'; });
    require(is_ascii || text::printable(line) == line, "the output is printable", line);
  }
}

void require_json(std::string_view lines) {
  require_printable(lines);
  JsonLine json;
  for (const std::string_view line : text::split(text::trim(lines), '\n')) {
    try {
      json.parse(line);
    } catch (const BadLine& problem) {
      require(false, "the output is JSON", problem.what() + (" " + std::string(line)));
    }
  }
}

const std::string& scratch_directory() {
  static const Scratch scratch;
  return scratch.path;
}

std::string scratch_file(const std::string& name, std::string_view content) {
  const std::filesystem::path path = scratch_directory() + "/" + name;
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);
  std::ofstream file(path, std::ios::binary);
  require((file << content << std::flush).good(), "a scratch file can be written", path.native());
  return path;
}

}  // namespace gwatt::fuzz

#ifdef GWATT_LIBFUZZER

namespace {

const gwatt::fuzz::Target* chosen = nullptr;

// The ends of the integer types, and of what the readers allow.
constexpr std::string_view edge_numbers =
    "0 1 -1 0.001 1e-9 1e-320 100 1023 1024 65536 2147483648 4294967295 4294967296 99999999999 "
    "9007199254740993 999999999999999999 -999999999999999999 18446744073709551615 1e20 1e308 null";

// The longest run of characters around a place that are all, or are all not, among some.
std::pair<std::size_t, std::size_t> run_around(std::string_view text, std::size_t at,
                                               std::string_view some, bool among) {
  const auto belongs = [&](std::size_t i) { return (some.find(text[i]) != some.npos) == among; };
  std::size_t begin = at;
  std::size_t end = at;
  while (begin > 0 && belongs(begin - 1)) --begin;
  while (end < text.size() && belongs(end)) ++end;
  return {begin, end - begin};
}

// Changes to single bytes seldom leave a line well formed. These do.
void change_number_or_line(std::string& text, std::minstd_rand& random) {
  static const std::vector<std::string_view> numbers = gwatt::text::words(edge_numbers);
  const std::size_t digit = text.find_first_of("0123456789", random() % text.size());
  if (digit != std::string::npos && random() % 4 != 0) {
    const auto [begin, size] = run_around(text, digit, "0123456789.", true);
    text.replace(begin, size, numbers[random() % numbers.size()]);
    return;
  }
  const auto [begin, size] = run_around(text, random() % text.size(), "\n", false);
  const std::string line = text.substr(begin, size + 1);
  if (random() % 2 == 0) text.erase(begin, size + 1);
  text.insert(run_around(text, random() % (text.size() + 1), "\n", false).first, line);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const bool is_text = size > 0 && text.find('\0') == std::string::npos;
  if (!is_text || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  change_number_or_line(text, random);
  return text.copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  using namespace gwatt::fuzz;
  set_time_zone();
  for (const Target& target : targets) {
    const std::string option = "--target=" + std::string(target.name);
    if (std::count(*arguments, *arguments + *count, option) > 0) chosen = &target;
  }
  require(chosen != nullptr, "--target=NAME names a target", "see tests/fuzz/cases");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

#else

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): that is a finding.
  using namespace gwatt;
  fuzz::set_time_zone();
  fuzz::require(count == 2, "the one argument is the directory of cases");
  const std::string cases = arguments[1];
  fuzz::require(os::list_directory(cases).size() == fuzz::targets.size(),
                "each target has one directory", cases);
  for (const auto& [target, run] : fuzz::targets) {
    const std::filesystem::path directory = std::filesystem::path(cases) / target;
    const std::vector<std::string> names = os::list_directory(directory);
    fuzz::require(!names.empty(), "each target has cases", target);
    for (const std::string& name : names) {
      const std::string path = directory / name;
      std::fprintf(stderr, "%s\n", path.c_str());
      const bool was_taken = run(os::read_file(path).text_or(""));
      fuzz::require(was_taken != name.starts_with("refused-"), "its name tells its fate", name);
    }
  }
}

#endif
