#include "views/report/waits.h"

#include <errno.h>

#include "base/error.h"
#include "profile/simplify.h"

static int fail_no_waits(const perch_input *input, perch_error *error) {
    return fail(error, PERCH_NO_SAMPLES,
                "%s has no waits%s; record with --off-cpu, or give perf record -e "
                "sched:sched_switch --switch-events",
                input->path ? input->path : "perf.data",
                input_has_filter(input) ? " that pass the filters" : "");
}

static bool narrow(const struct keys *keys, bool with_running, struct profile *profile) {
    bool shows_wakers = keys_have(keys, KEY_WAKER, KEY_LOCK);
    enum wait_choice choice = keys_have(keys, KEY_LOCK, KEY_LOCK) ? FUTEX_SLEEPS
                              : shows_wakers                      ? ALL_SLEEPS
                                                                  : ALL_WAITS;
    return ((with_running && !shows_wakers) || profile_choose_waits(profile, choice)) &&
           profile_blame_waits(profile, shows_wakers);
}

static void note_unseen_wakers(const struct profile *profile, const perch_listener *listener) {
    vec_each (context, &profile->contexts)
        if (context->key.waker)
            return;
    notify(listener, "no waker was seen; that takes root, and -a for timers, devices and other "
                     "programs");
}

int report_load_waits(const struct keys *keys, const perch_input *input, struct profile *profile,
                      struct idle_threads *idle, perch_error *error) {
    /* Running time tells which threads idle, even where it is not shown. */
    perch_input wall = *input;
    wall.wall = true;
    int status = keys_load_profile(keys, &wall, profile, error);
    if (status == -ENODATA || (status == 0 && !profile_has_waits(profile)))
        return fail_no_waits(input, error);
    if (status < 0)
        return status;
    if (!profile_unify_functions(profile) || !profile_set_idle_apart(profile, idle) ||
        !narrow(keys, input->wall, profile) || !narrow(keys, input->wall, &idle->profile))
        return fail_memory(error);
    if (!profile->rows.count && !idle->profile.rows.count)
        return fail(error, PERCH_NO_SAMPLES, "no thread was seen to sleep%s",
                    keys_have(keys, KEY_LOCK, KEY_LOCK) ? " on a futex" : "");
    if (keys_have(keys, KEY_WAKER, KEY_LOCK) && profile->rows.count)
        note_unseen_wakers(profile, input->listener);
    return 0;
}
