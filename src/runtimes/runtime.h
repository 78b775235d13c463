/* What the reader of one runtime provides, and what it is given. */
#pragma once

#include "binary/managed.h"
#include "elf/symtab.h"
#include "runtimes/memory.h"
#include "unwind/unwind.h"

/* A cache of what was learned about a process starts again at this many entries. */
enum { MAX_REMEMBERED = 1 << 17 };

/* The program or library that holds a runtime. */
struct library {
    const struct image *image;
    uint64_t bias; /* an ip less its vaddr */
};

/* One look at a process, for one sample. */
struct visit {
    struct memory *memory;
    struct managed_names *names;
    const perch_record_sample *sample;
    int32_t tid; /* as the process knows it */

    /* For a read at once: so much time has passed that the thread may have run on. */
    bool is_late;

    /* For unwinding. */
    const struct space *space;
    uint64_t library_hash;
    bool has_own_names;      /* the process lists its code in a perf map or a jitdump */
    bool is_unknown_version; /* set by a runtime that can tell only now */
};

/* The frames that an interpreter keeps outside the stack. */
struct snapshot {
    struct snapshot_frame {
        uint64_t ip;
        uint64_t anchor; /* an address within the native frame that runs it, or 0 */
    } * items;           /* innermost first */
    size_t count, capacity;

    /* Of a late read. */
    bool has_moved;      /* the sample's registers say that the thread has run on */
    uint64_t sampled_ip; /* the innermost frame, if they show that it was running then too; or 0 */
};

typedef VEC(struct unwind_frame) frame_list;

/* Each process has a state, which starts zeroed. A fork gets a copy of its first `shared_size`
 * bytes. Any of the last three functions may be NULL. */
struct runtime {
    const char *name, *versions; /* for notes */
    enum language language;
    const char *function; /* a binary that exports it holds the runtime */
    size_t state_size, shared_size;

    /* Returns false for a version that is not known. */
    bool (*open)(void *state, const struct library *library);
    void (*close)(void *state);

    /* As an unwind_guide, for code that is generated or is the runtime's own. */
    enum guidance (*step)(void *state, struct visit *visit, struct unwind_frame *frame,
                          struct unwind_frame *caller);

    /* Runs while the sampled thread stands still, on another thread than the rest, but never twice
     * at once. Returns false if what it read made no sense. */
    bool (*snap)(void *state, struct visit *visit, struct snapshot *snapshot);

    /* Puts both kinds of frame into `frames`, which has room for them and one more. `snapshot` is
     * NULL if none could be taken. */
    void (*merge)(void *state, struct visit *visit, const struct snapshot *snapshot,
                  const struct unwind_result *native, frame_list *frames);
};

extern const struct runtime python_runtime, hotspot_runtime, v8_runtime;
