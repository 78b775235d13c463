#include "views/annotate/function.h"

#include "base/error.h"
#include "profile/ranking.h"
#include "profile/transform.h"

enum { MAX_SUGGESTIONS = 5, MAX_CHOICES = 20 };

static bool ends_in_name(const char *label, const char *name) {
    size_t rest = strlen(label) - strlen(name);
    return text_ends_with(label, name) && rest > 0 && strchr(":./", label[rest - 1]);
}

/* A label may have a symbol's version, and a name that was copied from a report its remark. */
static bool is_decorated(const char *label, const char *name) {
    return (text_starts_with(label, name) && text_starts_with(label + strlen(name), "@@")) ||
           (text_starts_with(name, label) && text_equal(name + strlen(label), " (inlined)"));
}

static bool fits(const char *label, const char *name) {
    return ends_in_name(label, name) || is_decorated(label, name);
}

static const char *find_exactly(const struct profile *profile, const char *name) {
    vec_each (frame, &profile->frames)
        if (text_equal(frame->key.label, name))
            return frame->key.label;
    return NULL;
}

bool function_is_known(const struct profile *profile, const char *name) {
    vec_each (frame, &profile->frames)
        if (text_equal(frame->key.label, name) || fits(frame->key.label, name))
            return true;
    return false;
}

static int fail_no_function(const struct profile *profile, const char *name, perch_error *error) {
    AUTO_OUT struct out similar = out_to_memory();
    CLEANUP(map_free) struct map seen = {0};
    vec_each (frame, &profile->frames) {
        const char *label = frame->key.label;
        if (seen.count < MAX_SUGGESTIONS && strcasestr(label, name) &&
            !map_get(&seen, pool_id(label)) && map_put(&seen, pool_id(label), 1))
            out_format(&similar, "%s%s", similar.size ? ", " : "try one of ", label);
    }
    out_text(&similar, similar.size ? "" : "`perch report` lists those that have");
    const char *advice = out_string(&similar);
    return advice ? fail(error, PERCH_NOT_FOUND, "no single function '%s' has samples; %s", name,
                         advice)
                  : fail_memory(error);
}

static int fail_ambiguous(const struct profile *profile, const char *name,
                          const perch_listener *listener, perch_error *error) {
    struct keys keys;
    CLEANUP(ranking_free) struct ranking ranking = {profile, &keys, 0, .has_totals = true};
    if (keys_parse("sym", &keys, error) < 0 || !ranking_build(&ranking, true))
        return fail_memory(error);
    AUTO_OUT struct out share = out_to_memory();
    const char *hottest = NULL;
    size_t count = 0;
    vec_each (entry, &ranking.order) {
        const char *label = ranking_cell(&ranking, *entry, 0);
        if (!fits(label, name) || ++count > MAX_CHOICES)
            continue;
        hottest = hottest ? hottest : label;
        share.size = 0;
        out_fixed(&share, percent_of_event(profile, 0, (*entry)->total), 6, 2);
        if (!out_string(&share))
            return fail_memory(error);
        notify(listener, "%s%%  %s", share.bytes, label);
    }
    return fail(error, PERCH_NOT_FOUND, "'%s' fits %zu functions; name one in full, such as '%s'",
                name, count, hottest ? hottest : name);
}

int function_find(const struct profile *profile, const char *name, const perch_listener *listener,
                  const char **label, perch_error *error) {
    if ((*label = find_exactly(profile, name)))
        return 0;
    vec_each (frame, &profile->frames) {
        if (frame->key.label == *label || !fits(frame->key.label, name))
            continue;
        if (*label)
            return fail_ambiguous(profile, name, listener, error);
        *label = frame->key.label;
    }
    return *label ? 0 : fail_no_function(profile, name, error);
}

static unsigned keep_real_function(void *unused, struct profile_frame *frame) {
    (void)unused;
    unsigned flags = frame->key.flags;
    *frame = (struct profile_frame){{frame->key.label}};
    return flags & (FRAME_INLINE | FRAME_MARK) ? MATCHES_HIDE : 0;
}

bool function_list_hottest(const struct profile *profile, struct hot_functions *hottest) {
    AUTO_PROFILE struct profile real = {0};
    CLEANUP(ranking_free) struct ranking ranking = {&real, .event = NO_ID};
    if (!profile_merge(&real, profile, &(struct transform){.edit_frame = keep_real_function}) ||
        !ranking_build(&ranking, false))
        return false;
    hottest->count = MIN(ranking.order.count, MAX_HOT_FUNCTIONS);
    for (size_t i = 0; i < hottest->count; i++) {
        const struct entry *entry = ranking.order.items[i];
        const char *label = find_exactly(profile, real.frames.items[entry->frame].key.label);
        hottest->items[i] = (struct hot_function){label, entry->self};
    }
    return true;
}
