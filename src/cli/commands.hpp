// One function a command, each in its own file. They report failure by throwing Error.
#pragma once

#include <optional>
#include <string>

#include "cli/feed.hpp"
#include "cli/prometheus_options.hpp"
#include "cli/ticks.hpp"

namespace gwatt::cli {

struct StatOptions {
  TickOptions ticks;
  std::optional<std::string> fields;
  bool csv = false;
};

void run_stat(const SourceOptions& source, const StatOptions& options);

struct RecordOptions {
  TickOptions ticks;
  std::string output;
  bool force = false;
};

void run_record(const SourceOptions& source, const RecordOptions& options);

struct RunOptions {
  std::vector<std::string> command;
  std::optional<std::string> pid, repeat, summary, recording, html;
  bool force = false;
};

/// Returns the exit status.
int run_run(const SourceOptions& source, const RunOptions& options);

struct ReportOptions {
  std::optional<std::string> file, html, since, until, last, host, interval;
  PrometheusOptions prometheus;
  std::optional<std::string> job, pod, user, by;
  bool json = false;
  bool csv = false;
  bool force = false;
};

void run_report(SourceOptions source, const ReportOptions& options);

struct LockOptions {
  std::vector<std::string> command;
  std::optional<std::string> gpu_clock, mem_clock, power_limit;
  bool overrides = false;
};

int run_lock(const SourceOptions& source, const LockOptions& options);

struct TuneOptions : LockOptions {
  std::string steps = "8", repeat = "3", warmup = "1", max_slowdown = "5";
  std::optional<std::string> summary, html, part;
  bool json = false;
  bool force = false;
};

int run_tune(const SourceOptions& source, const TuneOptions& options);

struct ClocksOptions {
  bool json = false;
};

void run_clocks(const SourceOptions& source, const ClocksOptions& options);
void warn_of_dead_leases(const SourceOptions& source);

int run_restore(const SourceOptions& source);

struct PickOptions {
  std::vector<std::string> command;
  std::string count = "1";
  std::optional<std::string> free, timeout;
  bool wait = false;
};

int run_pick(const SourceOptions& source, const PickOptions& options);

struct TopOptions {
  bool once = false, json = false;
  std::optional<std::string> interval, speed, sort, group;
  PrometheusOptions prometheus;
  std::string filter;
  bool readonly = false, ascii = false, light = false, no_mouse = false, no_tensor = false;
};

void run_top(const SourceOptions& source, const TopOptions& options);

/// What --sort takes.
std::vector<std::string> sort_columns();

struct InspectionOptions {
  std::optional<std::string> python, timeout;
  bool json = false, no_import = false;
};

struct InfoOptions : InspectionOptions {
  bool markdown = false;
};

void run_info(const SourceOptions& source, const InfoOptions& options);

struct DoctorOptions : InspectionOptions {
  bool all = false;
};

int run_doctor(const SourceOptions& source, const DoctorOptions& options);

struct MetricsOptions {
  std::optional<std::string> job;
};

void run_metrics(const SourceOptions& source, const MetricsOptions& options);

struct ServeOptions {
  std::optional<std::string> listen, compat, token_file, textfile, expect_gpus;
  std::string interval = "1", linger = "5m", user_metrics = "2M";
  bool no_tensor = false, all_users = false;
};

void run_serve(const SourceOptions& source, const ServeOptions& options);

struct FieldsOptions {
  bool markdown = false;
  bool python_stub = false;
};

void run_fields(const SourceOptions& source, const FieldsOptions& options);

struct CaptureOptions {
  std::string output = "gwatt-capture.tar.gz";
  bool force = false;
};

void run_capture(const SourceOptions& source, const CaptureOptions& options);

}  // namespace gwatt::cli
