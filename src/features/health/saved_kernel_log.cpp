#include "features/health/saved_kernel_log.hpp"

#include <sys/stat.h>

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/cell.hpp"
#include "pipeline/formats/io/line_reader.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_messages = 1'000'000;

struct KernelLine {
  std::string_view text;
  std::string_view date;  // This is the text of a date, which is parsed only if it is needed.
  std::optional<double> since_boot;
  bool is_stamped = false;
};

std::string without_colours(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; (at = line.find("\x1b[")) != std::string_view::npos;) {
    plain += line.substr(0, at);
    line.remove_prefix(std::min(line.find('m', at), line.size() - 1) + 1);
  }
  return plain.append(line);
}

// A line of the journal or of syslog is `DATE HOST kernel: TEXT`, and one of dmesg is `[TIME]
// TEXT`, perhaps after a level. /dev/kmsg gives `LEVEL,NUMBER,MICROSECONDS,FLAGS;TEXT`.
KernelLine split_line(std::string_view line) {
  KernelLine parts{text::trim(line), {}, {}};
  std::string_view& rest = parts.text;
  const auto take = [&](std::size_t end, std::size_t skipped) {
    const std::string_view taken = rest.substr(0, end);
    rest = text::trim(rest.substr(std::min(end + skipped, rest.size())));
    parts.is_stamped = true;
    return taken;
  };
  constexpr std::size_t max_prefix = 120, npos = std::string_view::npos;
  std::string_view stamp;
  if (rest.starts_with("kern") && rest.find(": ", 7) < 16) take(rest.find(": ", 7), 2);
  if (const std::size_t end = rest.substr(0, max_prefix).find(" kernel: "); end != npos) {
    stamp = take(end, 9);
    stamp = stamp.substr(0, stamp.rfind(' '));
  } else if (const auto header =
                 text::split(rest.substr(0, std::min(rest.find(';'), max_prefix)), ',');
             header.size() >= 4 && text::parse_number(header[0]) && text::contains(rest, ";")) {
    parts.since_boot = text::parse_number(header[2]).value_or(0) / 1e6;
    take(rest.find(';'), 1);
  } else if (rest.size() > 20 && rest[4] == '-' && rest[10] == 'T') {
    stamp = take(std::min(rest.find(' '), rest.size()), 0);
  } else if (rest.starts_with('<') && rest.find('>') < 5) {
    take(rest.find('>'), 1);
  }
  // A second bracket names the calling thread.
  while (rest.starts_with('[') && rest.find(']') < 40) {
    const std::string_view bracketed = take(rest.find(']') + 1, 0);
    if (stamp.empty()) stamp = bracketed;
  }
  if (stamp.starts_with('[') && stamp.ends_with(']')) {
    stamp = text::trim(stamp.substr(1, stamp.size() - 2));
    parts.since_boot = text::parse_number(stamp);
  }
  if (!parts.since_boot) parts.date = stamp;
  // An Xid after words of an unknown form still counts, unless they end as a program's tag does.
  if (const std::size_t at = rest.find("NVRM: Xid (");
      at != npos && at > 0 && !rest.substr(0, at).ends_with("]: "))
    rest.remove_prefix(at);
  return parts;
}

// Returns nothing for a date that cannot be read. Syslog's dates have no year.
std::optional<double> time_of_date(std::string_view date, double saved_at) {
  const auto parsed = [](const std::string& text) -> std::optional<double> {
    try {
      return logs::read_timestamp(text).number();
    } catch (const logs::BadCell&) {
      return std::nullopt;
    }
  };
  std::string text(date);
  // The journal's `short-full` ends with a zone's name, which is taken to be the local one.
  if (text.ends_with('T') && !text.ends_with("GMT"))
    text.erase(std::min(text.rfind(' '), text.size()));
  if (const auto time = parsed(text); time || text.empty()) return time;
  constexpr double day = 86400;
  const std::chrono::year_month_day saved(
      std::chrono::sys_days(std::chrono::days(static_cast<int>(saved_at / day) + 1)));
  for (const int year : {static_cast<int>(saved.year()), static_cast<int>(saved.year()) - 1}) {
    const auto time = parsed(text + " " + std::to_string(year));
    if (time && *time < saved_at + day) return time;
  }
  return std::nullopt;
}

