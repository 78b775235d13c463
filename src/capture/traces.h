/* Hardware traces, which reach a recording as AUXTRACE records. perch stores them for perf. */
#pragma once

#include "kernel/rings.h"
#include "records/announce.h"

/* The values are those of an AUXTRACE_INFO record. */
enum trace_kind { TRACE_NONE, TRACE_INTEL_PT, TRACE_INTEL_BTS, TRACE_ARM_SPE = 4 };

enum { MAX_TRACE_CHUNK = 512 << 10 };

enum trace_kind trace_kind_of(const struct event_spec *spec);
bool has_trace_event(const perch_events *events);

/* Appends the records that a decoder needs before the first chunk, if there is a trace. */
void traces_announce(const struct announcer *announcer, const struct rings *rings);

/* Appends one chunk from ring number `index`. */
void traces_add_chunk(const struct announcer *announcer, const perch_aux_chunk *chunk,
                      size_t index);
