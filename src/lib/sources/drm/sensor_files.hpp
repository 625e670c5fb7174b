// Reads one GPU's sensor files in a helper. A read of a hung GPU's can block so that not even
// SIGKILL ends it, and a process with such a thread can never exit.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "lib/os/helper_process.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::drm {

/// The gwatt-probe that all of a machine's GPUs share, until it is stuck in one's file.
struct FileHelper {
  std::function<std::string()> find_program;
  std::vector<std::string> environment = os::copy_of_environment();
  std::unique_ptr<os::HelperProcess> process = {};
  std::string buffer = {};
};

class SensorFiles final : public AttributeReader {
 public:
  /// The helper must outlive this.
  explicit SensorFiles(FileHelper& helper) : helper_(&helper) {}

  /// Calls `action`, whose reads go through the helper, and tells whether all of them came within
  /// `patience`. What the last action of the same `kind` read is fetched at once, in one request.
  bool sample(const std::string& kind, os::Duration patience, const std::function<void()>& action);

  /// Outside `sample` it reads in the calling thread.
  Value read(const std::string& path) override;

 private:
  bool is_stuck();
  void fetch(const std::vector<std::string>& paths);
  bool ask(const std::vector<std::string>& paths);

  FileHelper* helper_;
  std::unique_ptr<os::HelperProcess> stuck_;  ///< Until it answers.
  std::map<std::string, std::vector<std::string>> paths_by_kind_;
  std::vector<std::string>* read_now_ = nullptr;  ///< Null outside `sample`.
  std::map<std::string, Value> fetched_;
  os::Duration patience_{};
};

}  // namespace gwatt::drm
