/* From a target to a still of each of its processes. */
#include "base/error.h"
#include "stacks/still.h"

struct job {
    perch_input input;
    perch_stacks_options options;
    struct places places;
    struct image_cache *cache;
    struct out out;
    size_t written;
};

static void job_free(struct job *job) {
    places_free(&job->places);
    out_free(&job->out);
}

static int write_process(struct job *job, int32_t pid, perch_error *error) {
    CLEANUP(still_free) struct still still = {pid};
    int status =
        still_take(&still, &job->places, &job->input, !job->options.no_stop, job->cache, error);
    if (status < 0 || !still.threads.count)
        return status;
    if (job->written++ && !job->options.json)
        out_char(&job->out, '\n');
    status = still_write(&still, job->options.json, &job->out, error);
    return status < 0 ? status : out_flush(&job->out, error);
}

static int write_processes(struct job *job, perch_error *error) {
    AUTO_VEC id_list pids = {0};
    vec_each (place, &job->places.all) {
        if (has_id(&pids, place->pid))
            continue;
        int status = vec_push(&pids, place->pid) ? write_process(job, place->pid, error)
                                                 : fail_memory(error);
        if (status < 0)
            return status;
    }
    return job->written ? 0 : fail(error, PERCH_NOT_FOUND, "the target has already ended");
}

int perch_stacks(const perch_target *target, const perch_input *input,
                 const perch_stacks_options *options, int fd, perch_error *error) {
    AUTO_CACHE struct image_cache *cache = image_cache_new();
    CLEANUP(job_free) struct job job = {.cache = cache, .out = out_to_fd(fd)};
    int status = places_resolve(&job.places, target, BY_THREAD, error);
    if (status == 0)
        status = load_options(&job.input, input, error);
    if (status == 0)
        status = load_options(&job.options, options, error);
    if (status < 0)
        return status;
    if (job.places.kind != OF_RUNNING_TASKS)
        return fail(error, PERCH_INVALID, "stacks are taken of running processes or threads");
    places_tell_of_forbidden(&job.places, job.input.listener);
    return cache ? write_processes(&job, error) : fail_memory(error);
}
