/* <perch/annotate.h>: one function of a profile, as text. */
#include <errno.h>
#include <perch/annotate.h>

#include "base/error.h"
#include "profile/interpreters.h"
#include "profile/simplify.h"
#include "views/annotate/function.h"
#include "views/annotate/listing.h"

struct annotator {
    perch_input input;
    perch_annotate_options options;
    struct image_cache *cache; /* these two are for instructions only */
    struct binary_set *binaries;
    struct profile profile;
    struct sources sources;
    struct listing listing;
};

static void annotator_free(struct annotator *annotator) {
    listing_free(&annotator->listing);
    sources_free(&annotator->sources);
    profile_free(&annotator->profile);
    binary_set_free(annotator->binaries);
    image_cache_free(annotator->cache);
}

static int list_lines(struct annotator *annotator, const char *function, perch_error *error) {
    CLEANUP(function_lines_free) struct function_lines lines = {&annotator->profile, function};
    int status = function_lines_find(&lines, error);
    return status < 0 || listing_of_lines(&annotator->listing, &lines) ? status
                                                                       : fail_memory(error);
}

static int list_code(struct annotator *annotator, const char *function, perch_error *error) {
    CLEANUP(disassembly_free)
    struct disassembly code = {&annotator->profile, function, annotator->binaries};
    int status = disassembly_read(&code, error);
    return status < 0 || listing_of_code(&annotator->listing, &code) ? status : fail_memory(error);
}

static int list(struct annotator *annotator, const char *function, perch_error *error) {
    return (annotator->options.instructions ? list_code : list_lines)(annotator, function, error);
}

static bool hide_interpreters(struct annotator *annotator) {
    return annotator->input.interpreter_frames || annotator->options.instructions ||
           profile_hide_interpreters(&annotator->profile);
}

static bool is_managed(const struct profile *profile, const char *label) {
    vec_each (frame, &profile->frames)
        if (frame->key.label == label && is_managed_function(&frame->key))
            return true;
    return false;
}

static int list_named(struct annotator *annotator, perch_error *error) {
    /* A summary or the browser may have given the name, and they join a function's versions. */
    if (!function_is_known(&annotator->profile, annotator->options.function) &&
        !profile_unify_functions(&annotator->profile))
        return fail_memory(error);
    const char *function;
    int status = function_find(&annotator->profile, annotator->options.function,
                               annotator->input.listener, &function, error);
    if (status == 0 && is_managed(&annotator->profile, function))
        status = hide_interpreters(annotator)
                     ? function_find(&annotator->profile, annotator->options.function, NULL,
                                     &function, error)
                     : fail_memory(error);
    return status < 0 ? status : list(annotator, function, error);
}

/* The very hottest is often in the kernel or a library, with nothing to show. */
static int list_hottest(struct annotator *annotator, perch_error *error) {
    struct hot_functions hottest;
    if (!hide_interpreters(annotator) || !function_list_hottest(&annotator->profile, &hottest))
        return fail_memory(error);
    perch_error first, later;
    int status = fail(&first, PERCH_NOT_FOUND, "no sample is in a function");
    size_t tried = 0;
    for (; status == -ENOENT && tried < hottest.count; tried++)
        status = list(annotator, hottest.items[tried].label, tried ? &later : &first);
    if (status == 0 && tried > 1)
        notify(annotator->input.listener, "passing over %zu hotter function%s: %s", tried - 1,
               plural(tried - 1), first.message);
    if (status == 0 || status == -ENOMEM)
        return status ? fail_memory(error) : 0;
    return fail(error, first.reason, "%s", first.message);
}

static int load(struct annotator *annotator, perch_error *error) {
    struct profile_options options = {PROFILE_LINES};
    if (annotator->options.instructions) {
        options = (struct profile_options){PROFILE_CODE, .cache = image_cache_new()};
        if (!(annotator->cache = options.cache) ||
            !(annotator->binaries = disassembly_new_binaries(&annotator->input, options.cache)))
            return fail_memory(error);
    }
    options.detail |= PROFILE_OVERLOADS;
    return profile_load_with(&annotator->input, &options, &annotator->profile, error);
}

int perch_annotate(const perch_input *input, const perch_annotate_options *options, int fd,
                   perch_error *error) {
    CLEANUP(annotator_free) struct annotator annotator = {0};
    int status = load_options(&annotator.input, input, error);
    if (status == 0)
        status = load_options(&annotator.options, options, error);
    if (status == 0)
        status = load(&annotator, error);
    annotator.sources.folders = annotator.options.source_dirs;
    annotator.sources.profile = &annotator.profile;
    annotator.listing = (struct listing){&annotator.sources, annotator.input.listener};
    if (status == 0)
        status = (annotator.options.function ? list_named : list_hottest)(&annotator, error);
    if (status < 0)
        return status;
    AUTO_OUT struct out out = out_to_fd(fd);
    out_bytes(&out, annotator.listing.text.bytes, annotator.listing.text.size);
    return out_flush(&out, error);
}
