// tick_cost SYSROOT FIELDS SECONDS_BETWEEN TICKS: prints the files that a tick reads, then the
// median microseconds of the first tick, of a steady one, and of bare reads of those files.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "lib/monitor/monitor.hpp"

#include "pipeline/formats/stat/stat_lines.hpp"

namespace gwatt {
namespace {

template <class Work>
double microseconds_of(const Work& work) {
  const os::Instant start = os::Clock::now();
  work();
  return os::to_seconds(os::Clock::now() - start) * 1e6;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

std::vector<std::string> files_of_a_tick(const MonitorSettings& settings, const Query& query) {
  FileReadLog journal;
  Monitor monitor(settings, &journal);
  monitor.sample(query);
  journal.clear();
  monitor.sample(query);
  std::vector<std::string> paths;
  for (const auto& [path, content] : journal) {
    if (content.present()) paths.push_back(settings.sysroot + path);
  }
  return paths;
}

void read_bare(const std::vector<std::string>& paths) {
  std::array<char, 4096> page;
  for (const std::string& path : paths) {
    const int file = open(path.c_str(), O_RDONLY);
    if (file < 0 || read(file, page.data(), page.size()) < 0) throw std::runtime_error(path);
    close(file);
  }
}

void run(const std::vector<std::string>& arguments) {
  MonitorSettings settings;
  settings.sysroot = arguments.at(1);
  const Query query = app::StatLines(arguments.at(2) == "default" ? app::StatLines::default_fields
                                                                  : arguments.at(2))
                          .query();
  const std::vector<std::string> paths = files_of_a_tick(settings, query);
  Monitor monitor(settings);
  const double first = microseconds_of([&] { monitor.sample(query); });
  std::vector<double> ticks;
  std::vector<double> bare;
  for (int left = std::stoi(arguments.at(4)); left > 0; --left) {
    std::this_thread::sleep_for(os::from_seconds(std::stod(arguments.at(3))));
    ticks.push_back(microseconds_of([&] { monitor.sample(query); }));
    bare.push_back(microseconds_of([&] { read_bare(paths); }));
  }
  std::printf("%zu %f %f %f\n", paths.size(), first, median(ticks), median(bare));
}

}  // namespace
}  // namespace gwatt

int main(int argc, char** argv) try {
  gwatt::run({argv, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "tick_cost: %s\n", error.what());
  return 1;
}
