/* Parsing a command's flags from its table, which also gives the help. */
#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <perch/units.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { MAX_FLAGS = 128, FIRST_LONG_CODE = 256, HELP_COLUMN = 30 };

struct parser {
    const struct command *command;
    const struct flag *flags[MAX_FLAGS];
    size_t count;
    const struct flag *files; /* or NULL */
};

static void gather(struct parser *parser, const struct flag *flags) {
    for (; flags->letter || flags->name || flags->target; flags++) {
        assert(parser->count < MAX_FLAGS);
        if (flags->kind == FLAG_FILES)
            parser->files = flags;
        if (flags->kind == FLAG_GROUP)
            gather(parser, flags->target);
        else
            parser->flags[parser->count++] = flags;
    }
}

static _Noreturn void print_help(const struct parser *parser) {
    const struct command *command = parser->command;
    bool shows_files = parser->files && (!command->arguments || command->own_words);
    printf("usage: perch %s [FLAGS]%s%s%s\n\n%s.\n\n", command->name, command->arguments ? " " : "",
           command->arguments ? command->arguments : "", shows_files ? " [FILE...]" : "",
           command->summary);
    for (size_t i = 0; i < parser->count; i++) {
        const struct flag *flag = parser->flags[i];
        if (!flag->help)
            continue;
        int width = flag->letter ? printf("  -%c%s", flag->letter, flag->name ? ", " : "")
                                 : printf("      ");
        if (flag->name)
            width += printf("--%s", flag->name);
        if (flag->value)
            width += printf(flag->kind == FLAG_MAYBE ? "[=%s]" : " %s", flag->value);
        printf("%*s  %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", flag->help);
    }
    exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static _Noreturn void wrong_value(const struct parser *parser, const struct flag *flag,
                                  const char *wanted, const char *value) {
    if (flag->name)
        wrong_call(parser->command, "--%s takes %s, not '%s'", flag->name, wanted, value);
    wrong_call(parser->command, "-%c takes %s, not '%s'", flag->letter, wanted, value);
}

static _Noreturn void wrong_flag(const struct command *command, const char *word) {
    char flag[64];
    snprintf(flag, sizeof flag, "%.*s", (int)strcspn(word, "="), word);
    const char *way = way_for_perf_flag(command, flag);
    if (way)
        wrong_call(command, "%s has no flag %s, which is perf's; %s", command->name, flag, way);
    wrong_call(command, "%s has no flag %s", command->name, word);
}

static uint64_t whole_number(const struct parser *parser, const struct flag *flag,
                             const char *value) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(value, &end, strncmp(value, "0x", 2) == 0 ? 16 : 10);
    uint64_t limit = flag->kind == FLAG_UNSIGNED ? UINT_MAX : UINT64_MAX;
    if (*value < '0' || *value > '9' || *end || errno || number > limit)
        wrong_value(parser, flag, "a whole number", value);
    return number;
}

static bool read_number(const char *value, double *result) {
    char *end;
    *result = strtod(value, &end);
    return end > value && !*end && isfinite(*result) && *result >= 0;
}

static uint64_t nanoseconds(const struct parser *parser, const struct flag *flag, const char *value,
                            uint64_t bare_ns) {
    const uint64_t a_century = UINT64_C(3200000000000000000); /* can be added to any clock */
    uint64_t ns;
    if (perch_duration_parse(value, bare_ns, &ns, NULL) < 0 || ns > a_century)
        wrong_value(parser, flag, "a time such as 500ms, 10s or 2h", value);
    return ns;
}

static void add_to_list(const char **list, const char *value) {
    *list = *list ? join_text(*list, ',', value) : value;
}

static void add_to_many(const char ***many, const char *value) {
    size_t count = 0;
    while (*many && (*many)[count])
        count++;
    const char **grown = allocate((count + 2) * sizeof *grown);
    for (size_t i = 0; i < count; i++)
        grown[i] = (*many)[i];
    grown[count] = value;
    *many = grown;
}

