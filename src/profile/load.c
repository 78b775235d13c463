/* A profile from all of an input's paths: recordings, folded text and folders of them. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/threads.h"
#include "profile/build.h"

enum { PEEK_SIZE = 512, FILES_AT_ONCE_PER_THREAD = 4 };

struct loader {
    perch_input input;
    unsigned detail;
    const struct tagger *tagger;
    struct arena arena;
    VEC(const char *) paths;
    struct part *parts; /* the ones being read */
    size_t good_count;
};

/* One of many files. Its notes wait, so that they come in order and on the caller's thread. */
struct part {
    const char *path;
    struct profile profile;
    struct out notes; /* each ends with a NUL */
    int status;
    perch_error error;
};

/* Looks at the first bytes of a file or pipe without taking them. */
static ssize_t peek(int fd, char bytes[PEEK_SIZE]) {
    ssize_t size = pread(fd, bytes, PEEK_SIZE, 0);
    int copy[2];
    if (size >= 0 || errno != ESPIPE || pipe2(copy, O_CLOEXEC) < 0)
        return size;
    size = tee(fd, copy[1], PEEK_SIZE, 0);
    if (size > 0)
        size = read(copy[0], bytes, (size_t)size);
    close(copy[0]);
    close(copy[1]);
    return size;
}

/* Every recording has a NUL near its start. Text has none, unless it is UTF-16. */
static bool holds_text(int fd) {
    char bytes[PEEK_SIZE];
    ssize_t size = peek(fd, bytes);
    if (size <= 0 || memcmp(bytes, "PERFILE2", MIN((size_t)size, 8)) == 0)
        return false;
    bool is_utf16 = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
    return is_utf16 || !memchr(bytes, 0, (size_t)size);
}

