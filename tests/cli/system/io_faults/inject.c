/* Preloaded into kedge, this makes one file operation fail with EIO.
 *
 * FAULT_FOLDER  Only operations on files under it count.
 * FAULT_AFTER   They count once this file exists.
 * FAULT_AT      The number of the one that fails, from 1. With 0, none does.
 * FAULT_LOG     Gets a line for the one that fails or, with 0, for each that counts.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int counted;

/* The engine must not inherit this library. */
__attribute__((constructor)) static void start(void) { unsetenv("LD_PRELOAD"); }

/* The file is `name` in the folder `fd`, or `fd` itself if there is no name. */
static int fails(const char *operation, int fd, const char *name) {
    char link[32], path[2 * PATH_MAX] = "";
    int saved = errno, at = atoi(getenv("FAULT_AT"));
    if (!name || name[0] != '/') {
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        if (readlink(link, path, PATH_MAX) > 0 && name) strcat(path, "/");
    }
    if (name) strncat(path, name, PATH_MAX - 2);
    const char *folder = getenv("FAULT_FOLDER");
    int counts = strncmp(path, folder, strlen(folder)) == 0 && access(getenv("FAULT_AFTER"), F_OK) == 0;
    int number = counts ? ++counted : 0;
    if (counts && (at == 0 || number == at)) {
        int log = syscall(SYS_openat, AT_FDCWD, getenv("FAULT_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0600);
        dprintf(log, "%s %s\n", operation, path + strlen(folder));
        close(log);
    }
    errno = counts && number == at ? EIO : saved;
    return counts && number == at;
}

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))
#define WRAP(type, function, parameters, arguments, fd, name) \
    type function parameters { return fails(#function, fd, name) ? -1 : REAL(function) arguments; }

WRAP(ssize_t, read, (int fd, void *to, size_t size), (fd, to, size), fd, NULL)
WRAP(ssize_t, write, (int fd, const void *from, size_t size), (fd, from, size), fd, NULL)
WRAP(ssize_t, pread64, (int fd, void *to, size_t size, off64_t at), (fd, to, size, at), fd, NULL)
WRAP(ssize_t, pwrite64, (int fd, const void *from, size_t size, off64_t at), (fd, from, size, at), fd, NULL)
WRAP(int, fsync, (int fd), (fd), fd, NULL)
WRAP(int, fdatasync, (int fd), (fd), fd, NULL)
WRAP(int, flock, (int fd, int how), (fd, how), fd, NULL)
WRAP(int, rename, (const char *from, const char *to), (from, to), AT_FDCWD, from)
WRAP(int, mkdir, (const char *name, mode_t mode), (name, mode), AT_FDCWD, name)
WRAP(int, rmdir, (const char *name), (name), AT_FDCWD, name)
WRAP(int, unlink, (const char *name), (name), AT_FDCWD, name)
WRAP(int, unlinkat, (int fd, const char *name, int flags), (fd, name, flags), fd, name)
WRAP(int, statx, (int fd, const char *name, int flags, unsigned mask, struct statx *to), (fd, name, flags, mask, to), fd, name)

static mode_t mode_of(int flags, va_list rest) { return flags & O_CREAT ? va_arg(rest, mode_t) : 0; }

int open64(const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = mode_of(flags, rest);
    va_end(rest);
    return fails("open", AT_FDCWD, name) ? -1 : REAL(open64)(name, flags, mode);
}

int openat64(int fd, const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = mode_of(flags, rest);
    va_end(rest);
    return fails("openat", fd, name) ? -1 : REAL(openat64)(fd, name, flags, mode);
}

DIR *opendir(const char *name) { return fails("opendir", AT_FDCWD, name) ? NULL : REAL(opendir)(name); }

struct dirent64 *readdir64(DIR *folder) {
    return fails("readdir", dirfd(folder), NULL) ? NULL : REAL(readdir64)(folder);
}
