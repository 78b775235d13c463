#include "profile/inputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "samples/samples.h"

static int compare_paths(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The folder that `perf record --threads` writes is a single recording. */
static bool is_one_recording(int folder) {
    return fstatat(folder, "data", &(struct stat){0}, 0) == 0 &&
           fstatat(folder, "data.0", &(struct stat){0}, 0) == 0;
}

/* Backups are not part of a folder, nor are hidden files, such as one still being written. */
static bool belongs_in_profile(const char *name) {
    return name[0] != '.' && !text_ends_with(name, ".old");
}

static int add_path(struct inputs *inputs, const char *path, perch_error *error) {
    DIR *folder = opendir(path);
    if (!folder || is_one_recording(dirfd(folder))) {
        if (folder)
            closedir(folder);
        return vec_push(&inputs->paths, path) ? 0 : fail_memory(error);
    }
    size_t first = inputs->paths.count;
    int status = 0;
    for (const struct dirent *entry; status == 0 && (entry = readdir(folder));) {
        struct stat about;
        if (!belongs_in_profile(entry->d_name) ||
            fstatat(dirfd(folder), entry->d_name, &about, 0) < 0)
            continue;
        const char *inner = arena_format(&inputs->arena, "%s/%s", path, entry->d_name);
        if (!inner)
            status = fail_memory(error);
        else if (S_ISREG(about.st_mode) || (S_ISDIR(about.st_mode) && entry->d_type != DT_LNK))
            status = add_path(inputs, inner, error);
    }
    closedir(folder);
    if (inputs->paths.count > first)
        qsort(inputs->paths.items + first, inputs->paths.count - first, sizeof path, compare_paths);
    return status;
}

int inputs_list(struct inputs *inputs, const perch_input *input, perch_error *error) {
    const char *path = input->path ? input->path : "perf.data";
    int status = add_path(inputs, path, error);
    for (const char *const *more = input->more_paths; status == 0 && more && *more; more++)
        status = add_path(inputs, *more, error);
    if (status == 0 && !inputs->paths.count)
        return fail(error, PERCH_NOT_A_RECORDING, "the folder %s holds no recordings", path);
    return status;
}

void inputs_free(struct inputs *inputs) {
    vec_free(&inputs->paths);
    arena_free(&inputs->arena);
}

int inputs_skip(const perch_input *input, const char *path, const perch_error *cause,
                perch_error *error) {
    bool is_the_files_fault = cause->reason != PERCH_NO_MEMORY && cause->reason != PERCH_INVALID &&
                              cause->reason != PERCH_SYNTAX && cause->reason != PERCH_CANCELLED;
    if (strstr(cause->message, path))
        path = "";
    if (is_the_files_fault && !input->strict) {
        notify(input->listener, "skipped %s%s%s", path, *path ? ": " : "", cause->message);
        return 0;
    }
    if (error)
        *error = *cause;
    return *path && is_the_files_fault ? fail_within(error, cause->code, "%s", path) : cause->code;
}

int inputs_fail_all(const struct inputs *inputs, perch_error *error) {
    return fail(error, PERCH_NOT_A_RECORDING, "none of the %zu files could be read",
                inputs->paths.count);
}

static int visit_one(const perch_input *one, struct image_cache *cache, input_visitor *visit,
                     void *context, perch_error *error) {
    perch_samples *samples;
    int status = samples_open(NULL, one, cache, &samples, error);
    if (status < 0)
        return status;
    status = visit(context, one->path, samples, error);
    perch_samples_close(samples);
    image_cache_trim(cache);
    return status;
}

int inputs_visit(const perch_input *input, input_visitor *visit, void *context,
                 perch_error *error) {
    CLEANUP(inputs_free) struct inputs inputs = {0};
    AUTO_CACHE struct image_cache *cache = image_cache_new();
    int status = cache ? inputs_list(&inputs, input, error) : fail_memory(error);
    perch_input one = *input;
    one.more_paths = NULL;
    bool has_good = false;
    for (size_t i = 0; status >= 0 && i < inputs.paths.count; i++) {
        one.path = inputs.paths.items[i];
        if (inputs.paths.count == 1)
            return visit_one(&one, cache, visit, context, error);
        perch_error cause;
        if (visit_one(&one, cache, visit, context, &cause) >= 0)
            has_good = true;
        else
            status = inputs_skip(input, one.path, &cause, error);
    }
    return status < 0 || has_good ? status : inputs_fail_all(&inputs, error);
}
