/* Preloaded, this makes a tree's pp_dpm_sclk behave as amdgpu's does. The file `table` has what it
 * prints, and `forced` gets the lowest and highest level allowed. With CHIP=mi300, `auto` leaves
 * those as they are. The chips have two levels, and CHIP=radeon takes any index for the second. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char directory[PATH_MAX];

static int open_in_directory(const char* name, int flags) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", directory, name);
  return open(path, flags, 0644);
}

static size_t load(const char* name, char* text, size_t size) {
  const int file = open_in_directory(name, O_RDONLY);
  const ssize_t count = read(file, text, size);
  if (count < 0) abort();
  close(file);
  return (size_t)count;
}

static void force(int lowest, int highest) {
  const char range[] = {(char)('0' + lowest), ' ', (char)('0' + highest)};
  const int file = open_in_directory("forced", O_WRONLY | O_CREAT | O_TRUNC);
  syscall(SYS_write, file, range, sizeof range);
  close(file);
}

static bool is_chip(const char* name) {
  const char* chip = getenv("CHIP");
  return chip != NULL && strcmp(chip, name) == 0;
}

ssize_t write(int fd, const void* buf, size_t n) {
  char link[64];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  char* name = realpath(link, directory) != NULL ? strrchr(directory, '/') : NULL;
  if (name == NULL) return syscall(SYS_write, fd, buf, n);
  *name++ = '\0';
  const char* text = buf;
  if (strcmp(name, "power_dpm_force_performance_level") == 0 && text[0] == 'a' && !is_chip("mi300"))
    force(0, 1);
  if (strcmp(name, "pp_dpm_sclk") != 0) return syscall(SYS_write, fd, buf, n);

  char content[256] = "";
  syscall(SYS_write, fd, content, load("table", content, sizeof content));
  load("power_dpm_force_performance_level", content, 1);
  const int lowest = text[0] - '0';
  const int highest = text[n - 2] - '0';
  errno = EINVAL;
  if (content[0] != 'm' || (highest > 1 && !is_chip("radeon"))) return -1;
  force(lowest > 0, highest > 0);
  return (ssize_t)n;
}
