// The library's windows, measured on a thread of their own.
#pragma once

#include <memory>
#include <optional>

#include "lib/energy/measurement.hpp"
#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"

namespace gwatt::energy {

/// Measures windows of a live machine, which may nest and overlap. Its thread samples while one is
/// open and for a few seconds more, and otherwise sleeps. For any thread, but not for a fork.
class Meter {
 public:
  struct Window;

  struct Subject {
    unsigned root = 0;                      ///< The job is this process and its descendants.
    std::optional<Selection> named = {};    ///< GPUs that count whole.
    std::optional<Selection> visible = {};  ///< Otherwise, the NVIDIA GPUs that the job can see.
    std::vector<unsigned> neighbours = {};  ///< See JobProcesses.
  };

  /// Throws Error if the settings or the subject name something that is not there.
  Meter(const Settings& settings, const Subject& subject);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  /// Never waits long: a thread that is stuck in a sensor's file is left behind.
  ~Meter();

  /// What the caller should hear about the GPUs that were named.
  [[nodiscard]] const std::vector<std::string>& notices() const;

  /// Waits for one sample if the thread was asleep.
  std::shared_ptr<Window> begin();

  /// Returns at once. Only the first call counts.
  void end(const std::shared_ptr<Window>& window);

  /// Waits until the sensors have caught up with the window's end, which takes 0.125 s from then.
  /// A window that is open gives its figures so far.
  Measurement read(const std::shared_ptr<Window>& window);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gwatt::energy
