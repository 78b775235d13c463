#pragma once

#include "perfdata/header.h"

/* perf refuses a file with tracepoints and no tracing data, which simpleperf writes when it samples
 * no fields. This gives such a header formats that have only the fields common to all. */
int supply_missing_formats(perch_header *header, perch_error *error);
