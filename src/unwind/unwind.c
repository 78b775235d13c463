/* Tries the sources of callers from the surest down: the copy of the stack, the kernel's chain,
 * and the thread's earlier stacks. */
#include <linux/perf_event.h>

#include "base/map.h"
#include "base/pages.h"
#include "unwind/history.h"
#include "unwind/walk.h"

/* Threads share this many remembered frames, of about 40 bytes each, but each may have a few. */
enum { MAX_HISTORY = 1 << 18, MIN_THREAD_HISTORY = 1 << 10 };

enum { KNOWN_STACKS = 1 << 14 };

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
    struct file_rules own_files; /* a drafter goes by those of its main unwinder */
    struct platform platform;
    bool stitch;
    struct map histories; /* by thread */
    uint64_t history_count;
    uint64_t known_stacks[KNOWN_STACKS]; /* hashes of complete ones that a history has */
    struct unwind_frame frames[UNWIND_MAX_FRAMES];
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

static struct unwinder *allocate(struct platform platform) {
    struct unwinder *unwinder = calloc_present(1, sizeof *unwinder);
    if (unwinder) {
        unwinder->platform = platform;
        file_rules_init(unwinder->rules.files = &unwinder->own_files);
    }
    return unwinder;
}

struct unwinder *unwinder_new(const char *arch, bool stitch) {
    struct unwinder *unwinder = allocate(find_platform(arch));
    if (unwinder)
        unwinder->stitch = stitch;
    return unwinder;
}

struct unwinder *unwinder_new_drafter(struct unwinder *main) {
    struct unwinder *drafter = allocate(main->platform);
    if (drafter)
        drafter->rules.files = main->rules.files;
    return drafter;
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
    file_rules_free(&unwinder->own_files);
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
    size_t share = MAX(MIN_THREAD_HISTORY, MAX_HISTORY / unwinder->histories.count);
    if (history->frames.count > share)
        history_clear(history, 2 * share);
    if (!history->frames.count)
        history->serial = ++unwinder->history_count;
    return history;
}

static uint64_t hash_callers(const struct unwind_frame *frames, size_t count) {
    uint64_t ips = 0, sps = count;
    for (size_t i = 1; i < count; i++) {
        ips = hash_word(ips, frames[i].ip);
        sps = hash_word(sps, frames[i].sp);
    }
    return hash_word(hash_word(0, sps), ips);
}

/* Most stacks are complete, and have callers that the history has been told of before. */
static bool remember_complete(struct unwinder *unwinder, struct history *history,
                              const struct unwind_frame *frames, size_t count, uint64_t hash) {
    hash = hash_word(hash_word(0, history->serial), hash);
    uint64_t *known = &unwinder->known_stacks[hash % KNOWN_STACKS];
    if (*known == hash)
        return true;
    *known = hash;
    return history_add(history, frames, count, true);
}

static bool remember(struct unwinder *unwinder, struct history *history, const struct walk *walk,
                     perch_stack_state state) {
    return state == PERCH_STACK_COMPLETE
               ? remember_complete(unwinder, history, walk->frames, walk->count,
                                   hash_callers(walk->frames, walk->count))
               : history_add(history, walk->frames, walk->count, false);
}

static bool can_go_on(perch_stack_state state) {
    return state == PERCH_STACK_CUT_BY_SIZE || state == PERCH_STACK_CUT;
}

static const struct arch *arch_of(const struct unwinder *unwinder,
                                  const struct unwind_input *input) {
    bool is_32_bit = input->sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_32;
    return is_32_bit ? unwinder->platform.arch_32 : unwinder->platform.arch_64;
}

struct unwind_draft unwind_make_draft(struct unwinder *drafter, const struct unwind_input *input) {
    struct unwind_frame *frames = drafter->frames;
    struct walk walk = {arch_of(drafter, input), .rules = &drafter->rules, .frames = frames,
                        .is_draft = true};
    if (!walk.arch || !walk_start(&walk, input))
        return (struct unwind_draft){0};
    perch_stack_state state = walk_copy(&walk);
    /* Without a frame pointer, the last rule may be another than the cache has. */
    bool can_resume = state == PERCH_STACK_COMPLETE || frames[walk.count - 1].fp ||
                      walk_sampled_register(&walk, walk.arch->fp, &(uint64_t){0});
    return (struct unwind_draft){frames,
                                 walk.is_void || !can_resume ? 0 : walk.count,
                                 state,
                                 walk.address_mask,
                                 hash_callers(frames, walk.count),
                                 walk.has_assumed};
}

bool unwind_accept_draft(struct unwinder *unwinder, const struct unwind_input *input,
                         const struct unwind_draft *draft) {
    const struct arch *arch = arch_of(unwinder, input);
    if (!draft->count || draft->address_mask != walk_address_mask(arch, input->space))
        return false;
    for (size_t i = 0; draft->has_assumptions && i < draft->count; i++) {
        const struct unwind_frame *frame = &draft->frames[i];
        if (frame->record == RECORD_SHOWN)
            rule_cache_confirm(&unwinder->rules, arch, input->space, frame);
        else if (frame->record == RECORD_PRESUMED &&
                 rule_of_frame(&unwinder->rules, arch, input->space, frame)->is_assumed)
            return false;
    }
    return true;
}

static bool take_complete_draft(struct unwinder *unwinder, const struct unwind_input *input,
                                struct unwind_result *result) {
    *result =
        (struct unwind_result){input->draft->frames, input->draft->count, PERCH_STACK_COMPLETE};
    if (!unwinder->stitch || result->count < 2)
        return true;
    struct history *history = history_of(unwinder, input->thread);
    return history && remember_complete(unwinder, history, result->frames, result->count,
                                        input->draft->callers_hash);
}

/* Puts the walk where the draft has ended. */
static perch_stack_state resume(struct walk *walk, const struct unwind_draft *draft) {
    walk->count = draft->count;
    memcpy(walk->frames, draft->frames, draft->count * sizeof *draft->frames);
    walk->rule =
        *rule_of_frame(walk->rules, walk->arch, walk->space, &walk->frames[walk->count - 1]);
    return draft->state;
}

bool unwind(struct unwinder *unwinder, const struct unwind_input *input,
            struct unwind_result *result) {
    const struct unwind_draft *draft = input->draft;
    if (draft && draft->state == PERCH_STACK_COMPLETE)
        return take_complete_draft(unwinder, input, result);
    struct walk walk = {arch_of(unwinder, input), .rules = &unwinder->rules,
                        .frames = unwinder->frames};
    *result = (struct unwind_result){.frames = unwinder->frames, .state = PERCH_STACK_CUT};
    if (!walk.arch || !walk_start(&walk, input))
        return true;

    perch_stack_state state = draft ? resume(&walk, draft) : walk_copy(&walk);
    size_t copied_count = walk.count;
    if (walk.has_scanned) {
        result->count = walk.count;
        result->state = state == PERCH_STACK_COMPLETE ? PERCH_STACK_SCANNED : state;
        return true;
    }
    /* Joining goes by callers. The sampled ip is mostly new, and would only fill the history. */
    bool remembers = unwinder->stitch && walk.count > 1;
    struct history *history = remembers ? history_of(unwinder, input->thread) : NULL;
    if (remembers && (!history || !remember(unwinder, history, &walk, state)))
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
