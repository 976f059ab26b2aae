/* A preload library that makes a process believe that it is elsewhere.
 *   PRETEND_HOST   its host's name; its pid is then 4242
 *   PRETEND_NFS    folders whose path contains this are on NFS
 *   PRETEND_SPACE  the disk is full past this offset of a journal
 *   PRETEND_FREE   the disk says that this many bytes are free */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

int gethostname(char *name, size_t size) {
  return getenv("PRETEND_HOST") ? snprintf(name, size, "%s", getenv("PRETEND_HOST")) < 0 : NEXT(gethostname)(name, size);
}

pid_t getpid(void) {
  Dl_info caller;
  int from_agent = dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libnexus.so");
  return from_agent && getenv("PRETEND_HOST") ? 4242 : NEXT(getpid)();
}

int statfs(const char *path, struct statfs *facts) {
  int result = NEXT(statfs)(path, facts);
  if (getenv("PRETEND_NFS") && strstr(path, getenv("PRETEND_NFS"))) facts->f_type = 0x6969;
  if (getenv("PRETEND_FREE")) facts->f_bavail = atol(getenv("PRETEND_FREE")) / facts->f_bsize;
  return result;
}

static int is_full(off_t end) {
  return getenv("PRETEND_SPACE") && end > atol(getenv("PRETEND_SPACE")) ? (errno = ENOSPC) : 0;
}

int fallocate(int fd, int mode, off_t offset, off_t size) {
  return is_full(offset + size) ? -1 : NEXT(fallocate)(fd, mode, offset, size);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
  return is_full(offset + size) ? -1 : NEXT(pwrite64)(fd, bytes, size, offset);
}
