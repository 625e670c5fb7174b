#include "cli/file_report.hpp"

#include <unistd.h>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "analysis/summarizer.hpp"
#include "cli/console.hpp"
#include "cli/moment.hpp"
#include "cli/numbers.hpp"
#include "lib/os/environment.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "views/cells.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;
using analysis::Summarizer;

// One line that a terminal overwrites. Elsewhere a line now and then, and only for a long wait.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_shown_) os::write_all(STDERR_FILENO, "\x1b[K");
  }

  void advance(const Feed& feed) {
    ++snapshots_;
    if (os::Clock::now() < due_) return;
    due_ = os::Clock::now() + interval();
    const auto share = feed.share_read();
    const std::string line = "gwatt: read " + std::to_string(snapshots_) + " snapshots" +
                             (share ? ", " + text::percent(*share) + " of the file" : "");
    os::write_all(STDERR_FILENO, line + (is_terminal_ ? "\x1b[K\r" : "\n"));
    is_shown_ = is_terminal_;
  }

 private:
  [[nodiscard]] os::Duration interval() const { return is_terminal_ ? 300ms : 10s; }

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  os::Instant due_ = os::Clock::now() + interval();
  std::uint64_t snapshots_ = 0;
  bool is_shown_ = false;
};

// The snapshots of one host.
class HostFeed {
 public:
  HostFeed(const SourceOptions& source, std::optional<std::string> host, Warn warn = {})
      : feed_(source, Query::everything(), std::move(warn)), host_(std::move(host)) {}

  std::optional<Snapshot> next() {
    while (std::optional<Snapshot> snapshot = feed_.next()) {
      progress_.advance(feed_);
      if (host_ && snapshot->hostname.text_or("") != *host_) {
        other_host_ = snapshot->hostname.text_or("no name");
        continue;
      }
      if (!first_ || !first_->hostname.present()) first_ = snapshot;
      if (!is_another_host(*first_, *snapshot)) return snapshot;
      throw Error(Failure::failed, "the file has readings of more than one host, " +
                                       first_->hostname.text_or("") + " and " +
                                       snapshot->hostname.text_or("") +
                                       ", which do not add up. Choose one with --host");
    }
    if (first_ || !host_) return std::nullopt;
    throw Error(Failure::absent, "the file has no host '" + *host_ + "'. It has " + other_host_);
  }

 private:
  Feed feed_;
  ProgressLine progress_;
  std::optional<std::string> host_;
  std::optional<Snapshot> first_;
  std::string other_host_;
};

// A pipe can be read only once. Its copy has no name, and becomes standard input.
void copy_to_temporary_file(SourceOptions& source) {
  const std::string from = source.from.value_or("-");
  const os::Descriptor input(from == "-" ? dup(STDIN_FILENO)
                                         : open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) return;  // Its reader tells why.
  const std::string directory = os::get_env("TMPDIR").value_or("/tmp");
  std::string path = directory + "/gwatt-XXXXXX";
  const os::Descriptor copy(mkostemp(path.data(), O_CLOEXEC));
  int failure = copy ? 0 : errno;
  if (copy) unlink(path.c_str());
  std::string block(1U << 16U, '\0');
  while (failure == 0) {
    const ssize_t size = read(input.get(), block.data(), block.size());
    if (size == 0) break;
    failure = size < 0 ? errno
                       : os::write_all(copy.get(), {block.data(), static_cast<std::size_t>(size)});
  }
  if (failure != 0) {
    throw Error(Failure::failed, "to find its end, the input is copied to " + directory +
                                     ", and that fails: " + os::describe_errno(failure) +
                                     ". Name a file, or set TMPDIR");
  }
  dup2(copy.get(), STDIN_FILENO);
  lseek(STDIN_FILENO, 0, SEEK_SET);
  source.from = "-";
}

// The last snapshot's time. Afterwards the source can be read again.
double find_end(SourceOptions& source, const ReportOptions& options,
                std::optional<double> interval) {
  if (!source.plain_file()) copy_to_temporary_file(source);
  const off_t start = source.from == "-" ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
  double end = 0;
  analysis::Retimer retimer(interval, [&](const Snapshot&, double time) { end = time; });
  HostFeed feed(source, options.host, [](const std::string&) {});
  while (std::optional<Snapshot> snapshot = feed.next()) retimer.add(std::move(*snapshot));
  retimer.finish();
  if (start >= 0) lseek(STDIN_FILENO, start, SEEK_SET);
  return end;
}

Summarizer::Options summarizer_options(SourceOptions& source, const ReportOptions& options) {
  Summarizer::Options chosen;
  chosen.own_user = read_user_name(getuid());
  chosen.gpus_are_named = source.gpus.has_value();
  if (options.interval)
    chosen.interval = parse_seconds("--interval", *options.interval, 0.001, 1e6);
  FileRange range;
  if (options.since) range.since.emplace("--since", *options.since);
  if (options.until) range.until.emplace("--until", *options.until);
  if (options.last) range.last = parse_seconds("--last", *options.last, 0.001, 1e9);
  if (!range.since && !range.until && !range.last) return chosen;
  const double end = range.needs_end() ? find_end(source, options, chosen.interval) : HUGE_VAL;
  chosen.range = [range, end, has_interval = options.interval.has_value()](double first_time,
                                                                           bool has_dates) {
    if (!has_dates && !has_interval) {
      throw Error(Failure::usage,
                  "the file has no times. Give the seconds between its samples with --interval");
    }
    return range.within({first_time, end}, has_dates);
  };
  return chosen;
}

}  // namespace

analysis::Summary summarize_file(SourceOptions source, const ReportOptions& options) {
  Summarizer summarizer(summarizer_options(source, options));
  HostFeed feed(source, options.host);
  while (!summarizer.is_past_range()) {
    std::optional<Snapshot> snapshot = feed.next();
    if (!snapshot) break;
    summarizer.add(std::move(*snapshot));
  }
  const bool was_read_whole = !summarizer.is_past_range();
  if (std::optional<analysis::Summary> summary = summarizer.finish()) return std::move(*summary);
  if (!options.since && !options.until && !options.last) {
    throw Error(Failure::failed,
                "the file has no sample from before its command ended. Give the whole recording");
  }
  const auto [first, last] = summarizer.extent();
  throw Error(Failure::failed,
              std::string("nothing in the file falls within ") +
                  (options.last ? "--last" : "--since and --until") + ". It begins at " +
                  (first > 0 ? views::local_time(first) : "0 s") +
                  (was_read_whole ? ", and lasts " + text::duration(last - first) : ""));
}

}  // namespace gwatt::cli
