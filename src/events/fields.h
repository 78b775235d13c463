/* The fields of a probe, in the words with which tracefs is told to fetch them. */
#pragma once

#include "base/out.h"
#include "elf/sdt.h"

/* Each of these is "" for a CPU that is not known. `sp` pairs a return with its entry. */
const char *fields_at_entry(const struct image *image, bool is_go);
const char *fields_at_return(const struct image *image);
const char *fields_of_kprobe(bool on_return);

enum { MAX_USDT_ARGUMENTS = 12 };

struct usdt_argument {
    char fetch[48]; /* empty if the kernel cannot fetch it */
    uint8_t size;
    bool is_signed, is_constant;
};

/* Fills all of `arguments`, for a probe that lies at `offset` in the file. */
void usdt_read_arguments(const struct image *image, const struct sdt_note *note, uint64_t offset,
                         struct usdt_argument arguments[MAX_USDT_ARGUMENTS]);
