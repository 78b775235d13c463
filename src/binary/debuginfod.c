#include "binary/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <time.h>

#include "base/error.h"

/* A download ends when nothing has arrived for so long. */
enum { STALL_SECONDS = 10 };

/* Linking the library would load curl and its thirty dependencies at every start. */
struct library {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
};

struct download {
    const struct binary_set *set;
    time_t last_advanced;
    long done;
    bool timed_out;
};

/* The library's own slot for a context takes a function of the library to read. */
static _Thread_local struct download *this_download;

static bool load_library(struct library *library, enum debuginfod_file file) {
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!handle)
        return false;
    library->begin = dlsym(handle, "debuginfod_begin");
    library->end = dlsym(handle, "debuginfod_end");
    library->set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    library->find = dlsym(handle, file == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable"
                                                                : "debuginfod_find_debuginfo");
    return library->begin && library->end && library->set_progressfn && library->find;
}

static time_t seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static int watch_download(debuginfod_client *client, long done, long total) {
    (void)client;
    struct download *download = this_download;
    time_t now = seconds_now();
    /* Before a server answers, the library counts its own rounds of waiting, one at a time and with
     * no total. A download of unknown length has no total either, but its bytes come in blocks. */
    if (total > 0 ? done != download->done : done > download->done + 1)
        download->last_advanced = now;
    download->done = done;
    if (pthread_equal(pthread_self(), download->set->thread))
        notify_progress(download->set->search.listener, "Downloading debug files",
                        total > 0 ? (uint64_t)done : 0, (uint64_t)MAX(total, 0));
    download->timed_out = now - download->last_advanced > STALL_SECONDS;
    return download->timed_out;
}

/* Gives the path of the file in the library's cache. */
static int fetch(const struct search *search, enum debuginfod_file file, char **path) {
    struct library library;
    debuginfod_client *client = load_library(&library, file) ? library.begin() : NULL;
    if (!client)
        return -ELIBACC;
    perch_build_id id = search->id;
    perch_build_id_trim(&id);
    struct download download = {search->binary->own->set, seconds_now()};
    this_download = &download;
    library.set_progressfn(client, watch_download);
    AUTO_CLOSE int fd = library.find(client, id.bytes, id.size, path);
    library.end(client);
    this_download = NULL;
    return download.timed_out ? -ETIMEDOUT : MIN(fd, 0);
}

static const char *explain(int status) {
    if (status == -ELIBACC)
        return "libdebuginfod is not installed";
    return status == -ENOSYS ? "DEBUGINFOD_URLS names no server" : strerror(-status);
}

void search_debuginfod(struct search *search, enum debuginfod_file file) {
    struct binary_set *set = search->binary->own->set;
    if (search->found || !search->id.size || !set->search.debuginfod || set->debuginfod_failed)
        return;
    AUTO_FREE char *path = NULL;
    int status = fetch(search, file, &path);
    if (status == 0)
        search_path(search, PATH_GIVEN, "%s", path);
    /* A server that is down would cost its time limit again for every binary. */
    else if (status != -ENOENT && !atomic_exchange(&set->debuginfod_failed, true))
        binary_warn(search->binary, BINARY_MISSING, "no more files are asked of debuginfod: %s",
                    explain(status));
}
