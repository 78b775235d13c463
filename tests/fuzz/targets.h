/* The fuzz targets. Each gives any bytes to one parser, uses the result as the library would, and
 * frees it. A refusal is fine: the faults are crashes, hangs, leaks and the sanitizers' reports. */
#pragma once

#include "base/cursor.h"

typedef void fuzz_target(struct cursor input);

fuzz_target fuzz_records, fuzz_samples, fuzz_own_sections, fuzz_folded; /* recordings.c */
fuzz_target fuzz_script_text;                                           /* likewise */
fuzz_target fuzz_format, fuzz_eventheader, fuzz_where;                  /* tracepoints.c */
fuzz_target fuzz_jitdump, fuzz_perf_map, fuzz_cfi, fuzz_elf;            /* binaries.c */
fuzz_target fuzz_archive, fuzz_generated;                               /* likewise */
fuzz_target fuzz_events;                                                /* events.c */
fuzz_target fuzz_probes, fuzz_usdt_arguments;                           /* probes.c */
fuzz_target fuzz_runtimes;                                              /* runtimes.c */

/* NULL when there is none of this name. */
fuzz_target *fuzz_find_target(const char *name);

/* The rest of the input as a string, which the caller frees. */
char *fuzz_text(struct cursor input);

/* A path to the rest of the input is lent until the next call. The descriptor is kept. */
const char *fuzz_file(struct cursor input);
int fuzz_null_device(void);
