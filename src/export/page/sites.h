/* The page's functions and the places in their code, from a profile's frames. */
#pragma once

#include "export/page/code.h"

struct page_binary {
    struct page_binary_key {
        const char *path, *name;
    } key;
};

struct page_frame {
    struct page_frame_key {
        const char *label;
        uint32_t binary; /* or NO_ID */
        uint32_t flags;
    } key;
};

struct page_site {
    uint32_t frame, line;
    uint32_t file, instruction; /* plus one, or 0 */
    bool is_interpreter;
};

struct sites {
    TABLE(struct page_binary) binaries;
    TABLE(struct page_frame) frames;
    VEC(struct page_site) all; /* by the profile's frame */
};

/* Fills zeroed sites, and lists their files in `code`. The frames' offsets are as
 * page_code_number_frames leaves them. Returns false when memory runs out. */
bool sites_gather(struct sites *sites, const struct profile *profile, struct page_code *code);
void sites_free(struct sites *sites);

/* Writes the members "binaries", "frames" and "sites". */
void sites_write(const struct sites *sites, struct json *json);
