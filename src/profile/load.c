/* A profile from all of an input's paths: recordings, text and folders of them. */
#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/threads.h"
#include "profile/build.h"
#include "profile/inputs.h"
#include "profile/text_file.h"
#include "profile/transform.h"
#include "records/event.h"

enum { FILES_AT_ONCE_PER_THREAD = 4 };

struct loader {
    perch_input input;
    struct profile_options options;
    pthread_t caller;
    atomic_bool is_cancelled;
    struct inputs inputs;
    bool has_recording; /* so text is a stray file, whose weights could not be added to it */
    struct part *parts; /* the ones being read */
    size_t good_count;
};

/* One of many files. Its notes wait, so that they come in order and on the caller's thread. */
struct part {
    struct loader *loader;
    const char *path;
    struct profile profile;
    struct out notes; /* each ends with a NUL */
    int status;
    perch_error error;
};

static int open_path(const char *path) {
    return text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(path, O_RDONLY | O_CLOEXEC);
}

static bool has_recording(const struct inputs *inputs) {
    vec_each (path, &inputs->paths) {
        AUTO_CLOSE int fd = file_open_regular(*path);
        if (fd >= 0 && content_of(fd) == CONTENT_RECORDING)
            return true;
    }
    return false;
}

static int read_text(const struct loader *loader, const perch_input *input, int fd,
                     struct profile *profile, perch_error *error) {
    AUTO_OUT struct out bytes = out_to_memory();
    int status = text_file_read(input->path, fd, &bytes, error);
    if (status < 0)
        return status;
    struct cursor text = cursor_over(bytes.bytes, bytes.size, false);
    return text_is_from_script(text)
               ? profile_read_script(input, &loader->options, text, profile, error)
               : profile_read_folded(input, &loader->options, text, profile, error);
}

static int read_one(const struct loader *loader, const perch_input *input, struct profile *profile,
                    perch_error *error) {
    AUTO_CLOSE int fd = open_path(input->path);
    if (fd >= 0 && !loader->has_recording && content_of(fd) == CONTENT_TEXT)
        return read_text(loader, input, fd, profile, error);
    return profile_read_recording(input, &loader->options, profile, error);
}

static void keep_note(void *context, const char *message) {
    struct part *part = context;
    out_bytes(&part->notes, message, strlen(message) + 1);
}

/* Only the caller's thread may ask the caller's listener. */
static bool is_part_cancelled(void *context) {
    struct loader *loader = ((struct part *)context)->loader;
    if (pthread_equal(pthread_self(), loader->caller) &&
        check_cancelled(loader->input.listener, NULL) < 0)
        loader->is_cancelled = true;
    return loader->is_cancelled;
}

static void read_part(void *context, size_t i) {
    const struct loader *loader = context;
    struct part *part = &loader->parts[i];
    perch_listener listener = {sizeof listener, part, keep_note, .is_cancelled = is_part_cancelled};
    perch_input input = loader->input;
    input.path = part->path;
    input.listener = &listener;
    input.jobs = 1;
    part->status = read_one(loader, &input, &part->profile, &part->error);
}

/* Recorders choose modifiers of their own, as in "cycles:ppp" or, without privileges, "cycles:u".
 */
static bool match_lone_events(struct profile *a, struct profile *b) {
    if (a->events.count != 1 || b->events.count != 1)
        return true;
    const char **a_name = &a->events.items[0].name, **b_name = &b->events.items[0].name;
    if (text_equal(*a_name, *b_name) || !differ_in_modifiers_only(*a_name, *b_name))
        return true;
    *a_name = *b_name = pool_intern(&a->strings, *a_name, length_without_modifiers(*a_name));
    return *a_name;
}

