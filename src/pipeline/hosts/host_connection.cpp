#include "pipeline/hosts/host_connection.hpp"

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/log_file.hpp"
#include "pipeline/hosts/remote_processes.hpp"
#include "pipeline/privacy.hpp"

namespace gwatt::app {
namespace {

constexpr long exporter_timeout_seconds = 8;
// A stream that seems to be this late has had its clock set back.
constexpr double max_stream_lag_seconds = 60;

Tick tick_in(std::string_view reply) {
  try {
    logs::LogFile log(std::in_place, reply);
    if (std::optional<Tick> tick = log.next()) return {std::move(tick->snapshot)};
  } catch (const Error& error) {
    throw Error(Failure::failed, error.what());
  }
  throw Error(Failure::failed, "its reply has no reading");
}

}  // namespace

std::string last_message(std::string_view output, std::size_t max_bytes) {
  output = text::trim(output);
  output = text::trim(output.substr(output.rfind('\n') + 1));
  if (output.starts_with("gwatt: ")) output.remove_prefix(output.find(' ') + 1);
  return std::string(text::utf8_prefix(output, max_bytes));
}

HostConnection::HostConnection(RemoteHost host, const std::optional<std::string>& gpus, int stop)
    : host_(std::move(host)), stop_(stop) {
  if (gpus) selection_.emplace(*gpus, std::nullopt);
  if (!host_.url.empty()) {
    client_.emplace(host_.name, std::vector<std::string>());
    return;
  }
  uses_gwatt_ = shell_.emplace(host_.name, RemoteShell::Options{stop}).has_gwatt();
  if (!uses_gwatt_ && !shell_->has_nvidia_smi())
    throw Error(Failure::absent, "neither gwatt nor nvidia-smi is on its PATH");
}

void HostConnection::wait_until(os::Instant due) const {
  if (os::wait_readable(stop_, due)) throw Error(Failure::failed, "it is no longer asked");
}

HostConnection::Reading HostConnection::next(os::Duration interval, os::Duration patience) {
  wait_until(due_);
  const os::Instant begun = os::Clock::now(), deadline = begun + interval + patience;
  std::optional<Reading> streamed =
      uses_gwatt_ ? next_from_gwatt(interval, deadline) : std::nullopt;
  Reading reading = streamed ? std::move(*streamed)
                    : shell_ ? next_from_nvidia_smi(deadline)
                             : next_from_exporter(interval, deadline);
  const os::Instant now = os::Clock::now();
  // A stream keeps its own pace, up to twice the one asked for. nvidia-smi is heavy on the driver,
  // and rests for as long as it has worked.
  due_ = uses_gwatt_ ? begun + interval / 2 : std::max(begun + interval, now + (now - begun));
  has_read_ = true;
  taken_ = reading.taken = std::max(reading.taken, taken_ + 1ms);

  Snapshot& snapshot = reading.tick.snapshot;
  snapshot.hostname = host_.name;
  // A stream has a notice once, however long the notice holds.
  if (!snapshot.gpus.empty() || !snapshot.notices.empty()) why_no_gpu_ = snapshot.notices;
  if (snapshot.gpus.empty()) snapshot.notices = why_no_gpu_;
  mask_secrets(reading.tick);
  assessor_.assess(snapshot);
  if (selection_) {
    const std::vector<int> chosen = selection_->resolve(snapshot.gpus);
    std::erase_if(snapshot.gpus, [&](const Gpu& gpu) { return !contains(chosen, gpu.index()); });
    std::erase_if(snapshot.events, [&](const XidEvent& one) { return !contains(chosen, one.gpu); });
  }
  return reading;
}

// Returns nothing if that gwatt does not start, and nvidia-smi is there instead.
std::optional<HostConnection::Reading> HostConnection::next_from_gwatt(os::Duration interval,
                                                                       os::Instant deadline) {
  if (!std::exchange(is_streaming_, true))
    shell_->start({"gwatt", "record", "-o", "-", text::format_number(os::to_seconds(interval))});
  std::string lines, message;
  while (const std::optional<std::string_view> line = shell_->next_line(deadline)) {
    if (!line->starts_with('{')) {
      if (!text::trim(*line).empty()) message = last_message(*line);
      continue;
    }
    lines.append(*line) += '\n';
    if (lines.size() > RemoteShell::max_reply_bytes)
      throw Error(Failure::failed, "its reply is past the limit of 16 MiB");
    if (!line->starts_with(R"({"type": "snapshot")")) continue;
    Reading reading{tick_in(lines), os::Clock::now()};
    // The reading that came soonest tells how the clocks differ, so a delay on the way changes no
    // time.
    const double now = os::to_seconds(reading.taken.time_since_epoch());
    const double offset = now - reading.tick.snapshot.time.number_or(0);
    if (!clock_offset_ || offset < *clock_offset_ ||
        offset > *clock_offset_ + max_stream_lag_seconds)
      clock_offset_ = offset;
    reading.taken -= os::from_seconds(offset - *clock_offset_);
    return reading;
  }
  if (has_read_ || !shell_->has_nvidia_smi())
    throw Error(Failure::absent, "its gwatt has ended" + (message.empty() ? "" : ": " + message));
  uses_gwatt_ = false;
  return std::nullopt;
}

HostConnection::Reading HostConnection::next_from_nvidia_smi(os::Instant deadline) {
  // The list of clocks is half of the document.
  const RemoteShell::Reply reply =
      shell_->run({"nvidia-smi", "-q", "-x"}, deadline, "<supported_graphics_clock>");
  const os::Instant taken = os::Clock::now();
  if (!text::contains(reply.output, "<nvidia_smi_log")) {
    const std::string_view said = text::trim(reply.output);
    throw Error(Failure::absent,
                "its nvidia-smi fails with status " + std::to_string(reply.status) +
                    (said.empty() ? "" : ": " + last_message(said.substr(0, said.find('\n')))));
  }
  Reading reading{tick_in(reply.output), taken};
  std::vector<Gpu>& gpus = reading.tick.snapshot.gpus;
  if (const std::vector<std::string> ps = ps_command(gpus); !ps.empty())
    add_ps_output(shell_->run(ps, deadline).output, gpus);
  return reading;
}

// An exporter repeats its last snapshot until it has another.
HostConnection::Reading HostConnection::next_from_exporter(os::Duration interval,
                                                           os::Instant deadline) {
  while (true) {
    const HttpClient::HttpReply reply =
        client_->get_directly(host_.url, exporter_timeout_seconds, RemoteShell::max_reply_bytes);
    if (reply.status == 401 || reply.status == 403) {
      throw Error(
          Failure::no_permission,
          "it refuses the request. Put its token into the URL, as in http://:TOKEN@HOST:PORT");
    }
    if (reply.status != 200)
      throw Error(Failure::absent, "it answers with status " + std::to_string(reply.status));
    Reading reading{tick_in(reply.body), os::Clock::now()};
    const Value& time = reading.tick.snapshot.time;
    if (std::exchange(their_time_, time) != time) return reading;
    if (reading.taken > deadline) throw Error(Failure::absent, "its readings stand still");
    wait_until(reading.taken + std::max<os::Duration>(interval / 2, 100ms));
  }
}

}  // namespace gwatt::app
