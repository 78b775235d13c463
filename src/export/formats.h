/* The formats of perch_export. Each has one file, and one line in the table of export.c. */
#pragma once

#include <perch/export.h>

#include "base/out.h"

/* The input and the options are whole copies, never NULL. The caller flushes and compresses. */
typedef int export_function(const perch_input *input, const perch_export_options *options,
                            struct out *out, perch_error *error);

export_function export_folded, export_svg, export_html, export_pprof, export_speedscope,
    export_trace, export_jsonl, export_perf_decode, export_stacks;
