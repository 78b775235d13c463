#include "events/modifiers.h"

#define EXCLUDE_LEVELS (ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV)
#define EXCLUDE_SIDES (ATTR_EXCLUDE_HOST | ATTR_EXCLUDE_GUEST)

/* The first letter of a family excludes all of it, and each letter lets its own part back in. */
static void include(uint64_t *flags, bool *family_named, uint64_t family, uint64_t part) {
    if (!*family_named)
        *flags |= family;
    *family_named = true;
    *flags &= ~part;
}

static void apply_letter(struct event_spec *spec, char letter) {
    uint64_t *flags = &spec->attr.flags;
    /* A precise sample that skids into a guest can corrupt it, and a guest is not user space. */
    if ((letter == 'u' || letter == 'p') && !spec->has_guest)
        *flags |= ATTR_EXCLUDE_GUEST;

    switch (letter) {
    case 'u':
        include(flags, &spec->has_privilege, EXCLUDE_LEVELS, ATTR_EXCLUDE_USER);
        break;
    case 'k':
        include(flags, &spec->has_privilege, EXCLUDE_LEVELS, ATTR_EXCLUDE_KERNEL);
        break;
    case 'h':
        include(flags, &spec->has_privilege, EXCLUDE_LEVELS, ATTR_EXCLUDE_HV);
        break;
    case 'G':
        include(flags, &spec->has_guest, EXCLUDE_SIDES, ATTR_EXCLUDE_GUEST);
        break;
    case 'H':
        include(flags, &spec->has_guest, EXCLUDE_SIDES, ATTR_EXCLUDE_HOST);
        break;
    case 'I':
        *flags |= ATTR_EXCLUDE_IDLE;
        break;
    case 'p':
        *flags += ATTR_BIT(ATTR_PRECISE_SHIFT);
        break;
    case 'P':
        *flags |= ATTR_PRECISE_MASK;
        spec->most_precise = true;
        break;
    case 'S':
        spec->samples_group = true;
        break;
    case 'D':
        *flags |= ATTR_PINNED;
        break;
    case 'W':
        spec->weak_group = true;
        break;
    case 'e':
        *flags |= ATTR_EXCLUSIVE;
        break;
    }
}

int apply_group_modifiers(struct parser *parser, struct event_spec *spec, struct word letters) {
    for (; *letters.text; letters = word_from(letters, 1)) {
        char letter = *letters.text;
        if (!strchr(MODIFIER_LETTERS, letter))
            return parser_fail(parser, letters.at, PERCH_SYNTAX,
                               "'%c' is not a modifier; those are the letters " MODIFIER_LETTERS,
                               letter);
        if (letter == 'p' && (spec->attr.flags & ATTR_PRECISE_MASK) == ATTR_PRECISE_MASK)
            return parser_fail(parser, letters.at, PERCH_SYNTAX,
                               "an event cannot be more precise than ppp or P");
        apply_letter(spec, letter);
    }
    return 0;
}

int apply_modifiers(struct parser *parser, struct event_spec *spec, struct word letters) {
    /* As in perf, an event with modifiers of its own loses the default of leaving guests out. */
    if (*letters.text)
        spec->attr.flags &= ~ATTR_EXCLUDE_GUEST;
    return apply_group_modifiers(parser, spec, letters);
}
