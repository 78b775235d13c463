/* The lines of `perf script`. Its fields come in a fixed order, but any of them may be left out,
 * and nothing says which. So each is known by its form, and failing that by its width. */
#pragma once

#include "base/text.h"

/* "IP SYMBOL+0x10 (BINARY)", of which all but the ip may be missing. */
struct script_call {
    uint64_t ip;
    struct span symbol, binary; /* without an offset */
    bool is_inline;
};

/* "COMM PID/TID [CPU] TIME: PERIOD EVENT: ...", which begins a sample. */
struct script_head {
    struct span comm, event;
    int32_t pid, tid, cpu; /* or -1 */
    bool has_time, has_period;
    uint64_t time, period;
    struct span call; /* the sampled address and what follows it, if they are on this line */
};

/* Each takes a line with the blanks at its start, but without those at its end. */

struct script_head script_read_head(struct span line);

/* These return false for another kind of line. The second takes "  FILE:LINE" or "  BINARY[IP]". */
bool script_read_call(struct span line, struct script_call *call);
bool script_read_source(struct span line, struct span *file, uint32_t *number);

/* Whether it is indented as the entries of a call chain are: by a tab, or what an editor made of
 * it. */
bool script_is_in_chain(struct span line);

/* Whether it tells of a record that is no sample, or quotes the source. */
bool script_is_remark(struct span line);
