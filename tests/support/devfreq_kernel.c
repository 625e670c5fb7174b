/* Preloaded, this makes a tree's min_freq and max_freq behave as under Linux 4.9 or, with
 * KERNEL=5.10, as under later ones. The stored requests are in min_request and max_request. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char directory[PATH_MAX];

static FILE* open_file(const char* name, const char* mode) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", directory, name);
  return fopen(path, mode);
}

static long get(const char* name, long fallback) {
  char line[32] = "";
  FILE* file = open_file(name, "r");
  if (file == NULL) return fallback;
  const bool has_line = fgets(line, sizeof line, file) != NULL;
  fclose(file);
  return has_line ? strtol(line, NULL, 10) : fallback;
}

static void put(const char* name, long value) {
  FILE* file = open_file(name, "w");
  if (file == NULL) abort();
  fprintf(file, "%ld\n", value);
  fclose(file);
}

static long least(long first, long second) { return first < second ? first : second; }

ssize_t write(int fd, const void* buf, size_t n) {
  char link[64];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  char* name = realpath(link, directory) != NULL ? strrchr(directory, '/') : NULL;
  const bool is_floor = name != NULL && strcmp(name, "/min_freq") == 0;
  if (name == NULL || (!is_floor && strcmp(name, "/max_freq") != 0)) {
    return syscall(SYS_write, fd, buf, n);
  }
  *name = '\0';
  const char* kernel = getenv("KERNEL");
  const bool is_new = kernel != NULL && strcmp(kernel, "5.10") == 0;
  const long value = strtol(buf, NULL, 10);
  const bool is_refused =
      !is_new && (is_floor ? value > get("max_request", 0) : value < get("min_request", 0));
  if (!is_refused)
    put(is_floor ? "min_request" : "max_request", is_new ? value / 1000 * 1000 : value);

  const long floor = get("min_request", 0);
  const long ceiling = get("max_request", 0);
  const long allowed = least(ceiling, get("thermal_cap", LONG_MAX));
  put("min_freq", is_new ? least(floor, allowed) : floor);
  put("max_freq", is_new ? allowed : ceiling);
  if (get("device/railgate_enable", 0) == 0) put("cur_freq", least(floor, allowed));
  errno = EINVAL;
  return is_refused ? -1 : (ssize_t)n;
}
