/* The driver of the pipeline, as the folders above it see it. */
#pragma once

#include <perch/samples.h>

#include "analysis/wait_reasons.h"
#include "machine/machine.h"
#include "perfdata/header.h"
#include "samples/location.h"
#include "samples/quality.h"

struct hollow;

/* What a source may offer, so that its stacks can be unwound on other threads before their turn. */
struct preview {
    void *context;
    /* Counts the records so far. Those that `peek` cannot show may leave it as it is. */
    const uint64_t *position;
    /* As reader_peek. */
    bool (*peek)(void *context, uint64_t position, const perch_record **record,
                 const struct hollow **hollow);
    /* As reader_give_stack. Without it, every sample comes with its copy. */
    int (*give_stack)(void *context, perch_error *error);
    unsigned jobs; /* how many threads may unwind, the caller included */
};

/* Records in time order, with the contract of perch_reader_next. A live one may say -EAGAIN. */
struct source {
    void *context;
    int (*next)(void *context, const perch_record **record, perch_error *error);
    perch_header *header;
    bool live; /* its processes run here and now, so binaries are held as they are mapped */
    int fd;    /* of a live one: readable when it may have more */
    struct runtimes *runtimes;     /* which have seen its records, or NULL */
    struct managed_names *managed; /* of the managed frames in its samples, or NULL */
    struct preview preview;        /* zeroed if there is none */
};

bool input_has_filter(const perch_input *input);

/* Reads `source`, which outlives the handle, or if that is NULL, input->path. With a `cache`, which
 * outlives it too, binaries are shared with other handles. */
int samples_open(const struct source *source, const perch_input *input, struct image_cache *cache,
                 perch_samples **result, perch_error *error);

/* Closes the handle, but gives its binaries to the caller, who so keeps them in the cache. */
struct binary_set *samples_close_keeping_binaries(perch_samples *samples);

/* The handle's own copy. */
const perch_input *samples_input(const perch_samples *samples);

/* The processes and maps as of the last record. */
struct machine *samples_machine(perch_samples *samples);

/* Work to leave out. Call these before the first record. */

/* The samples of this many events, from the first, get no stack, unless a filter needs it. */
void samples_skip_stacks(perch_samples *samples, size_t event_count);

/* Samples come as bare records, as if the filters dropped them. */
void samples_give_records_only(perch_samples *samples);

/* Samples are unwound for samples_chain, but get no `stack`, and count in no quality. */
void samples_keep_no_stacks(perch_samples *samples);

/* Samples need no `stack` and no quality, for the caller asks only for their calls. */
void samples_give_calls_only(perch_samples *samples);

/* The caller looks at no record's stack copy, so only what unwinding needs of it is read. */
void samples_ignore_stack_copies(perch_samples *samples);

/* Has other threads load symbols and name addresses while samples stream. It pays when names are
 * not needed before the end. */
void samples_name_ahead(perch_samples *samples);

/* The same, and has them read the file and unwind. Call it after those that leave out work. */
void samples_work_ahead(perch_samples *samples);

/* A weight whose sample was delivered before its stack had been interned. */
struct charge {
    uint64_t time, weight;
    uint32_t stack;
    uint32_t context; /* the caller's */
};

/* It gets the charges in their order, perhaps on another thread. There it may ask the driver for
 * stacks, locations and names, and for nothing else. It returns false when memory runs out. */
struct charge_taker {
    void *context;
    bool (*take)(void *context, const struct charge *charges, size_t count);
};

/* Has stacks interned in batches, for as long as no filter or wait needs them at once. Samples then
 * come with the stack NO_ID, and the caller asks for no stack, location or name. It may add charges
 * to the last sample, which then get its stack. */
void samples_start_backlog(perch_samples *samples, struct charge_taker taker);
bool samples_add_charge(perch_samples *samples, struct charge charge);

/* Returns when every charge has been taken, or false when memory has run out. */
bool samples_end_backlog(perch_samples *samples);

/* Whether the filters let the counter of a sampled group, or a record's task, pass. */
bool samples_want_event(const perch_samples *samples, const perch_event *event);
bool samples_want_task(const perch_samples *samples, const perch_record *record);

