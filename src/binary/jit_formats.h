/* The two files in which runtimes list their code.
 *
 * Each reader takes what has been added to its file. The last entry may still be half written, so
 * it is read again the next time. They return 0, -ENOMEM, or -EBADMSG after keeping all that is
 * sound. */
#pragma once

#include "binary/codes.h"
#include "binary/jit_file.h"

/* Lines of "START SIZE NAME", with numbers in hex and no times. */
int perf_map_read(struct jit_file *file, struct codes *codes);

/* What a jitdump's header says about its records. */
struct jitdump_format {
    uint16_t machine; /* EM_* */
    bool big_endian;
    bool counts_cycles;       /* its times cannot be compared with those of samples */
    struct code_cfi next_cfi; /* from an unwinding record, which comes before its code */
};

int jitdump_read(struct jit_file *file, struct jitdump_format *format, struct codes *codes);