// The messages between two boots.
struct LoggedBoot {
  std::vector<health::KernelMessage> messages;
  std::vector<std::size_t> timed_since_boot;
  double last_since_boot = 0;
};

// Finds out whether a log has its newest line first, as from `journalctl -r` or `tac`.
class LineOrder {
 public:
  void add(const KernelLine& line) {
    if (line.since_boot) {
      const double step =
          *line.since_boot - std::exchange(since_boot_, line.since_boot).value_or(*line.since_boot);
      if (step != 0) steps_back_ += step < 0 ? 1 : -1;
    }
    if (!line.date.empty()) (first_date_.empty() ? first_date_ : last_date_) = line.date;
  }

  [[nodiscard]] bool is_reversed(double saved_at) const {
    const auto first = time_of_date(first_date_, saved_at),
               last = time_of_date(last_date_, saved_at);
    return first && last ? *first > *last : steps_back_ > 1;
  }

 private:
  std::optional<double> since_boot_;
  std::int64_t steps_back_ = 0;
  std::string first_date_, last_date_;
};

bool is_of_a_kernel_log(const KernelLine& line) {
  return line.is_stamped || line.text.starts_with("NVRM: ") ||
         line.text.starts_with("-- No entries");
}

bool begins_boot(const KernelLine& line, const std::optional<health::KernelMessage>& message) {
  return line.text.starts_with("-- Boot ") || line.text == "-- Reboot --" ||
         (message && message->kind == health::KernelMessage::Kind::boot);
}

}  // namespace

std::vector<health::KernelMessage> read_saved_kernel_log(const std::string& path,
                                                         bool is_of_this_machine) {
  LineReader lines(path);
  struct stat status{};
  const bool is_file =
      stat(path == "-" ? "/dev/stdin" : path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  const double saved_at =
      is_file ? std::min(static_cast<double>(status.st_mtime), os::unix_time()) : os::unix_time();
  std::optional<LoggedBoot> first_boot;
  LoggedBoot boot;
  LineOrder order;
  bool is_a_log = false;
  while (const std::optional<std::string_view> line = lines.next()) {
    const std::string plain = without_colours(*line);
    const KernelLine parts = split_line(plain);
    order.add(parts);
    std::optional<health::KernelMessage> message = health::parse_kernel_message(parts.text);
    is_a_log = is_a_log || message || is_of_a_kernel_log(parts);
    if (begins_boot(parts, message)) {
      if (!first_boot) first_boot = std::move(boot);
      boot = {};
      continue;
    }
    boot.last_since_boot = std::max(boot.last_since_boot, parts.since_boot.value_or(0));
    if (!message) continue;
    if (boot.messages.size() == max_messages)
      throw lines.error(
          "the log has more than the limit of a million messages about GPUs. Give its end");
    if (parts.since_boot) boot.timed_since_boot.push_back(boot.messages.size());
    message->time = parts.since_boot ? *parts.since_boot
                                     : time_of_date(parts.date, saved_at).value_or(saved_at);
    boot.messages.push_back(std::move(*message));
  }
  // An empty file is what a refused `dmesg > FILE` leaves, and must not read as "no errors".
  if (!is_a_log)
    throw lines.error(
        "this has no line of a kernel log. Save one with `sudo dmesg` or `journalctl -k`");
  const bool is_reversed = order.is_reversed(saved_at);
  if (is_reversed && first_boot) boot = std::move(*first_boot);
  // The running kernel's log may have been quiet for long.
  if (!is_file && is_of_this_machine)
    boot.last_since_boot =
        std::max(boot.last_since_boot, os::to_seconds(os::Clock::now().time_since_epoch()));
  for (const std::size_t index : boot.timed_since_boot)
    boot.messages[index].time += saved_at - boot.last_since_boot;
  if (is_reversed) std::ranges::reverse(boot.messages);
  return std::move(boot.messages);
}

}  // namespace gwatt::app
