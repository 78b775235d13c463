/* All of libperch. Each of these headers also stands alone; common.h has the conventions. */
#ifndef PERCH_PERCH_H
#define PERCH_PERCH_H

#include <perch/annotate.h>
#include <perch/browser.h>
#include <perch/capture.h>
#include <perch/codec.h>
#include <perch/common.h>
#include <perch/counter.h>
#include <perch/diff.h>
#include <perch/doctor.h>
#include <perch/events.h>
#include <perch/export.h>
#include <perch/header.h>
#include <perch/info.h>
#include <perch/latency.h>
#include <perch/list.h>
#include <perch/plan.h>
#include <perch/profile.h>
#include <perch/reader.h>
#include <perch/record.h>
#include <perch/record_types.h>
#include <perch/recording.h>
#include <perch/report.h>
#include <perch/rewrite.h>
#include <perch/sample_fields.h>
#include <perch/sampler.h>
#include <perch/samples.h>
#include <perch/script.h>
#include <perch/stacks.h>
#include <perch/stat.h>
#include <perch/target.h>
#include <perch/top.h>
#include <perch/tracepoint.h>
#include <perch/units.h>
#include <perch/writer.h>

#endif