static void apply(const struct parser *parser, const struct flag *flag, const char *value) {
    switch (flag->kind) {
    case FLAG_ON:
    case FLAG_OFF:
        *(bool *)flag->target = flag->kind == FLAG_ON;
        break;
    case FLAG_TEXT:
    case FLAG_MAYBE:
        *(const char **)flag->target = value;
        break;
    case FLAG_LIST:
        add_to_list(flag->target, value);
        break;
    case FLAG_MANY:
    case FLAG_FILES:
        add_to_many(flag->target, value);
        break;
    case FLAG_UNSIGNED:
        *(unsigned *)flag->target = (unsigned)whole_number(parser, flag, value);
        break;
    case FLAG_U64:
        *(uint64_t *)flag->target = whole_number(parser, flag, value);
        break;
    case FLAG_SIZE:
        if (perch_size_parse(value, 1, flag->target, NULL) < 0)
            wrong_value(parser, flag, "a size such as 64M or 1.5GB", value);
        break;
    case FLAG_SECONDS:
        if (!read_number(value, flag->target))
            *(double *)flag->target = (double)nanoseconds(parser, flag, value, 0) / 1e9;
        break;
    case FLAG_MILLISECONDS:
        *(uint64_t *)flag->target = nanoseconds(parser, flag, value, NS_PER_MS);
        break;
    case FLAG_NUMBER:
        if (!read_number(value, flag->target))
            wrong_value(parser, flag, "a number of 0 or more", value);
        break;
    case FLAG_IGNORED:
    case FLAG_GROUP:
        break;
    }
}

/* Fills in the two tables that getopt_long wants. */
static void describe(const struct parser *parser, char *letters, struct option *options) {
    for (size_t i = 0; i < parser->count; i++) {
        const struct flag *flag = parser->flags[i];
        int argument = flag->kind == FLAG_MAYBE ? optional_argument : flag->value != NULL;
        if (flag->letter)
            letters += sprintf(letters, "%c%.*s", flag->letter, argument, "::");
        if (flag->name)
            *options++ = (struct option){flag->name, argument, NULL, FIRST_LONG_CODE + (int)i};
    }
}

static const struct flag *flag_of(const struct parser *parser, int code) {
    if (code >= FIRST_LONG_CODE)
        return parser->flags[code - FIRST_LONG_CODE];
    for (size_t i = 0; i < parser->count; i++)
        if (parser->flags[i]->letter == code)
            return parser->flags[i];
    return NULL;
}

/* Returns the index of the command's own words, which it moves to the end. */
static int take_files(const struct parser *parser, int first, int argc, char **argv) {
    int own = argc - first < parser->command->own_words ? argc - first : parser->command->own_words;
    for (int i = first + own; i < argc; i++)
        add_to_many(parser->files->target, argv[i]);
    memmove(argv + argc - own, argv + first, (size_t)own * sizeof *argv);
    return argc - own;
}

int parse_flags(const struct command *command, const struct flag *flags, bool in_order, int argc,
                char **argv) {
    static const struct flag help[] = {{'h', "help", NULL, FLAG_IGNORED}, {0}};
    struct parser parser = {command};
    gather(&parser, flags);
    gather(&parser, help);
    char letters[3 * MAX_FLAGS + 3] = "+:";
    struct option options[MAX_FLAGS + 1] = {{0}};
    describe(&parser, letters + 2, options);

    for (int code; (code = getopt_long(argc, argv, letters + !in_order, options, NULL)) != -1;) {
        const struct flag *flag = flag_of(&parser, code);
        if (code == ':')
            wrong_call(command, "%s needs a value", argv[optind - 1]);
        if (!flag && optopt > 0 && optopt < FIRST_LONG_CODE)
            wrong_flag(command, (char[]){'-', (char)optopt, '\0'});
        if (!flag)
            wrong_flag(command, argv[optind - 1]);
        if (flag == help)
            print_help(&parser);
        apply(&parser, flag, optarg ? optarg : "");
    }
    if (parser.files)
        return take_files(&parser, optind, argc, argv);
    if (optind < argc && !command->arguments)
        wrong_call(command, "%s takes flags only, not '%s'", command->name, argv[optind]);
    return optind;
}
