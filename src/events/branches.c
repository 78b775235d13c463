/* The names of branch filters, as in "perf record -j any_call,u". */
#include "events/events.h"

#include "base/error.h"
#include "base/text.h"

/* In the order of the PERF_SAMPLE_BRANCH_* bits. */
static const char names[] = "u, k, hv, any, any_call, any_ret, ind_call, abort_tx, in_tx, no_tx, "
                            "cond, stack, ind_jmp, call, no_flags, no_cycles, save_type, hw_index, "
                            "priv, counter";

static uint64_t find_bit(struct span name) {
    const char *rest = names;
    struct span known;
    for (uint64_t bit = 1; text_next_item(&rest, ',', &known); bit <<= 1)
        if (known.length == name.length && memcmp(known.start, name.start, name.length) == 0)
            return bit;
    return 0;
}

int branch_filter_parse(const char *text, uint64_t *filter, perch_error *error) {
    *filter = 0;
    if (text_equal(text, "no"))
        return 0;
    for (struct span name; text_next_item(&text, ',', &name);) {
        uint64_t bit = find_bit(name);
        if (!bit)
            return fail(error, PERCH_SYNTAX, "'%.*s' is not a branch filter; those are: %s",
                        (int)name.length, name.start, names);
        *filter |= bit;
    }
    if (!(*filter & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
        *filter |= PERF_SAMPLE_BRANCH_ANY;
    return 0;
}
