/* Tries the sources of callers from the surest down: the copy of the stack, the kernel's chain,
 * and the thread's earlier stacks. */
#include <linux/perf_event.h>

#include "base/map.h"
#include "base/pages.h"
#include "unwind/history.h"
#include "unwind/walk.h"

/* Threads share this many remembered frames, of about 40 bytes each, but each may have a few. */
enum { MAX_HISTORY = 1 << 18, MIN_THREAD_HISTORY = 1 << 10 };

/* What a kernel's tasks may be. */
struct platform {
    const char *name;
    const struct arch *arch_64, *arch_32;
};

static const struct platform PLATFORMS[] = {
    {"x86_64", &arch_x86_64, &arch_i386}, {"aarch64", &arch_aarch64, NULL},
    {"arm64", &arch_aarch64, NULL},       {"i386", NULL, &arch_i386},
    {"i486", NULL, &arch_i386},           {"i586", NULL, &arch_i386},
    {"i686", NULL, &arch_i386},
};

struct unwinder {
    struct rule_cache rules;
    struct unwind_frame frames[UNWIND_MAX_FRAMES];
    struct platform platform;
    bool stitch;
    struct map histories; /* by thread */
};

static struct platform find_platform(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(PLATFORMS); i++)
        if (strcmp(name, PLATFORMS[i].name) == 0)
            return PLATFORMS[i];
    return (struct platform){0};
}

uint64_t unwind_registers(const char *arch) {
    struct platform platform = find_platform(arch);
    const struct arch *widest = platform.arch_64 ? platform.arch_64 : platform.arch_32;
    uint64_t mask = 0;
    for (size_t i = 0; widest && i < widest->register_count; i++)
        mask |= UINT64_C(1) << widest->perf_numbers[i];
    return mask;
}

struct unwinder *unwinder_new(const char *arch, bool stitch) {
    struct unwinder *unwinder = calloc_present(1, sizeof *unwinder);
    if (unwinder) {
        unwinder->platform = find_platform(arch);
        unwinder->stitch = stitch;
    }
    return unwinder;
}

static void drop_history(struct history *history) {
    if (history)
        history_free(history);
    free(history);
}

void unwinder_free(struct unwinder *unwinder) {
    if (!unwinder)
        return;
    struct history *history;
    for (size_t at = 0; (history = map_next_pointer(&unwinder->histories, &at));)
        drop_history(history);
    map_free(&unwinder->histories);
    rule_cache_free(&unwinder->rules);
    free(unwinder);
}

void unwinder_forget(struct unwinder *unwinder, uint64_t thread) {
    drop_history(map_get_pointer(&unwinder->histories, thread));
    map_remove(&unwinder->histories, thread);
}

/* NULL when memory runs out. A history that has outgrown its share starts again. */
static struct history *history_of(struct unwinder *unwinder, uint64_t thread) {
    struct history *history = map_get_pointer(&unwinder->histories, thread);
    if (!history) {
        history = calloc(1, sizeof *history);
        if (!history || !map_put_pointer(&unwinder->histories, thread, history)) {
            free(history);
            return NULL;
        }
    }
    size_t size = history->frames.count;
    if (size > MIN_THREAD_HISTORY && size > MAX_HISTORY / unwinder->histories.count)
        history_free(history);
    return history;
}

static bool can_go_on(perch_stack_state state) {
    return state == PERCH_STACK_CUT_BY_SIZE || state == PERCH_STACK_CUT;
}

bool unwind(struct unwinder *unwinder, const struct unwind_input *input,
            struct unwind_result *result) {
    bool is_32_bit = input->sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_32;
    struct walk walk = {.arch = is_32_bit ? unwinder->platform.arch_32 : unwinder->platform.arch_64,
                        .rules = &unwinder->rules,
                        .frames = unwinder->frames};
    *result = (struct unwind_result){.frames = unwinder->frames, .state = PERCH_STACK_CUT};
    if (!walk.arch || !walk_start(&walk, input))
        return true;

    perch_stack_state state = walk_copy(&walk);
    size_t copied_count = walk.count;
    if (walk.has_scanned) {
        result->count = walk.count;
        result->state = state == PERCH_STACK_COMPLETE ? PERCH_STACK_SCANNED : state;
        return true;
    }
    /* Joining goes by callers. The sampled ip is mostly new, and would only fill the history. */
    bool remembers = unwinder->stitch && walk.count > 1;
    struct history *history = remembers ? history_of(unwinder, input->thread) : NULL;
    if (remembers &&
        (!history || !history_add(history, walk.frames, walk.count, state == PERCH_STACK_COMPLETE)))
        return false;

    if (can_go_on(state) && !(walk.guide && walk.rule.is_inferred))
        state = walk_kernel_chain(&walk, state);
    if (state == PERCH_STACK_CUT_BY_SIZE && history &&
        history_join(history, walk.frames, &walk.count))
        state = PERCH_STACK_JOINED;
    if ((can_go_on(state) && walk.count > copied_count && walk_is_in_start_up_code(&walk)) ||
        (state == PERCH_STACK_COMPLETE && walk.may_lack_callers))
        state = PERCH_STACK_UNCHECKED;
    result->count = walk.count;
    result->state = state;
    return true;
}
