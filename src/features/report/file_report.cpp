#include "features/report/file_report.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <variant>

#include "features/report/job_report.hpp"
#include "features/report/seek_range.hpp"
#include "features/report/summarizer.hpp"
#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/quantities.hpp"
#include "pipeline/sampler.hpp"
#include "render/cells.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

// Shows progress. A terminal gets one line that is overwritten, and anything else a line every 10
// s.
class ProgressLine : NonCopyable {
 public:
  ~ProgressLine() {
    if (is_shown_) os::write_all(STDERR_FILENO, "\x1b[K");
  }

  void advance(const Origin& origin) {
    ++snapshots_;
    if (os::Clock::now() < due_) return;
    due_ = os::Clock::now() + interval();
    const auto share = origin.share_read();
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

// A file's origin that shows how far it has been read.
class OriginWithProgress : public Origin {
 public:
  OriginWithProgress(SourceOptions source, Warn warn) {
    source.several_hosts = SeveralHosts::refused;
    file_ = open_origin(source, std::move(warn));
  }

  std::optional<Tick> next(const Query& query) override {
    progress_.advance(*file_);
    return file_->next(query);
  }

  InputRemarks remarks() override { return file_->remarks(); }

 private:
  std::unique_ptr<Origin> file_;
  ProgressLine progress_;
};

Sampler sampler_for(const SourceOptions& source, const FileReportOptions& options, Warn warn) {
  return {std::make_unique<OriginWithProgress>(source, std::move(warn)),
          {.normalizing = Normalizer::Options{options.interval}}};
}

void copy_to_temporary_file(SourceOptions& source) {
  const std::string from = source.from.value_or("-");
  const os::Descriptor input(from == "-" ? dup(STDIN_FILENO)
                                         : open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) return;  // The file's reader reports the failure.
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
    throw Error(Failure::failed, "to be read twice, the input is copied to " + directory +
                                     ", and that fails: " + os::describe_errno(failure) +
                                     ". Name a file, or set TMPDIR");
  }
  dup2(copy.get(), STDIN_FILENO);
  lseek(STDIN_FILENO, 0, SEEK_SET);
  source.from = "-";
}

// Returns the last snapshot's time, and leaves the source ready to be read again.
double find_end(SourceOptions& source, const FileReportOptions& options) {
  const RereadableFile file(source);
  double end = 0;
  Sampler sampler = sampler_for(file.from_start(), options, {});
  while (const std::optional<Tick> tick = sampler.next()) end = tick->time;
  source = file.from_start();
  return end;
}

// `whole` is what `seek_to_range` has returned.
Summarizer::Options summarizer_options(SourceOptions& source, const FileReportOptions& options,
                                       const std::optional<Period>& whole) {
  Summarizer::Options chosen;
  chosen.own_user = read_user_name(getuid());
  chosen.gpus_are_named = source.gpus.has_value();
  const FileRange& range = options.range;
  chosen.detail = options.detail;
  chosen.lists_activity = true;
  const Period within = options.within;
  chosen.range = [within](double /*first_time*/, const ClockQuality& /*clock*/) { return within; };
  if (range.is_whole()) return chosen;
  const double end = whole ? whole->end : range.needs_end() ? find_end(source, options) : HUGE_VAL;
  chosen.range = [range, whole, end, within](double first_time, const ClockQuality& clock) {
    require_times(clock);
    const Period part = range.within({whole ? whole->begin : first_time, end}, clock.has_dates);
    return Period{std::max(part.begin, within.begin), std::min(part.end, within.end)};
  };
  return chosen;
}

Summary summarize_chosen_job(SourceOptions source, const FileReportOptions& options) {
  const std::optional<Period> whole = seek_to_range(source, options);
  const RereadableFile file(std::move(source));
  SourceOptions from_start = file.from_start();
  return summarize_job(
      options.job, summarizer_options(from_start, options, whole), [&](Sink& sink, bool warns) {
        Sampler sampler =
            sampler_for(file.from_start(), options, warns && !options.is_quiet ? warn : Warn());
        sampler.run(sink);
        return sampler.origin().remarks();
      });
}

// What is known of a file that has no sample in the chosen part.
struct EmptyPart {
  Period file;
  bool has_true_end = false;
};

std::variant<Summary, EmptyPart> read_part(SourceOptions source, const FileReportOptions& options) {
  if (options.job.is_given()) return summarize_chosen_job(std::move(source), options);
  const std::optional<Period> whole = seek_to_range(source, options);
  Summarizer summarizer(summarizer_options(source, options, whole));
  Sampler sampler = sampler_for(source, options, options.is_quiet ? Warn() : Warn(warn));
  sampler.run(summarizer);
  if (std::optional<Summary> summary = summarizer.finish(sampler.origin().remarks()))
    return std::move(*summary);
  return EmptyPart{whole.value_or(summarizer.extent()), whole || !summarizer.is_done()};
}

}  // namespace

RereadableFile::RereadableFile(SourceOptions source) : source_(std::move(source)) {
  if (!source_.plain_file()) copy_to_temporary_file(source_);
  if (source_.from == "-") start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
}

SourceOptions RereadableFile::from_start() const {
  if (start_ >= 0) lseek(STDIN_FILENO, start_, SEEK_SET);
  return source_;
}

std::optional<Summary> summarize_part(SourceOptions source, const FileReportOptions& options) {
  auto part = read_part(std::move(source), options);
  Summary* const summary = std::get_if<Summary>(&part);
  return summary != nullptr ? std::optional(std::move(*summary)) : std::nullopt;
}

Summary summarize_file(SourceOptions source, const FileReportOptions& options) {
  auto part = read_part(std::move(source), options);
  if (Summary* const summary = std::get_if<Summary>(&part)) return std::move(*summary);
  if (options.range.is_whole()) {
    throw Error(Failure::failed,
                "the file has no sample from before its command ended. Give the whole recording");
  }
  const EmptyPart& empty = std::get<EmptyPart>(part);
  const auto [first, last] = empty.file;
  throw Error(Failure::failed,
              std::string("nothing in the file falls within ") +
                  (options.range.last ? "--last" : "--since and --until") + ". It begins at " +
                  (first > 0 ? local_time(first) : "0 s") +
                  (empty.has_true_end ? ", and lasts " + text::duration(last - first) : ""));
}

}  // namespace gwatt::app
