#include "capture/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>

#include "base/error.h"
#include "base/text.h"

/* As perf stamps its files, but in UTC and to the microsecond. The names sort by age. */
enum { STAMP_DIGITS = 20, SUFFIX_ROOM = STAMP_DIGITS + 8 };

enum { READER_POLL_MS = 20 };

#define TEMPORARY_ENDING ".part"
#define CUT_ENDING ".cut"

static int folder_length(const char *path) {
    return (int)(path_name(path) - path);
}

/* Waits for a reader, as a plain open of a FIFO would, but not beyond a request to stop. */
static int open_when_read(const char *path, const atomic_bool *gives_up) {
    int fd;
    struct stat file;
    while ((fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) < 0 && errno == ENXIO &&
           stat(path, &file) == 0 && S_ISFIFO(file.st_mode)) {
        if (*gives_up) {
            errno = EINTR;
            break;
        }
        poll(NULL, 0, READER_POLL_MS);
    }
    if (fd >= 0)
        fcntl(fd, F_SETFL, 0);
    return fd;
}

static int open_pipe(struct destination *destination, const char *path, const atomic_bool *gives_up,
                     perch_error *error) {
    destination->is_pipe = true;
    destination->fd = text_equal(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open_when_read(path, gives_up);
    if (destination->fd < 0)
        return fail_errno(error, errno, "cannot write %s", path);
    if (isatty(destination->fd))
        return fail(error, PERCH_INVALID,
                    "a recording is binary; send it to a file or a pipe, not to the terminal");
    return 0;
}

static void follow_links(const char *path, char real[PATH_MAX]) {
    if (!realpath(path, real) || text_equal(path, "-"))
        snprintf(real, PATH_MAX, "%s", path);
}

int destination_open(struct destination *destination, const char *path, const atomic_bool *gives_up,
                     perch_error *error) {
    *destination = (struct destination){.fd = -1};
    follow_links(path, destination->path);
    struct stat old;
    if (text_equal(path, "-") || (stat(path, &old) == 0 && !S_ISREG(old.st_mode)))
        return open_pipe(destination, path, gives_up, error);

    const char *name = path_name(destination->path);
    if (!*name)
        return fail(error, PERCH_INVALID, "'%s' is not the name of a file", path);
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%.*s.%s.XXXXXX" TEMPORARY_ENDING,
                 folder_length(destination->path), destination->path,
                 name) >= PATH_MAX - SUFFIX_ROOM)
        return fail_errno(error, ENAMETOOLONG, "cannot write the recording");
    destination->fd = mkostemps(temporary, strlen(TEMPORARY_ENDING), O_CLOEXEC);
    if (destination->fd < 0)
        return fail_errno(error, errno, "cannot write %s (choose another place with -o)", path);
    memcpy(destination->temporary, temporary, sizeof temporary);
    flock(destination->fd, LOCK_EX); /* tells series_rescue that its recorder lives */
    return 0;
}

void destination_close(struct destination *destination) {
    if (destination->temporary[0])
        unlink(destination->temporary);
    close_descriptor(&destination->fd);
    destination->temporary[0] = 0;
    destination->fd = -1;
}

static int rename_with_suffix(const char *from, const char *path, const char *suffix) {
    char to[PATH_MAX + SUFFIX_ROOM];
    snprintf(to, sizeof to, "%s%s", path, suffix);
    return rename(from, to) < 0 ? -errno : 0;
}

static int rename_into_series(const char *from, const char *path, const char *ending) {
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    char suffix[2 * SUFFIX_ROOM];
    size_t length = strftime(suffix, SUFFIX_ROOM, ".%Y%m%d%H%M%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(suffix + length, SUFFIX_ROOM, "%06u%s", (unsigned)now.tv_nsec / 1000, ending);
    return rename_with_suffix(from, path, suffix);
}

static int note_renaming(struct destination *destination, int status, perch_error *error) {
    if (status < 0)
        return fail_errno(error, status, "cannot rename the recording to %s", destination->path);
    destination->temporary[0] = 0;
    return 0;
}

int destination_replace(struct destination *destination, bool joins_series, perch_error *error) {
    const char *path = destination->path;
    if (destination->is_pipe)
        return 0;
    int status =
        joins_series ? rename_into_series(path, path, "") : rename_with_suffix(path, path, ".old");
    if (status < 0 && status != -ENOENT)
        return fail_errno(error, status, "cannot move the earlier %s aside", path);
    return note_renaming(destination, rename_with_suffix(destination->temporary, path, ""), error);
}

int destination_add_to_series(struct destination *destination, perch_error *error) {
    return note_renaming(destination,
                         rename_into_series(destination->temporary, destination->path, ""), error);
}

static bool is_in_series(const char *name, const char *base) {
    if (!text_starts_with(name, base) || name[strlen(base)] != '.')
        return false;
    const char *stamp = name + strlen(base) + 1;
    return strspn(stamp, "0123456789") == STAMP_DIGITS &&
           (!stamp[STAMP_DIGITS] || text_equal(stamp + STAMP_DIGITS, CUT_ENDING));
}

static int open_folder(const char *path) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool is_stranded(int folder_fd, const char *name, const char *base) {
    if (strlen(name) != strlen(base) + strlen("..XXXXXX" TEMPORARY_ENDING) || name[0] != '.' ||
        !text_starts_with(name + 1, base) || !text_ends_with(name, TEMPORARY_ENDING))
        return false;
    AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && lseek(fd, 0, SEEK_END) > 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
}

size_t series_rescue(const char *path) {
    char real[PATH_MAX];
    follow_links(path, real);
    AUTO_CLOSE int folder_fd = open_folder(real);
    struct dirent **entries = NULL;
    size_t rescued = 0;
    for (int i = scandirat(folder_fd, ".", &entries, NULL, NULL); i-- > 0;) {
        char from[PATH_MAX + NAME_MAX];
        snprintf(from, sizeof from, "%.*s%s", folder_length(real), real, entries[i]->d_name);
        rescued += is_stranded(folder_fd, entries[i]->d_name, path_name(real)) &&
                   rename_into_series(from, real, CUT_ENDING) == 0;
        free(entries[i]);
    }
    free(entries);
    return rescued;
}

/* Returns the size of the largest file that stays. */
static uint64_t prune(int folder_fd, const char *base, size_t kept) {
    struct dirent **entries = NULL;
    size_t newer = 0;
    uint64_t largest = 0;
    for (int i = scandirat(folder_fd, ".", &entries, NULL, versionsort); i-- > 0;) {
        const char *name = entries[i]->d_name;
        struct stat file;
        if (is_in_series(name, base) && newer++ >= kept)
            unlinkat(folder_fd, name, 0);
        else if (is_in_series(name, base) && fstatat(folder_fd, name, &file, 0) == 0)
            largest = MAX(largest, (uint64_t)file.st_size);
        free(entries[i]);
    }
    free(entries);
    return largest;
}

void series_prune(const char *path, size_t kept) {
    char real[PATH_MAX];
    follow_links(path, real);
    AUTO_CLOSE int folder_fd = open_folder(real);
    prune(folder_fd, path_name(real), kept);
}

void series_make_room(const char *path, size_t kept) {
    char real[PATH_MAX];
    follow_links(path, real);
    AUTO_CLOSE int folder_fd = open_folder(real);
    uint64_t largest = prune(folder_fd, path_name(real), kept);
    struct statvfs disk;
    if (fstatvfs(folder_fd, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize < largest)
        prune(folder_fd, path_name(real), kept - 1);
}
