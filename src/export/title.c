#include "export/title.h"

enum { LONGEST_COMM = 15 };

/* Those of perf's and perch's recorders that take a value. */
static const char LETTERS_WITH_VALUES[] = "CDFGcejkmoprtu";

static bool is_sampled_name(const struct profile *profile, struct span word) {
    const char *slash = memrchr(word.start, '/', word.length);
    const char *name = slash ? slash + 1 : word.start;
    struct span comm = {name, MIN((size_t)(word.start + word.length - name), LONGEST_COMM)};
    vec_each (context, &profile->contexts)
        if (context->key.comm && span_equals(comm, context->key.comm))
            return true;
    return false;
}

/* Recorders have too many long options to list, so the samples tell what follows one. */
static bool is_value(const struct profile *profile, struct span option, struct span word) {
    if (option.start[0] != '-' || option.length < 2)
        return false;
    if (option.start[1] != '-')
        return strcspn(option.start, LETTERS_WITH_VALUES) == option.length - 1;
    return !memchr(option.start, '=', option.length) &&
           (span_equals(option, "--name") || !is_sampled_name(profile, word));
}

/* The end of a recorder's command line, from the program that it started. NULL if there is none. */
static const char *workload_of(const struct profile *profile) {
    const char *line = profile->origins.items[0].command_line;
    vec_each (origin, &profile->origins)
        if (origin->command_line != line)
            return NULL;
    const char *rest = line ? strstr(line, " record ") : NULL;
    struct span before, word;
    if (!text_next_item(&rest, ' ', &before))
        return NULL;
    for (; text_next_item(&rest, ' ', &word); before = word) {
        /* The words of a quoted value are no longer one. */
        if (span_equals(before, "--filter"))
            return (rest = strstr(word.start, " -- ")) ? rest + strlen(" -- ") : NULL;
        if (span_equals(before, "--") || (*word.start != '-' && !is_value(profile, before, word)))
            return word.start;
    }
    return NULL;
}

/* The name that all main threads share, or NULL. */
static const char *only_program(const struct profile *profile) {
    const char *name = NULL;
    vec_each (context, &profile->contexts) {
        if (context->key.pid != context->key.tid)
            continue;
        if (name && name != context->key.comm)
            return NULL;
        name = context->key.comm;
    }
    return name;
}

struct span title_of(const char *given, const struct profile *profile, bool with_arguments) {
    const char *command = given ? NULL : workload_of(profile);
    if (command) {
        const char *slash = memrchr(command, '/', strcspn(command, " "));
        command = slash ? slash + 1 : command;
        return (struct span){command, strcspn(command, with_arguments ? "" : " ")};
    }
    const char *title = given ? given : only_program(profile);
    title = title ? title : path_name(profile->origins.items[0].path);
    return (struct span){title, strlen(title)};
}
