/* The patterns of the filters on whole stacks: focus, ignore and hide. */
#pragma once

#include <perch/samples.h>
#include <regex.h>

enum { MATCHES_FOCUS = 1, MATCHES_IGNORE = 2, MATCHES_HIDE = 4, PATTERN_COUNT = 3 };

/* Zeroed, it has none. */
struct patterns {
    unsigned given; /* MATCHES_* */
    regex_t compiled[PATTERN_COUNT];
};

/* The caller frees the patterns even after a failure. */
int patterns_compile(struct patterns *patterns, const perch_input *input, perch_error *error);
void patterns_free(struct patterns *patterns);

/* The MATCHES_* bits of a frame. `file` and `binary` may be NULL. It works on any thread. */
unsigned patterns_match(const struct patterns *patterns, const char *label, const char *file,
                        const char *binary);

/* Whether a stack stays whose frames have these bits between them. */
static inline bool patterns_pass(const struct patterns *patterns, unsigned matches) {
    return !(matches & MATCHES_IGNORE) && !(patterns->given & ~matches & MATCHES_FOCUS);
}

static inline bool input_has_patterns(const perch_input *input) {
    return input->focus || input->ignore || input->hide;
}