static int read_one(const struct loader *loader, const perch_input *input, struct profile *profile,
                    perch_error *error) {
    AUTO_CLOSE int fd = text_equal(input->path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                     : open(input->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && holds_text(fd))
        return profile_read_folded(input, fd, profile, error);
    return profile_read_recording(input, loader->detail, loader->tagger, profile, error);
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The folder that `perf record --threads` writes is a single recording. */
static bool is_one_recording(int folder) {
    return faccessat(folder, "data", F_OK, 0) == 0 && faccessat(folder, "data.0", F_OK, 0) == 0;
}

/* Backups are not part of a folder, nor are hidden files, such as one still being written. */
static bool belongs_in_profile(const char *name) {
    return name[0] != '.' && !text_ends_with(name, ".old");
}

static int add_path(struct loader *loader, const char *path, perch_error *error) {
    DIR *folder = opendir(path);
    if (!folder || is_one_recording(dirfd(folder))) {
        if (folder)
            closedir(folder);
        return vec_push(&loader->paths, path) ? 0 : fail_memory(error);
    }
    size_t first = loader->paths.count;
    int status = 0;
    for (const struct dirent *entry; status == 0 && (entry = readdir(folder));) {
        struct stat about;
        if (!belongs_in_profile(entry->d_name) ||
            fstatat(dirfd(folder), entry->d_name, &about, 0) < 0)
            continue;
        const char *inner = arena_format(&loader->arena, "%s/%s", path, entry->d_name);
        if (!inner)
            status = fail_memory(error);
        else if (S_ISREG(about.st_mode) || (S_ISDIR(about.st_mode) && entry->d_type != DT_LNK))
            status = add_path(loader, inner, error);
    }
    closedir(folder);
    if (loader->paths.count > first)
        qsort(loader->paths.items + first, loader->paths.count - first, sizeof path, compare_paths);
    return status;
}

static void keep_note(void *notes, const char *message) {
    out_bytes(notes, message, strlen(message) + 1);
}

static void read_part(void *context, size_t i) {
    const struct loader *loader = context;
    struct part *part = &loader->parts[i];
    perch_listener listener = {sizeof listener, &part->notes, keep_note};
    perch_input input = loader->input;
    input.path = part->path;
    input.listener = &listener;
    input.jobs = 1;
    part->status = read_one(loader, &input, &part->profile, &part->error);
}

static int merge_part(struct loader *loader, const struct part *part, struct profile *profile,
                      perch_error *error) {
    const perch_listener *listener = loader->input.listener;
    for (size_t at = 0; at < part->notes.size; at += strlen(part->notes.bytes + at) + 1)
        notify(listener, "%s", part->notes.bytes + at);
    if (part->status == 0) {
        loader->good_count++;
        return profile_merge(profile, &part->profile, NO_ID) ? 0 : fail_memory(error);
    }
    perch_reason reason = part->error.reason;
    bool is_the_files_fault =
        reason != PERCH_NO_MEMORY && reason != PERCH_INVALID && reason != PERCH_SYNTAX;
    const char *path = strstr(part->error.message, part->path) ? "" : part->path;
    if (is_the_files_fault && !loader->input.strict) {
        notify(listener, "skipped %s%s%s", path, *path ? ": " : "", part->error.message);
        return 0;
    }
    if (error)
        *error = part->error;
    return *path && is_the_files_fault ? fail_within(error, part->status, "%s", path)
                                       : part->status;
}

static int read_many(struct loader *loader, struct profile *profile, perch_error *error) {
    unsigned jobs = threads_wanted(loader->input.jobs);
    size_t at_once = MIN((size_t)jobs * FILES_AT_ONCE_PER_THREAD, loader->paths.count);
    loader->parts = arena_new(&loader->arena, struct part, at_once);
    int status = loader->parts ? 0 : fail_memory(error);
    for (size_t first = 0; status == 0 && first < loader->paths.count; first += at_once) {
        size_t count = MIN(at_once, loader->paths.count - first);
        for (size_t i = 0; i < count; i++)
            loader->parts[i] =
                (struct part){loader->paths.items[first + i], .notes = out_to_memory()};
        parallel_for(jobs, count, read_part, loader);
        for (struct part *part = loader->parts; part < loader->parts + count; part++) {
            if (status == 0)
                status = merge_part(loader, part, profile, error);
            profile_free(&part->profile);
            out_free(&part->notes);
        }
        notify_progress(loader->input.listener, "reading", first + count, loader->paths.count);
    }
    if (status == 0 && !loader->good_count)
        return fail(error, PERCH_NOT_A_RECORDING, "none of the %zu files could be read",
                    loader->paths.count);
    return status;
}

static int read_all(struct loader *loader, const perch_input *input, struct profile *profile,
                    perch_error *error) {
    const char *path = input->path ? input->path : "perf.data";
    int status = add_path(loader, path, error);
    for (const char *const *more = input->more_paths; status == 0 && more && *more; more++)
        status = add_path(loader, *more, error);
    if (status < 0)
        return status;
    if (!loader->paths.count)
        return fail(error, PERCH_NOT_A_RECORDING, "the folder %s holds no recordings", path);
    loader->input.more_paths = NULL;
    loader->input.path = loader->paths.items[0];
    return loader->paths.count > 1 ? read_many(loader, profile, error)
                                   : read_one(loader, &loader->input, profile, error);
}

static int fail_no_samples(const perch_input *input, perch_error *error) {
    const char *path = input->path ? input->path : "perf.data";
    if (input_has_filter(input))
        return fail(error, PERCH_NO_SAMPLES, "no sample in %s passes the filters%s", path,
                    input->cpus ? "; --cpu needs a recording made with --sample-cpu or -a" : "");
    if (input->wall)
        return fail(error, PERCH_NO_SAMPLES,
                    "%s has no samples of time; record with --off-cpu and the default event", path);
    return fail(error, PERCH_NO_SAMPLES,
                "%s has no samples; record for longer, or at a higher rate with -F", path);
}

static int keep_first_event(const perch_input *input, struct profile *profile, perch_error *error) {
    notify(input->listener,
           "showing %s, the first of %zu events; --event picks another, such as %s",
           profile->events.items[0].name, profile->events.count, profile->events.items[1].name);
    AUTO_PROFILE struct profile whole = *profile;
    *profile = (struct profile){0};
    return profile_merge(profile, &whole, 0) ? 0 : fail_memory(error);
}

int profile_load_tagged(const perch_input *input, unsigned detail, const struct tagger *tagger,
                        struct profile *profile, perch_error *error) {
    struct loader loader = {*input, detail, tagger};
    int status = read_all(&loader, input, profile, error);
    vec_free(&loader.paths);
    arena_free(&loader.arena);
    if (status < 0)
        return status;
    if (!profile->rows.count)
        return fail_no_samples(input, error);
    if (profile->events.count > 1 && !(detail & PROFILE_ALL_EVENTS))
        return keep_first_event(input, profile, error);
    return 0;
}

int profile_load(const perch_input *input, unsigned detail, struct profile *profile,
                 perch_error *error) {
    return profile_load_tagged(input, detail, NULL, profile, error);
}
