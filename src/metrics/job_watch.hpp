#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "metrics/sections.hpp"

namespace gwatt::metrics {

/// Follows one job from outside. The job's files last for as long as it does.
class JobWatch {
 public:
  struct Edge {
    os::Instant time;
    std::string name;
    bool begins = false;
  };

  /// Joins or starts the job that programs with this GWATT_JOB will join. One that `is_private`
  /// ends with the watch, rather than waiting for a restart. Throws Error or BadFile.
  static std::unique_ptr<JobWatch> of_name(const std::string& name, bool is_private);

  /// The directories of the jobs that have a living worker among these processes.
  static std::vector<std::string> find(const std::function<bool(unsigned pid)>& is_wanted);

  /// Throws BadFile.
  explicit JobWatch(std::string directory_name);
  JobWatch(const JobWatch&) = delete;
  JobWatch& operator=(const JobWatch&) = delete;
  ~JobWatch();

  [[nodiscard]] const std::string& directory_name() const { return directory_name_; }

  /// By the program's own names, each summed over its labels and workers.
  std::map<std::string, double> counters();

  /// The sections' edges since the last call. A process that has died ends those that it had open.
  std::vector<Edge> take_edges();

  /// What makes the counters or the sections incomplete.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  using Opener = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, std::string>;

  std::string runtime_path_ = runtime_path();
  std::string directory_name_;
  os::Descriptor job_file_;
  std::optional<SectionReader> sections_;
  std::map<Opener, std::size_t> open_sections_;
  bool lacks_counts_ = false;
};

}  // namespace gwatt::metrics
