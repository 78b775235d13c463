/* From a sample's registers and stack bytes to the addresses of its callers. */
#pragma once

#include <perch/record.h>

#include "binary/space.h"

struct unwind_frame;

enum guidance {
    GUIDE_PASS, /* the code is none of the guide's */
    GUIDE_FOUND,
    GUIDE_LOST,
    GUIDE_OFF_COPY, /* the caller lies beyond the copy of the stack */
};

/* Knows the frames of a runtime. It is asked for the caller wherever no table describes the code,
 * and unless it passes, it may give the frame another ip. */
struct unwind_guide {
    void *context;
    enum guidance (*step)(void *context, struct unwind_frame *frame, struct unwind_frame *caller);
};

struct unwind_input {
    const struct space *space;
    const perch_record_sample *sample; /* with user registers; its chain may help past the copy */
    bool big_endian;
    uint64_t thread; /* never the same for two threads, or for one before and after exec */
    const struct unwind_guide *guide; /* or NULL */
    uint64_t time;
    const struct unwind_draft *draft; /* an accepted one, if there is no guide; or NULL */
};

enum { UNWIND_MAX_FRAMES = 4096 };

struct unwind_frame {
    uint64_t ip;
    uint64_t sp, fp; /* 0 when they are not known */
    bool is_exact;   /* the sampled frame or one that a signal interrupted; else a return address */
    /* In a draft: why a frame record that no table vouches for was followed. */
    enum __attribute__((packed)) { RECORD_NOT_ASSUMED, RECORD_PRESUMED, RECORD_SHOWN } record;
};

struct unwind_result {
    const struct unwind_frame *frames; /* leaf first; lent until the next call */
    size_t count;
    /* PERCH_STACK_UNCHECKED means that the kernel's frame-pointer chain led to the code that calls
     * `main` or a thread's function, so that only that code's callers are missing; or that a frame
     * pointer was followed which may have skipped callers. */
    perch_stack_state state;
};

/* Holds caches and each thread's earlier stacks. It is used by one thread at a time. */
struct unwinder;

/* `arch` is the recording's, as uname spells it. NULL when memory runs out. */
struct unwinder *unwinder_new(const char *arch, bool stitch);
void unwinder_free(struct unwinder *unwinder);

/* The sample_regs_user mask that unwinding needs on `arch`, or 0 if perch cannot unwind there. */
uint64_t unwind_registers(const char *arch);

/* Samples come in time order. There is at least one frame, unless the architecture is unknown or
 * the sample has no ip and stack pointer. Returns false when memory runs out. */
bool unwind(struct unwinder *unwinder, const struct unwind_input *input,
            struct unwind_result *result);

/* Leaves it to another thread to keep the complete stacks. No result changes. */
void unwinder_remember_apart(struct unwinder *unwinder);

/* Drops what is kept about a thread that has ended. */
void unwinder_forget(struct unwinder *unwinder, uint64_t thread);

/* A walk up the copy of a stack that is made ahead of its turn, and so without knowing the earlier
 * samples. An accepted one gives just what `unwind` would have found by itself. */
struct unwind_draft {
    const struct unwind_frame *frames;
    size_t count; /* 0 if there is none */
    perch_stack_state state;
    uint64_t address_mask;
    uint64_t callers_hash;
    bool has_assumptions; /* some frame's record is presumed or shown */
};

/* An unwinder for making drafts on another thread. `main` outlives it. */
struct unwinder *unwinder_new_drafter(struct unwinder *main);

/* Its frames are lent until the next call. */
struct unwind_draft unwind_make_draft(struct unwinder *drafter, const struct unwind_input *input);

/* Call it when the sample's turn has come, with a space that has the code that the draft's had.
 * With a complete draft, `unwind` does not look at the copy of the stack. */
bool unwind_accept_draft(struct unwinder *unwinder, const struct unwind_input *input,
                         const struct unwind_draft *draft);
