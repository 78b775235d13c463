/* What the page holds of the program itself: the names of source files, the text around the lines
 * of hot functions, and the instructions of the hottest. */
#pragma once

#include "base/json.h"
#include "profile/code/disassembly.h"
#include "profile/code/sources.h"

struct held_line {
    struct held_line_key {
        uint32_t file, number;
    } key;
    struct span text;
};

struct held_body {
    struct body body;
    uint32_t first; /* instructions are numbered through all bodies */
};

/* Zeroed, it holds nothing. It refers to the profile that it was gathered from. */
struct page_code {
    struct sources sources;
    struct binary_set *binaries;

    struct pool paths;
    VEC(const char *) files;       /* by their ids in `paths` */
    TABLE(struct held_line) lines; /* once all are gathered, by file and number */
    size_t text_size, text_file_count;
    VEC(struct held_body) bodies;
    struct map bodies_by_code; /* their places plus one */
    struct arena arena;
};

/* `profile` has PROFILE_LINES and PROFILE_CODE. `code->sources` and `code->binaries` are set. */
int page_code_gather(struct page_code *code, const struct profile *profile, perch_error *error);
void page_code_free(struct page_code *code);

/* Fills a zeroed profile with `profile`, but a frame's offset is the number of its instruction plus
 * one, or 0 if that is not held. Returns false when memory runs out. */
bool page_code_number_frames(const struct page_code *code, const struct profile *profile,
                             struct profile *numbered);

/* Lists a file, and gives its number. NO_ID when memory runs out. */
uint32_t page_code_add_file(struct page_code *code, const char *path);

/* Writes the members "files" and "bodies". */
void page_code_write(struct page_code *code, struct json *json);
