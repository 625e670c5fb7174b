// Starts detached threads that do not take the host program's signals.
#pragma once

#include <pthread.h>

#include <csignal>
#include <functional>
#include <system_error>
#include <thread>

namespace gwatt::os {

/// Runs `work` on a detached thread with signals blocked, since they belong to the program's own
/// threads. Returns false if no thread can be started. REQUIRES: `work` owns all that it uses.
[[nodiscard]] inline bool run_in_background(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  // A fault whose signal is blocked would kill the program without running its handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = true;
  try {
    std::thread(std::move(work)).detach();
  } catch (const std::system_error&) {
    started = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

}  // namespace gwatt::os
