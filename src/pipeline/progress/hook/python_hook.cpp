// Puts the hook into the Python of a run's command, and reads what it counts.
#include "lib/monitor/settings.hpp"
#include "lib/os/environment.hpp"
#include "pipeline/progress/counter_source.hpp"
#include "pipeline/progress/hook/hook_directory.hpp"
#include "pipeline/progress/hook/python_path.hpp"

namespace gwatt::app {
namespace {

class PythonHook : public CounterSource {
 public:
  explicit PythonHook(const CounterScope& scope) : scope_(scope) {
    if (!scope.program || !scope.options.uses_hooks) return;
    try {
      python_path_ =
          python_path_with(find_in_lib("lib/gwatt/python"), os::get_env("PYTHONPATH").value_or(""),
                           text_of_scripts(*scope.program, scope.words))
              .value_or("");
    } catch (const Error& error) {
      problem_ = std::string("Steps are not counted, since ") + error.what();
      return;
    }
    if (python_path_.empty()) {
      problem_ =
          "Steps are not counted, since the command acts on whether PYTHONPATH is set. Set it "
          "before gwatt, or put `gwatt run` inside the script";
      return;
    }
    try {
      own_ = HookDirectory::create();
    } catch (const Error& error) {
      problem_ = "Steps are not counted: " + metrics::runtime_path() + " cannot be used (" +
                 error.what() + "). GWATT_RUNTIME_DIR names another directory";
    }
  }

  // The hook's code is in the installation, and not beside its counts: a process that outlives the
  // run keeps its PYTHONPATH, and anybody could then put code at a temporary path.
  [[nodiscard]] std::vector<std::string> variables(
      const std::vector<Gpu>& /*gpus*/) const override {
    std::vector<std::string> all;
    if (scope_.options.reads_nvtx)
      all.push_back("NVTX_INJECTION64_PATH=" + find_in_lib("lib/gwatt/libgwatt-nvtx.so"));
    if (!own_) return all;
    all.push_back("PYTHONPATH=" + python_path_);
    all.push_back("GWATT_HOOK_DIR=" + own_->path());
    return all;
  }

  // The directories of other runs count too, for `--pid` and for a `gwatt run` inside another.
  void search() override {
    if (own_) own_->search();
    std::erase_if(others_, [](const auto& entry) { return !entry.second.directory->run_pid(); });
    for (const std::string& name : HookDirectory::list()) {
      if (others_.contains(name) || (own_ && own_->name() == name)) continue;
      auto directory = HookDirectory::open(name);
      if (!directory || scope_.only_user.value_or(directory->owner()) != directory->owner())
        continue;
      const unsigned pid = directory->run_pid().value_or(0);
      const bool may_be_ours =
          scope_.job == nullptr || !scope_.program || scope_.job->tree().has(pid);
      if (pid != 0 && may_be_ours) others_.try_emplace(name, std::move(directory), pid);
    }
    for (auto& [name, run] : others_) run.directory->search();
  }

  std::vector<JobCounters> read() override {
    std::vector<JobCounters> jobs;
    if (own_) own_->read([](unsigned /*pid*/) { return true; }, jobs.emplace_back());
    for (auto& [name, run] : others_) {
      JobCounters job{name, "the command of gwatt run", {}, {}};
      run.directory->read(
          [&](unsigned pid) { return scope_.job == nullptr || scope_.job->tree().has(pid); }, job);
      if (job.counters.empty()) continue;
      if (scope_.job == nullptr) {
        run.directory->take_edges();
        run.tree.find_members();
        job.pids = mapped(run.tree.members(), &ProcessStat::pid);
        job.root_pid = run.pid;
        job.uid = run.directory->owner();
      }
      jobs.push_back(std::move(job));
    }
    return jobs;
  }

  std::vector<LiveSectionEdge> take_section_edges() override {
    std::vector<LiveSectionEdge> edges = own_ ? own_->take_edges() : std::vector<LiveSectionEdge>();
    for (auto& [name, run] : others_) append_all(edges, run.directory->take_edges());
    return edges;
  }

  [[nodiscard]] std::vector<std::string> problems() const override {
    if (!problem_.empty()) return {problem_};
    if (has_lost_counts())
      return {"The hook's files in " + metrics::runtime_path() + " were deleted"};
    if (!own_ || !own_->has_missed_sections()) return {};
    return {"The trainer changed its phase too often for gwatt, so some sections are missing"};
  }

  [[nodiscard]] bool has_trainer_sections() const override { return true; }
  [[nodiscard]] bool has_lost_counts() const override { return own_ && own_->has_lost_counts(); }

 private:
  struct OtherRun {
    OtherRun(std::unique_ptr<HookDirectory> opened, unsigned run_pid)
        : directory(std::move(opened)), pid(run_pid), tree(run_pid) {}

    std::unique_ptr<HookDirectory> directory;
    unsigned pid;
    ProcessTree tree;
  };

  CounterScope scope_;
  std::string python_path_, problem_;
  std::unique_ptr<HookDirectory> own_;
  std::map<std::string, OtherRun> others_;
};

}  // namespace

std::unique_ptr<CounterSource> python_hook(const CounterScope& scope) {
  return std::make_unique<PythonHook>(scope);
}

}  // namespace gwatt::app
