/* One screen that says what was recorded, where the time went and what to try next. */
#pragma once

#include <perch/report.h>

int summary_write(const perch_input *input, const perch_report_options *options, int fd,
                  perch_error *error);