static int merge_part(struct loader *loader, struct part *part, struct profile *profile,
                      perch_error *error) {
    const perch_listener *listener = loader->input.listener;
    for (size_t at = 0; at < part->notes.size; at += strlen(part->notes.bytes + at) + 1)
        notify(listener, "%s", part->notes.bytes + at);
    if (part->status == 0) {
        loader->good_count++;
        bool ok = match_lone_events(profile, &part->profile) &&
                  profile_merge(profile, &part->profile, NULL);
        return ok ? 0 : fail_memory(error);
    }
    return inputs_skip(&loader->input, part->path, &part->error, error);
}

static int read_many(struct loader *loader, struct profile *profile, perch_error *error) {
    unsigned jobs = threads_wanted(loader->input.jobs);
    size_t at_once = MIN((size_t)jobs * FILES_AT_ONCE_PER_THREAD, loader->inputs.paths.count);
    loader->parts = arena_new(&loader->inputs.arena, struct part, at_once);
    int status = loader->parts ? 0 : fail_memory(error);
    for (size_t first = 0; status == 0 && first < loader->inputs.paths.count; first += at_once) {
        size_t count = MIN(at_once, loader->inputs.paths.count - first);
        for (size_t i = 0; i < count; i++)
            loader->parts[i] = (struct part){loader, loader->inputs.paths.items[first + i],
                                             .notes = out_to_memory()};
        parallel_for(jobs, count, read_part, loader);
        for (struct part *part = loader->parts; part < loader->parts + count; part++) {
            if (status == 0)
                status = merge_part(loader, part, profile, error);
            profile_free(&part->profile);
            out_free(&part->notes);
        }
        image_cache_trim(loader->options.cache);
        if (status == 0)
            status = check_cancelled(loader->input.listener, error);
        notify_progress(loader->input.listener, "reading", first + count,
                        loader->inputs.paths.count);
    }
    return status < 0 || loader->good_count ? status : inputs_fail_all(&loader->inputs, error);
}

static int read_all(struct loader *loader, struct profile *profile, perch_error *error) {
    int status = inputs_list(&loader->inputs, &loader->input, error);
    if (status < 0)
        return status;
    loader->input.more_paths = NULL;
    loader->input.path = loader->inputs.paths.items[0];
    if (loader->inputs.paths.count == 1)
        return read_one(loader, &loader->input, profile, error);
    loader->has_recording = has_recording(&loader->inputs);
    AUTO_CACHE struct image_cache *own_cache = NULL;
    if (!loader->options.cache && !(loader->options.cache = own_cache = image_cache_new()))
        return fail_memory(error);
    return read_many(loader, profile, error);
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
                "%s has no samples; record for longer or at a higher rate (-F), or see what it "
                "holds with `perch info`",
                path);
}

static bool is_of_first_event(void *unused, struct context_key *key) {
    (void)unused;
    return key->event == 0;
}

static int keep_first_event(const perch_input *input, struct profile *profile, perch_error *error) {
    notify(input->listener,
           "showing %s, the first of %zu events; --event picks another, such as %s",
           profile->events.items[0].name, profile->events.count, profile->events.items[1].name);
    return profile_transform(profile, &(struct transform){.edit_context = is_of_first_event})
               ? 0
               : fail_memory(error);
}

int profile_load_with(const perch_input *input, const struct profile_options *options,
                      struct profile *profile, perch_error *error) {
    struct loader loader = {*input, *options, pthread_self()};
    int status = read_all(&loader, profile, error);
    inputs_free(&loader.inputs);
    if (status < 0)
        return status;
    if (!profile->rows.count)
        return fail_no_samples(input, error);
    if (profile->has_overflowed)
        return fail(error, PERCH_TOO_LARGE,
                    "the weights add up to over 2^64; for a recording, try --weight samples");
    bool keeps_both = options->detail & PROFILE_BOTH_SIDES && profile_is_comparison(profile);
    if (profile->events.count > 1 && !(options->detail & PROFILE_ALL_EVENTS) && !keeps_both)
        return keep_first_event(input, profile, error);
    return 0;
}

int profile_load(const perch_input *input, unsigned detail, struct profile *profile,
                 perch_error *error) {
    return profile_load_with(input, &(struct profile_options){detail}, profile, error);
}
