/* The notes with which <sys/sdt.h> marks the places for probes in a program: USDT. */
#pragma once

#include "elf/image.h"

/* Its strings last as long as the image. */
struct sdt_note {
    const char *provider, *name;
    const char *arguments;     /* each is SIZE@OPERAND, in the assembler's syntax */
    uint64_t vaddr, semaphore; /* the latter is a vaddr too, or 0 */
};

struct sdt_reader {
    const struct image *image;
    struct cursor notes; /* it has failed after damage */
};

struct sdt_reader sdt_open(const struct image *image);

/* Returns false at the end. */
bool sdt_next(struct sdt_reader *reader, struct sdt_note *note);
