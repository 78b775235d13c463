/* The parts of the summary. Those that return a bool give false when memory runs out. */
#pragma once

#include "profile/ranking.h"
#include "views/summary/page.h"

/* With the line of the command and the next prompt, it fills a terminal of 45. */
enum { SUMMARY_HEIGHT = 43 };

/* The first event of a profile is the one shown. */
struct subject {
    const perch_input *input;
    struct profile loaded; /* by thread, with each symbol's own name */
    bool has_stacks;
};

/* processes.c */

/* Its tags say of each sample what kind it is, and the name of its process. */
extern const struct tagger process_tagger;
enum sample_kind { SAMPLE_PLAIN = 's', SAMPLE_WAIT = 'w', SAMPLE_TRACEPOINT = 't' };

bool event_has_kind(const struct profile *profile, uint32_t event, enum sample_kind kind);

struct process_cost {
    const char *name; /* escaped */
    uint64_t weight;
};

/* Also gives the heaviest, if processes of several names count. */
bool write_processes(struct page *page, const struct profile *profile,
                     struct process_cost *heaviest);

/* overview.c */

/* The time from the first sample to the last, or 0 if that is not known. */
uint64_t duration_of(const struct profile *profile);

/* Whether the weight is the time that threads ran. */
bool is_cpu_time(const struct subject *subject);

/* What was recorded, and how far to trust it. */
void write_overview(struct page *page, const struct subject *subject);

/* functions.c */

/* A function, or the code of one that is inlined in the function before it. */
struct hot_row {
    struct frame_key frame; /* with its hottest line */
    uint64_t self, total;
};

struct hot_list {
    struct profile functions; /* real ones, without lines */
    struct profile leaves;    /* of each stack, the last real function and one inlined in it */
    VEC(struct hot_row) rows; /* heaviest first */
};

/* Fills a zeroed list from a profile with lines. */
bool hot_list_build(struct hot_list *list, const struct profile *profile, const struct page *page);
void hot_list_free(struct hot_list *list);

/* "file.c:12", or "". */
const char *line_of(struct page *page, const struct frame_key *frame);

/* A row of headings, and at most `most` others. */
void write_hot_list(struct page *page, const struct hot_list *list, const char *self_heading,
                    bool with_totals, size_t most);

/* An edit_frame for a transform. */
unsigned without_lines(void *unused, struct profile_frame *frame);

/* paths.c */

bool write_paths(struct page *page, const struct profile *profile);

/* advice.c */

/* Both are about the first function of `list`. */
void write_verdict(struct page *page, const struct subject *subject, const struct hot_list *list,
                   bool with_libraries, struct process_cost process);
void write_next_steps(struct page *page, const struct subject *subject,
                      const struct hot_list *list);

/* Those for a summary of waits. */
void write_wait_steps(struct page *page, const struct subject *subject, bool has_locks);

/* waits.c */

/* The whole page, for a profile that is loaded as profile/waits.h says. */
bool write_wait_summary(struct page *page, const struct subject *subject);
