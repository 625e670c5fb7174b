// Reads one GPU's sensor files in a helper process. Reading a hung GPU's file can block so that not
// even SIGKILL ends it, and a process with such a thread can never exit.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "lib/os/helper_process.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::drm {

/// The gwatt-probe that all of a machine's GPUs share, until it gets stuck in one GPU's file.
struct FileHelper {
  std::function<std::string()> find_program;
  std::vector<std::string> environment = os::copy_of_environment();
  std::unique_ptr<os::HelperProcess> process = {};
  std::string buffer = {};
};

class SensorFiles final : public AttributeReader {
 public:
  /// REQUIRES: `helper` outlives this object.
  explicit SensorFiles(FileHelper& helper) : helper_(&helper) {}

  /// Calls `action`, whose reads go through the helper, and returns whether each was answered
  /// within `timeout`. The files that the last action of the same `kind` read are prefetched in one
  /// request.
  bool sample(const std::string& kind, os::Duration timeout, const std::function<void()>& action);

  /// Outside `sample`, this reads in the calling thread.
  Value read(const std::string& path) override;

 private:
  bool is_stuck();
  void fetch(const std::vector<std::string>& paths);
  bool fetch_through_helper(const std::vector<std::string>& paths);

  FileHelper* helper_;
  std::unique_ptr<os::HelperProcess> stuck_;  ///< A stuck helper is kept here until it answers.
  std::map<std::string, std::vector<std::string>> paths_by_kind_;
  std::vector<std::string>* current_paths_ = nullptr;  ///< This is null outside `sample`.
  std::map<std::string, Value> fetched_;
  os::Duration timeout_{};
};

}  // namespace gwatt::drm
