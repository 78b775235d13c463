#include "samples/patterns.h"

#include "base/error.h"

int patterns_compile(struct patterns *patterns, const perch_input *input, perch_error *error) {
    const char *const texts[PATTERN_COUNT] = {input->focus, input->ignore, input->hide};
    patterns->given = 0;
    for (unsigned i = 0; i < PATTERN_COUNT; i++) {
        if (!texts[i])
            continue;
        int status = regcomp(&patterns->compiled[i], texts[i], REG_EXTENDED | REG_NOSUB);
        if (status == REG_ESPACE)
            return fail_memory(error);
        if (status) {
            char cause[128];
            regerror(status, &patterns->compiled[i], cause, sizeof cause);
            return fail(error, PERCH_SYNTAX,
                        "'%s' is not a regular expression: %s; a backslash makes a sign such as ( "
                        "or [ stand for itself",
                        texts[i], cause);
        }
        patterns->given |= 1U << i;
    }
    return 0;
}

void patterns_free(struct patterns *patterns) {
    for (unsigned i = 0; i < PATTERN_COUNT; i++)
        if (patterns->given & 1U << i)
            regfree(&patterns->compiled[i]);
    patterns->given = 0;
}

static bool occurs_in(const regex_t *pattern, const char *text) {
    return text && regexec(pattern, text, 0, NULL, 0) == 0;
}

unsigned patterns_match(const struct patterns *patterns, const char *label, const char *file,
                        const char *binary) {
    unsigned matches = 0;
    for (unsigned i = 0; i < PATTERN_COUNT; i++) {
        const regex_t *pattern = &patterns->compiled[i];
        if (patterns->given & 1U << i &&
            (occurs_in(pattern, label) || occurs_in(pattern, file) || occurs_in(pattern, binary)))
            matches |= 1U << i;
    }
    return matches;
}
