#include "lib/sources/nvml/probe/caller_channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "lib/os/helper_process.hpp"

namespace gwatt::nvml {
namespace {

constexpr std::uint8_t no_reader = max_readers;

thread_local volatile std::uint8_t running_gpu = 0;
thread_local volatile std::uint8_t running_reader = no_reader;

void on_crash(int signal) {
  const std::array packet{static_cast<std::uint8_t>(ProbeMessageType::crashed),
                          std::uint8_t{running_gpu}, std::uint8_t{running_reader}};
  ::send(os::HelperProcess::child_socket, packet.data(), packet.size(),
         MSG_NOSIGNAL | MSG_DONTWAIT);
  _exit(128 + signal);
}

}  // namespace

void send(const PacketWriter& packet) {
  while (::send(os::HelperProcess::child_socket, packet.bytes().data(), packet.bytes().size(),
                MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) _exit(0);
  }
}

void report_crashes() {
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) std::signal(signal, on_crash);
}

ScopedCrashContext::ScopedCrashContext(std::size_t gpu, std::size_t reader) {
  running_gpu = static_cast<std::uint8_t>(gpu);
  running_reader = static_cast<std::uint8_t>(reader);
}

ScopedCrashContext::~ScopedCrashContext() { running_reader = no_reader; }

}  // namespace gwatt::nvml
