// The entry point of gwatt-probe, which has these modes:
//   gwatt-probe LIBRARY [UUID...]     calls NVML for gwatt, so that gwatt survives its hangs and
//                                     crashes. The UUIDs are an earlier probe's GPUs, by index.
//   gwatt-probe --cuda LIBRARY        reports whether CUDA starts.
//   gwatt-probe --cuda-order LIBRARY  reports how CUDA numbers the GPUs.
//   gwatt-probe --files               reads the sensor files of AMD and Intel GPUs.
//   gwatt-probe --orphan PROGRAM...   starts a helper that is not its caller's child.

#include <malloc.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <deque>
#include <thread>

#include "lib/model/error.hpp"
#include "lib/os/helper_process.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/sources/attribute_file.hpp"
#include "lib/sources/nvml/probe/caller_channel.hpp"
#include "lib/sources/nvml/probe/cuda_start.hpp"
#include "lib/sources/nvml/probe/scheduler.hpp"
#include "lib/sources/nvml/probe/worker.hpp"

namespace gwatt::nvml {
namespace {

constexpr int caller = os::HelperProcess::child_socket;

[[noreturn]] void give_up(const PacketWriter& why) {
  send(why);
  _exit(1);
}

NvmlLibrary load(const std::string& path) {
  try {
    return NvmlLibrary(path);
  } catch (const Error& error) {
    give_up(PacketWriter(ProbeMessageType::no_library).put(Value(std::string(error.what()))));
  }
}

[[noreturn]] void start_driver(CallScheduler& scheduler, const std::string& path,
                               std::vector<std::string> uuids) {
  NvmlLibrary library = load(path);
  std::array<char, 1024> config_error{};
  if (library.gwattSimDescribeMistake(config_error.data(), config_error.size()) ==
      Status::success) {
    give_up(PacketWriter(ProbeMessageType::bad_setup).put(Value(text_in(config_error))));
  }
  unsigned count = 0;
  Status status = library.start();
  if (const auto stub = status == Status::driver_not_loaded ? library.stub_path() : std::nullopt) {
    give_up(PacketWriter(ProbeMessageType::no_library)
                .put(Value(*stub + " is the CUDA toolkit's stub, which is only for linking. Take "
                                   "it out of LD_LIBRARY_PATH and /etc/ld.so.conf.d")));
  }
  if (status == Status::success) status = library.nvmlDeviceGetCount_v2(&count);
  if (status != Status::success) give_up(PacketWriter(ProbeMessageType::no_driver).put(status));

  // When a GPU has vanished, the others' indices shift. UUIDs keep each in its place.
  if (count >= uuids.size()) uuids.assign(std::min<std::size_t>(count, max_gpus), "");
  count = static_cast<unsigned>(uuids.size());
  send(PacketWriter(ProbeMessageType::started)
           .put(count)
           .put(bool{library.gwattSimDescribeProcess}));
  std::deque<GpuWorker> workers;
  for (unsigned index = 0; index < count; ++index)
    workers.emplace_back(library, index, uuids[index], count);
  scheduler.set_gpu_count(count);
  const auto work = [&] {
    for (std::optional<CallScheduler::Task> task;;) {
      task = scheduler.next_task(task);
      GpuWorker& worker = workers[task->gpu];
      task->has_slow_call_left =
          task->request ? worker.run_quick_calls(*task->request) : worker.run_slow_call();
    }
  };
  for (unsigned index = 0; index < count; ++index) std::thread(work).detach();
  while (true) pause();  // The threads use this function's locals.
}

// A forked copy of the caller can hold the socket open after the caller's death.
bool caller_has_ended() {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  const pid_t process = peer.pid;
  const std::optional<ProcessStat> stat = read_stat(static_cast<unsigned>(process));
  return stat ? stat->ended && stat->threads <= 1 : kill(process, 0) != 0 && errno == ESRCH;
}

[[noreturn]] void read_files() {
  std::string request(max_attributes_per_request * PATH_MAX, '\0');
  while (true) {
    if (!os::wait_readable(caller, os::Clock::now() + 1s)) {
      if (caller_has_ended()) break;
      continue;
    }
    const ssize_t size = recv(caller, request.data(), request.size(), 0);
    if (size <= 0) break;
    const std::string answer = read_attributes({request.data(), static_cast<std::size_t>(size)});
    if (::send(caller, answer.data(), answer.size(), MSG_NOSIGNAL) < 0) break;
  }
  _exit(0);
}

// This thread never enters the driver, so it can always end the probe when the caller goes.
[[noreturn]] void relay_requests(CallScheduler& scheduler) {
  ProbeRequest request;
  for (bool tasks_may_wait = false;;) {
    const os::Duration soon = request.max_delay > 0s ? request.max_delay : 200ms;
    if (os::wait_readable(caller, os::Clock::now() + (tasks_may_wait ? soon : 1s))) {
      if (recv(caller, &request, sizeof request, 0) != sizeof request) break;
      scheduler.submit(request);
      tasks_may_wait = true;
    } else {
      // Looking for the caller costs a read in /proc, and its requests show that it lives.
      if (os::Clock::now() > request.asked_at + 200ms && caller_has_ended()) break;
      tasks_may_wait = scheduler.wake_for_waiting_tasks();
    }
  }
  _exit(0);
}

bool has_caller() {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(caller, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

}  // namespace
}  // namespace gwatt::nvml

int main(int argc, char** argv) {
  using namespace gwatt;
  if (argc > 2 && std::string_view(argv[1]) == "--orphan")
    os::start_orphan({argv + 2, argv + argc});
  if (argc == 3 && std::string_view(argv[1]) == "--cuda") nvml::report_cuda_start(argv[2]);
  if (argc == 3 && std::string_view(argv[1]) == "--cuda-order") nvml::report_cuda_order(argv[2]);
  if (argc < 2 || !nvml::has_caller()) {
    std::fputs("gwatt-probe is a helper that gwatt starts by itself. Run gwatt instead.\n", stderr);
    return static_cast<int>(Failure::usage);
  }
  os::close_descriptors_above(nvml::caller);
  if (std::string_view(argv[1]) == "--files") nvml::read_files();
  nvml::report_crashes();
  // One arena per thread would reserve 64 MiB of address space for each GPU.
  mallopt(M_ARENA_MAX, 1);
  nvml::CallScheduler scheduler;
  std::thread(nvml::start_driver, std::ref(scheduler), std::string(argv[1]),
              std::vector<std::string>(argv + 2, argv + argc))
      .detach();
  nvml::relay_requests(scheduler);
}
