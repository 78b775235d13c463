#include <perch/common.h>

#include "base/error.h"
#include "base/text.h"

char *perch_build_id_format(const perch_build_id *id, char text[PERCH_BUILD_ID_TEXT_SIZE]) {
    char *at = text;
    for (size_t i = 0; i < MIN(id->size, sizeof id->bytes); i++) {
        *at++ = HEX_DIGITS[id->bytes[i] >> 4];
        *at++ = HEX_DIGITS[id->bytes[i] & 15];
    }
    *at = '\0';
    return text;
}

int perch_build_id_parse(const char *text, perch_build_id *id, perch_error *error) {
    *id = (perch_build_id){0};
    for (const char *at = text; *at; at += 2) {
        int high = hex_value(at[0]), low = hex_value(at[1]);
        if (high < 0 || low < 0)
            return fail(error, PERCH_SYNTAX, "'%s' is no build id: give pairs of hex digits", text);
        if (id->size < sizeof id->bytes)
            id->bytes[id->size++] = (uint8_t)(high << 4 | low);
    }
    return 0;
}

void perch_build_id_pad(perch_build_id *id) {
    id->size = sizeof id->bytes;
}

void perch_build_id_trim(perch_build_id *id) {
    while (id->size >= 4 && memcmp(id->bytes + id->size - 4, "\0\0\0", 4) == 0)
        id->size -= 4;
}

bool perch_build_id_equal(const perch_build_id *a, const perch_build_id *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}
