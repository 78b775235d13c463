/* Long lists of numbers for a page's script, as short text that needs no escaping. A number is in
 * base 26, with small letters for its leading digits and a capital for its last. A full stop
 * repeats the number before. web/page/packed.js reads them. */
#pragma once

#include "base/json.h"

/* One list. All but `out` starts zeroed. */
struct packer {
    struct out *out;
    uint64_t last;
    bool has_last;
};

void pack_number(struct packer *packer, uint64_t number);

/* Writes a JSON string that holds `value` for each `item` of a vector. */
#define PACK_COLUMN(json, name, vector, value)                                                     \
    do {                                                                                           \
        struct packer packer = {(json)->out};                                                      \
        json_key(json, name);                                                                      \
        out_char(packer.out, '"');                                                                 \
        vec_each (item, vector)                                                                    \
            pack_number(&packer, value);                                                           \
        out_char(packer.out, '"');                                                                 \
    } while (0)
