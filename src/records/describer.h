/* Writes nested names and values, either as JSON or as indented text. */
#pragma once

#include "base/json.h"

/* How a number is shown. JSON gets a hex number as a string, as its readers round past 2^53. */
enum style { DECIMAL, SIGNED, HEX };

struct describer {
    struct json json; /* holds the output for either form */
    bool as_json;
    unsigned depth;
    bool starts_item; /* the next line of text is the first of a list's item */
};

/* The items of a list have a NULL name. */
void describe_number(struct describer *describer, const char *name, uint64_t value,
                     enum style style);
void describe_real(struct describer *describer, const char *name, double value);
void describe_bool(struct describer *describer, const char *name, bool value);
void describe_text(struct describer *describer, const char *name, const char *text);
void describe_bytes(struct describer *describer, const char *name, const uint8_t *bytes,
                    size_t size);

/* Names the bits that are set, lowest first. `names` is separated by spaces. */
void describe_bits(struct describer *describer, const char *name, uint64_t bits, const char *names);

void describe_begin_group(struct describer *describer, const char *name);
void describe_end_group(struct describer *describer);
void describe_begin_list(struct describer *describer, const char *name);
void describe_end_list(struct describer *describer);
