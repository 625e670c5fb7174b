// Defines the constants that the headers of glibc 2.17 lack, which are the same on x86-64 and
// aarch64. A portable build may run on a system without these features, so each caller must handle
// a failure.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>

#ifndef F_OFD_GETLK  // Linux 3.15
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#endif

#ifndef POSIX_SPAWN_SETSID  // glibc 2.26
#define POSIX_SPAWN_SETSID 0x80
#endif

#ifndef SYS_close_range  // Linux 5.9
#define SYS_close_range 436
#endif
