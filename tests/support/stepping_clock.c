// Preloaded, this steps the wall clock of one process by CLOCK_STEP seconds each time that it is
// read. No other clock moves, and nothing changes for the machine.

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec* now) {
  static atomic_long readings;
  const int failure = (int)syscall(SYS_clock_gettime, clock, now);
  const char* const step = getenv("CLOCK_STEP");
  if (failure == 0 && step != NULL && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    now->tv_sec += strtol(step, NULL, 10) * readings++;
  }
  return failure;
}