/* The unit of an event's weights, as a string that lasts as long as the input. */
const char *samples_unit(const perch_samples *samples, const perch_event *event);

/* The nodes of all stacks so far, by the number that a sample has. They move with the next step.
 * `count` may be NULL. */
const struct stack_node *samples_stacks(const perch_samples *samples, size_t *count);

/* A location with its frames. NULL when memory runs out. */
const struct location *samples_location(perch_samples *samples, uint32_t id);

/* For work on names while samples stream. The first has all locations so far named soon, and counts
 * them. The second says whether so many are, and never waits. */
size_t samples_request_names(perch_samples *samples);
bool samples_have_names(perch_samples *samples, size_t count);

/* For another thread that needs names. The first gives it a location, which never moves. Once names
 * have been requested, it may wait for that one's with the second, which returns false when memory
 * has run out. With fewer than two naming jobs, names must stay on the caller's thread. */
const struct location *samples_unnamed_location(const perch_samples *samples, uint32_t id);
bool samples_await_name(perch_samples *samples, const struct location *location);
unsigned samples_naming_jobs(const perch_samples *samples);

/* Whether a location is the mark at the root of a cut stack. It names nothing. */
bool samples_is_cut_mark(const perch_samples *samples, uint32_t id);

/* How many calls the last sample has, without that mark, and the locations of the innermost `count`
 * of them. The second returns false when memory runs out. */
size_t samples_count_calls(const perch_samples *samples);
bool samples_locate_calls(perch_samples *samples, size_t count, uint32_t *locations);

/* Gives `stored` the ip and the call chain of the last sample, after unwinding, as a recording has
 * them. The chain is lent until the next step. */
int samples_chain(perch_samples *samples, perch_record_sample *stored, perch_error *error);

/* Puts into `header` the build id of every binary that a delivered sample has hit, and with
 * `with_names` a table of the names there, in place of the tables that it had. */
int samples_store_names(perch_samples *samples, perch_header *header, bool with_names,
                        perch_error *error);

/* Counts as hit the kernel functions that a tracepoint's fields point at, such as `call_site`. */
int samples_hit_fields(perch_samples *samples, const perch_sample *sample, perch_error *error);

/* Names one address of the last sample's process or of the kernel, such as a branch's target or a
 * pointer in a tracepoint. The frame is the outermost there, and lasts as long as the handle.
 * NULL when memory runs out. */
const perch_frame *samples_name_ip(perch_samples *samples, uint64_t ip);

/* Waits. The samples of wakers serve to explain them, and are delivered only after the first call,
 * or if the input names their event. Call these two before the first record. */
void samples_keep_wakers(perch_samples *samples);
void samples_explain_waits(perch_samples *samples);

/* Its strings last as long as the handle. */
struct wait_story {
    enum wait_reason reason;
    const char *lock;  /* "name+0x8 (0x1234)" or "0x1234"; NULL unless it is a futex */
    const char *waker; /* "TID:NAME" or "[interrupt]"; NULL if none was seen */
    /* The sample's stack, then WOKEN_BY_MARK and the waker's stack, as if it had called those. */
    uint32_t stack_with_waker;
};

/* These three are about the last sample, and give false or NULL when memory runs out. The last
 * names an address in its process. */
bool samples_explain_wait(perch_samples *samples, struct wait_story *story);
const struct wait_clues *samples_wait_clues(perch_samples *samples);
const char *samples_name_lock(perch_samples *samples, uint64_t address);

/* Gives a chain to the registers and stack bytes that were read from a thread. It is lent until the
 * next step. Managed frames are read only if the thread has not run since. A source may call this
 * from its `next`. Returns false when memory runs out. */
bool samples_unwind_sleeper(perch_samples *samples, int32_t pid, int32_t tid, bool lies_still,
                            perch_record_sample *sample, perch_stack_state *state);

/* A thread's name now, or NULL. It lasts as long as the handle. */
const char *samples_comm(perch_samples *samples, int32_t tid);

/* Adds the figures of the samples delivered so far. It names all their frames. */
int samples_add_quality(perch_samples *samples, struct quality *quality, perch_error *error);
