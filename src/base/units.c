#include <perch/units.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#define DIGITS "0123456789"

struct unit {
    const char *names; /* a list */
    uint64_t worth;
};

/* In lower case only, so that 1m is a time and 1M a size where either may stand. */
static const struct unit time_units[] = {
    {"ns,nsec", 1},
    {"us,usec,µs,μs", 1000},
    {"ms,msec", NS_PER_MS},
    {"s,sec,secs,second,seconds", NS_PER_SECOND},
    {"m,min,mins,minute,minutes", 60 * NS_PER_SECOND},
    {"h,hr,hour,hours", 3600 * NS_PER_SECOND},
    {"d,day,days", 86400 * NS_PER_SECOND},
    {0},
};

static const struct unit size_units[] = {
    {"b", 1},
    {"k,kb,kib", UINT64_C(1) << 10},
    {"m,mb,mib", UINT64_C(1) << 20},
    {"g,gb,gib", UINT64_C(1) << 30},
    {"t,tb,tib", UINT64_C(1) << 40},
    {0},
};

struct quantity {
    struct span whole, decimals, unit;
};

static struct span take(const char **text, size_t length) {
    struct span span = {*text, length};
    *text += length;
    return span;
}

/* Takes a number and the word after it, with the blanks around both. */
static bool take_quantity(const char **text, struct quantity *quantity) {
    *text += strspn(*text, " ");
    bool is_hex = text_starts_with(*text, "0x");
    quantity->whole =
        take(text, is_hex ? 2 + strspn(*text + 2, HEX_DIGITS "ABCDEF") : strspn(*text, DIGITS));
    bool has_point = !is_hex && **text == '.';
    *text += has_point;
    quantity->decimals = take(text, has_point ? strspn(*text, DIGITS) : 0);
    *text += strspn(*text, " ");
    quantity->unit = take(text, strcspn(*text, DIGITS " ."));
    *text += strspn(*text, " ");
    return quantity->whole.length || quantity->decimals.length;
}

/* 0 for a word that is no unit. */
static uint64_t worth_of(struct span word, const struct unit *units,
                         int (*compare)(const char *, const char *, size_t)) {
    for (; units->names; units++) {
        const char *names = units->names;
        for (struct span name; text_next_item(&names, ',', &name);)
            if (name.length == word.length && compare(name.start, word.start, word.length) == 0)
                return units->worth;
    }
    return 0;
}

/* A double would lose the nanoseconds of a record's time. What is below 1 is dropped. */
static bool add_exactly(const struct quantity *quantity, uint64_t worth, uint64_t *sum) {
    uint64_t whole = 0, part = 0;
    for (size_t i = quantity->decimals.length; i-- > 0;)
        part = (part + (uint64_t)(quantity->decimals.start[i] - '0') * worth) / 10;
    return worth && (!quantity->whole.length || span_to_number(quantity->whole, &whole)) &&
           !__builtin_mul_overflow(whole, worth, &whole) &&
           !__builtin_add_overflow(*sum, whole, sum) && !__builtin_add_overflow(*sum, part, sum);
}

static bool read_duration(const char *text, uint64_t bare_ns, uint64_t *sum) {
    struct quantity quantity;
    for (; take_quantity(&text, &quantity); bare_ns = 0) {
        uint64_t worth = quantity.unit.length ? worth_of(quantity.unit, time_units, strncmp)
                         : *text              ? 0
                                              : bare_ns;
        if (!add_exactly(&quantity, worth, sum))
            return false;
        if (!*text)
            return true;
    }
    return false;
}

int perch_duration_parse(const char *text, uint64_t bare_ns, uint64_t *ns, perch_error *error) {
    uint64_t sum = 0;
    if (!read_duration(text, bare_ns, &sum))
        return fail(error, PERCH_SYNTAX, "'%s' is not a time such as 500ms, 10s or 2h", text);
    *ns = sum;
    return 0;
}

int perch_size_parse(const char *text, uint64_t bare_bytes, uint64_t *bytes, perch_error *error) {
    const char *rest = text;
    struct quantity quantity;
    uint64_t sum = 0;
    bool is_alone = take_quantity(&rest, &quantity) && !*rest;
    uint64_t worth = quantity.unit.length       ? worth_of(quantity.unit, size_units, strncasecmp)
                     : quantity.decimals.length ? 0 /* its unit was forgotten */
                                                : bare_bytes;
    if (!is_alone || !add_exactly(&quantity, worth, &sum))
        return fail(error, PERCH_SYNTAX, "'%s' is not a size such as 64M or 1.5GB", text);
    *bytes = sum;
    return 0;
}
