/* Parsing a command's flags from its table, which also gives the help. */
#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { MAX_FLAGS = 128, FIRST_LONG_CODE = 256, HELP_COLUMN = 30 };

struct parser {
    const struct command *command;
    const struct flag *flags[MAX_FLAGS];
    size_t count;
};

static void gather(struct parser *parser, const struct flag *flags) {
    for (; flags->letter || flags->name || flags->target; flags++) {
        assert(parser->count < MAX_FLAGS);
        if (flags->kind == FLAG_GROUP)
            gather(parser, flags->target);
        else
            parser->flags[parser->count++] = flags;
    }
}

static _Noreturn void print_help(const struct parser *parser) {
    const struct command *command = parser->command;
    printf("usage: perch %s [FLAGS]%s%s\n\n%s.\n\n", command->name, command->arguments ? " " : "",
           command->arguments ? command->arguments : "", command->summary);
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

static uint64_t whole_number(const struct parser *parser, const struct flag *flag,
                             const char *value) {
    static const char units[] = "BKMG";
    char *end;
    errno = 0;
    uint64_t number = strtoull(value, &end, strncmp(value, "0x", 2) == 0 ? 16 : 10);
    uint64_t limit = flag->kind == FLAG_UNSIGNED ? UINT_MAX : UINT64_MAX;
    const char *unit = flag->kind == FLAG_SIZE && *end ? strchr(units, *end & ~0x20) : NULL;
    unsigned shift = unit && *unit ? 10 * (unsigned)(unit - units) : 0;
    if (unit && *unit)
        end++;
    if (*value < '0' || *value > '9' || *end || errno || number > limit >> shift)
        wrong_value(parser, flag, flag->kind == FLAG_SIZE ? "a size such as 64M" : "a whole number",
                    value);
    return number << shift;
}

static double number(const struct parser *parser, const struct flag *flag, const char *value) {
    char *end;
    double result = strtod(value, &end);
    if (end == value || *end || !isfinite(result) || result < 0)
        wrong_value(parser, flag, "a number of 0 or more", value);
    return result;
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
        add_to_many(flag->target, value);
        break;
    case FLAG_UNSIGNED:
        *(unsigned *)flag->target = (unsigned)whole_number(parser, flag, value);
        break;
    case FLAG_U64:
    case FLAG_SIZE:
        *(uint64_t *)flag->target = whole_number(parser, flag, value);
        break;
    case FLAG_NUMBER:
        *(double *)flag->target = number(parser, flag, value);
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
            wrong_call(command, "%s has no flag -%c", command->name, optopt);
        if (!flag)
            wrong_call(command, "%s has no flag %s", command->name, argv[optind - 1]);
        if (flag == help)
            print_help(&parser);
        apply(&parser, flag, optarg ? optarg : "");
    }
    if (optind < argc && !command->arguments)
        wrong_call(command, "%s takes flags only, not '%s'", command->name, argv[optind]);
    return optind;
}
