/* Tries the sources of callers from the surest down: the copy of the stack, the kernel's chain,
 * and the thread's earlier stacks. */
#include <linux/perf_event.h>

#include "base/pages.h"
#include "unwind/histories.h"
#include "unwind/walk.h"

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
    struct histories *histories; /* NULL unless cut stacks are to be joined */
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
    if (!unwinder || !stitch || (unwinder->histories = histories_new()))
        return unwinder;
    unwinder_free(unwinder);
    return NULL;
}

struct unwinder *unwinder_new_drafter(struct unwinder *main) {
    struct unwinder *drafter = allocate(main->platform);
    if (drafter)
        drafter->rules.files = main->rules.files;
    return drafter;
}

void unwinder_free(struct unwinder *unwinder) {
    if (!unwinder)
        return;
    histories_free(unwinder->histories);
    rule_cache_free(&unwinder->rules);
    file_rules_free(&unwinder->own_files);
    free(unwinder);
}

void unwinder_remember_apart(struct unwinder *unwinder) {
    if (unwinder->histories)
        histories_work_apart(unwinder->histories);
}

void unwinder_forget(struct unwinder *unwinder, uint64_t thread) {
    if (unwinder->histories)
        histories_forget(unwinder->histories, thread);
}

/* Joining goes by callers. The sampled ip is mostly new, and would only fill the history. */
static bool remembers(const struct unwinder *unwinder, size_t frame_count) {
    return unwinder->histories && frame_count > 1;
}

/* Sets `history` if the stack is remembered and may need it. */
static bool remember(struct unwinder *unwinder, uint64_t thread, const struct walk *walk,
                     perch_stack_state state, struct history **history) {
    *history = NULL;
    if (!remembers(unwinder, walk->count))
        return true;
    if (state == PERCH_STACK_COMPLETE)
        return histories_add_complete(unwinder->histories, thread, walk->frames, walk->count,
                                      hash_of_callers(walk->frames, walk->count));
    *history = histories_get(unwinder->histories, thread);
    return *history && history_add(*history, walk->frames, walk->count, false);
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
                                 hash_of_callers(frames, walk.count),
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
    return !remembers(unwinder, result->count) ||
           histories_add_complete(unwinder->histories, input->thread, result->frames, result->count,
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
    struct history *history;
    if (!remember(unwinder, input->thread, &walk, state, &history))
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
