/* Writing a recording in the formats that people and other tools read.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_EXPORT_H
#define PERCH_EXPORT_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef struct perch_export_options {
    size_t size;
    /* "folded" (the default), "svg", "html", "pprof", "speedscope", "trace", "jsonl",
     * "perf-decode" or "stacks". */
    const char *format;
    const char *title;  /* of a flame graph or page */
    const char *meta;   /* for perf-decode: a list of the keys to show */
    bool omit_same_tid; /* for perf-decode: leave out a tid that equals the pid */
    bool gzip;          /* pprof is always compressed */

    /* A page holds source lines and instructions of the hot functions. */
    const char *source_dirs; /* where to look for the files first; separated by colons */
    bool no_source;          /* leave both out */
} perch_export_options;

/* Writes to `fd`, which stays open. */
PERCH_API int perch_export(const perch_input *input, const perch_export_options *options, int fd,
                           perch_error *error);

/* The format that a file's name implies, as a static string, or NULL. */
PERCH_API const char *perch_export_format_of(const char *path);

PERCH_END_DECLS

#endif
