/* Generated code: functions that are announced one by one, and may take over each other's
 * addresses. A zeroed list is empty. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "binary/name_table.h"

struct code {
    struct name_epoch epoch;
    const char *name;
    /* Where a jitdump holds its bytes, or 0, and the address for which they were generated. */
    struct code_bytes {
        uint64_t position, ip;
        struct code_cfi {
            uint64_t position, size; /* of its .eh_frame there; the size is 0 without one */
        } cfi;
    } bytes;
};

/* A member of a chain of codes, newest first. `next` counts from 1, and is 0 at the end. */
struct code_link {
    uint32_t code, next;
};

struct codes {
    VEC(struct code) all; /* in the order of their arrival */
    VEC(struct code_link) links;
    struct map chains; /* from a block of addresses to the codes that touch it */
    struct arena names;
};

/* A version of 0 becomes the code's place in the list, counted from 1. A repeat of the newest code
 * is dropped. Returns false when memory runs out. */
bool codes_add(struct codes *codes, struct name_epoch epoch, struct span name);
void codes_free(struct codes *codes);

/* Visits every code that has been at `ip`: start with a zeroed walk, and stop at NULL. */
struct code_walk {
    uint32_t link, chains_begun;
};
const struct code *codes_next_at(const struct codes *codes, uint64_t ip, struct code_walk *walk);

/* What was at `ip` at `time`, or else what came first. NULL when nothing ever was. */
const struct code *codes_find(const struct codes *codes, uint64_t ip, uint64_t time);
