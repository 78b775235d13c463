#include "capture/traces.h"

#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>

/* Intel PT's timestamps lack their top byte, which the decoder takes from a chunk's reference. */
static uint64_t reference_time(void) {
    return __builtin_ia32_rdtsc();
}

static void read_crystal_ratio(unsigned *numerator, unsigned *denominator) {
    enum { CLOCK_LEAF = 0x15 };
    unsigned unused;
    __get_cpuid(CLOCK_LEAF, denominator, numerator, &unused, &unused);
}
#else
static uint64_t reference_time(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static void read_crystal_ratio(unsigned *numerator, unsigned *denominator) {
    *numerator = *denominator = 0;
}
#endif

/* Where Intel PT's options lie in an attr's config, which mirrors the CPU's control register. */
enum { PT_CYC = 1 << 1, PT_MTC = 1 << 9, PT_TSC = 1 << 10, PT_NORETCOMP = 1 << 11 };
enum { PT_MTC_PERIOD = 0xf << 14, PT_SWITCHES_BY_TASK = 2 };

/* What holds for every trace that we record. */
enum { IS_SNAPSHOT = false, HAS_RING_PER_CPU = true, FILTER_LENGTH = 0 };

enum trace_kind trace_kind_of(const struct event_spec *spec) {
    const char *pmu = spec->pmu ? spec->pmu : "";
    if (text_equal(pmu, "intel_pt"))
        return TRACE_INTEL_PT;
    if (text_equal(pmu, "intel_bts"))
        return TRACE_INTEL_BTS;
    return text_starts_with(pmu, "arm_spe") ? TRACE_ARM_SPE : TRACE_NONE;
}

bool has_trace_event(const perch_events *events) {
    vec_each (spec, &events->specs)
        if (trace_kind_of(spec) != TRACE_NONE)
            return true;
    return false;
}

static void announce_info(const struct announcer *announcer, enum trace_kind kind,
                          const uint64_t *words, size_t count) {
    perch_record_auxtrace_info info = {kind, words, count};
    announce(announcer, &(perch_record){PERCH_RECORD_AUXTRACE_INFO, .auxtrace_info = &info});
}

static void announce_intel_pt(const struct announcer *announcer, uint32_t type,
                              const perch_record_time_conv *clock) {
    unsigned numerator = 0, denominator = 0;
    read_crystal_ratio(&numerator, &denominator);
    char ratio[32] = "";
    file_read_line(ratio, sizeof ratio,
                   "/sys/bus/event_source/devices/intel_pt/max_nonturbo_ratio");
    const uint64_t words[] = {
        type,
        clock->shift,
        clock->multiplier,
        clock->zero,
        clock->has_zero,
        PT_TSC,
        PT_NORETCOMP,
        PT_SWITCHES_BY_TASK,
        IS_SNAPSHOT,
        HAS_RING_PER_CPU,
        PT_MTC,
        PT_MTC_PERIOD,
        numerator,
        denominator,
        PT_CYC,
        strtoull(ratio, NULL, 10),
        FILTER_LENGTH,
    };
    announce_info(announcer, TRACE_INTEL_PT, words, COUNT_OF(words));
}

static void announce_trace(const struct announcer *announcer, const struct counter *counter,
                           const struct perf_event_mmap_page *page) {
    enum trace_kind kind = trace_kind_of(&counter->spec);
    uint32_t type = counter->attr.type;
    perch_record_time_conv clock = {
        page->time_shift, page->time_mult,          page->time_zero,          page->time_cycles,
        page->time_mask,  page->cap_user_time_zero, page->cap_user_time_short};
    if (clock.has_zero)
        announce(announcer, &(perch_record){PERCH_RECORD_TIME_CONV, .time_conv = &clock});
    if (kind == TRACE_INTEL_PT) {
        announce_intel_pt(announcer, type, &clock);
    } else if (kind == TRACE_INTEL_BTS) {
        const uint64_t words[] = {type,       clock.shift,    clock.multiplier,
                                  clock.zero, clock.has_zero, IS_SNAPSHOT};
        announce_info(announcer, kind, words, COUNT_OF(words));
    } else {
        const uint64_t words[] = {type, HAS_RING_PER_CPU};
        announce_info(announcer, kind, words, COUNT_OF(words));
    }
}

/* Ties the id of each event that writes to a ring to that ring's number. */
static void announce_ids(const struct announcer *announcer, const perch_counters *counters,
                         int32_t cpu, size_t index) {
    vec_each (counter, &counters->all) {
        for (size_t i = 0; i < counter->slots.count; i++) {
            const perch_place *place = &counters->places.all.items[i];
            if (place->cpu != cpu || counter->slots.items[i].fd < 0)
                continue;
            perch_id_entry entry = {slot_id(&counter->slots.items[i]), index, cpu, place->tid};
            perch_record_id_index ids = {&entry, 1};
            announce(announcer, &(perch_record){PERCH_RECORD_ID_INDEX, .id_index = &ids});
        }
    }
}

void traces_announce(const struct announcer *announcer, const struct rings *rings) {
    vec_each (counter, &rings->counters->all) {
        if (trace_kind_of(&counter->spec) == TRACE_NONE)
            continue;
        for (size_t i = 0; i < rings->all.count; i++)
            announce_ids(announcer, rings->counters, rings->all.items[i].cpu, i);
        announce_trace(announcer, counter, rings->all.items[0].page);
        return;
    }
}

void traces_add_chunk(const struct announcer *announcer, const perch_aux_chunk *chunk,
                      size_t index) {
    /* The records that follow must stay aligned. Zeros are padding in these traces. */
    size_t padded_size = align_up(chunk->size, sizeof(uint64_t));
    AUTO_FREE uint8_t *padded = padded_size > chunk->size ? calloc(1, padded_size) : NULL;
    if (padded)
        memcpy(padded, chunk->bytes, chunk->size);
    else if (padded_size > chunk->size)
        announcer->records->status = -ENOMEM;
    perch_record_auxtrace body = {chunk->offset, reference_time(), (uint32_t)index, chunk->tid,
                                  chunk->cpu};
    announce(announcer, &(perch_record){PERCH_RECORD_AUXTRACE, .auxtrace = &body,
                                        .payload = padded ? padded : chunk->bytes,
                                        .payload_size = padded ? padded_size : chunk->size});
}
