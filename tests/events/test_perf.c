/* Event strings give the attrs that `perf stat -vv` shows for them. */
#include "support/testing.h"

#include <stdio.h>

#include "base/text.h"
#include "events/events.h"

enum { MAX_ATTRS = 8 };

#define FIELD(name, member)                                                                        \
    { name, offsetof(struct attr, member), sizeof((struct attr){0}.member) }

/* What an event string decides. perf's other lines come from how `stat` counts. */
static const struct {
    const char *name;
    size_t offset, size;
} fields[] = {
    FIELD("type", type),
    FIELD("config", config),
    FIELD("bp_type", bp_type),
    FIELD("{ bp_addr, config1 }", config1),
    FIELD("{ bp_len, config2 }", config2),
};

static const struct {
    const char *name;
    unsigned shift;
} flags[] = {
    {"disabled", 0},        {"inherit", 1},        {"pinned", 2},        {"exclusive", 3},
    {"exclude_user", 4},    {"exclude_kernel", 5}, {"exclude_hv", 6},    {"exclude_idle", 7},
    {"enable_on_exec", 12}, {"precise_ip", 15},    {"exclude_host", 19}, {"exclude_guest", 20},
};

static void read_field(char *line, struct attr *attr) {
    char *gap = strstr(line, "  ");
    if (!gap)
        return;
    *gap = '\0';
    uint64_t value = strtoull(gap + 1, NULL, 0);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t low_bytes_at = HOST_BIG_ENDIAN ? sizeof value - fields[i].size : 0;
        if (text_equal(line, fields[i].name))
            memcpy((char *)attr + fields[i].offset, (char *)&value + low_bytes_at, fields[i].size);
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (text_equal(line, flags[i].name))
            attr->flags |= value << flags[i].shift;
}

static size_t ask_perf(const char *text, struct attr attrs[MAX_ATTRS]) {
    char line[512];
    snprintf(line, sizeof line, "env -i PATH=/usr/bin:/bin perf stat -vv -e '%s' true 2>&1", text);
    FILE *perf = popen(line, "r");
    assert_non_null(perf);
    size_t count = 0;
    for (bool inside = false; fgets(line, sizeof line, perf);) {
        if (inside && text_starts_with(line, "  "))
            read_field(line + 2, &attrs[count - 1]);
        else if ((inside = text_starts_with(line, "perf_event_attr:") && count < MAX_ATTRS))
            attrs[count++] = (struct attr){.size = PERF_ATTR_SIZE_VER7};
    }
    pclose(perf);
    return count;
}

/* perf shows an attr again at each retry, so only a list that opens may have several events. */
static void compare(const char *text) {
    perch_events *events;
    perch_error error;
    assert_ok(perch_events_new(NULL, &events, &error), error);
    assert_ok(perch_events_parse(events, text, &error), error);
    struct attr theirs[MAX_ATTRS], ours;
    assert_true(ask_perf(text, theirs) >= events->specs.count);
    const perch_event_options options = {.inherit = true, .enable_on_exec = true};
    for (size_t i = 0; i < events->specs.count; i++) {
        assert_ok(event_attr(events, &events->specs.items[i], &options, &ours, &error), error);
        if (memcmp(&ours, &theirs[i], sizeof ours) != 0)
            print_error("%s, event %zu:\n", text, i);
        assert_memory_equal(&ours, &theirs[i], sizeof ours);
    }
    perch_events_free(events);
}

static void compare_all(const char *texts) {
    for (struct span item; text_next_item(&texts, ' ', &item);) {
        AUTO_FREE char *text = strndup(item.start, item.length);
        compare(text);
    }
}

static void skip_unless(bool condition, const char *reason) {
    if (!condition) {
        print_message("%s\n", reason);
        skip();
    }
}

TEST(hardware_cache_and_raw_events) {
    compare_all(
        "cycles cpu-cycles instructions cache-references cache-misses branches "
        "branch-instructions branch-misses bus-cycles ref-cycles stalled-cycles-frontend "
        "idle-cycles-backend L1-dcache-loads L1-dcache-store-misses l1d-prefetch-miss "
        "L1-icache-misses LLC-stores L2-write-refs dTLB-load-misses iTLB branch-load-misses "
        "bpu-read node-prefetches r1a8 rFFFF0000ffff0000");
}

TEST(modifiers) {
    compare_all("cycles:u cycles:k cycles:h cycles:uk cycles:G cycles:H cycles:GH cycles:uG "
                "cycles:I cycles:p cycles:kpp cycles:pppH cycles:D cycles:e cycles:S cycles:W "
                "cycles/config1=5,config2=0x10/u cycles/name=other/");
}

TEST(software_events_and_groups) {
    compare_all("cpu-clock:u,task-clock:u,page-faults:u,faults:u,cs:u,context-switches:u "
                "cpu-migrations:u,migrations:u,minor-faults:u,major-faults:u,dummy:u "
                "alignment-faults:u,emulation-faults:u,bpf-output:u,cgroup-switches:u "
                "{cs,faults}:u,{dummy:H,cpu-clock}:uD name{cs,faults}:uS software/config=3/u");
}

TEST(breakpoints) {
    compare_all("mem:0x1000 mem:4096:r mem:0x1000:w mem:0x1000:rw mem:0x1000:x mem:0x1000/8:w:u "
                "mem:0x1000/1 mem:0x1000:u");
}

TEST(tracepoints_and_groups_that_count_the_kernel) {
    skip_unless(geteuid() == 0, "only root may be sure to count the kernel");
    compare_all("sched:sched_switch sched:sched_switch:k sched:sched_process_exe? "
                "syscalls:sys_enter_read,cs {cs,faults:k}:u {cs:u,faults}:k {cs:k,faults:G}:I");
}

TEST(an_alias_from_sysfs) {
    skip_unless(access("/sys/bus/event_source/devices/msr/events/tsc", R_OK) == 0, "no msr PMU");
    compare_all("msr/tsc/ tsc msr/event=0x0/ msr/tsc/u");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hardware_cache_and_raw_events),
        cmocka_unit_test(modifiers),
        cmocka_unit_test(software_events_and_groups),
        cmocka_unit_test(breakpoints),
        cmocka_unit_test(tracepoints_and_groups_that_count_the_kernel),
        cmocka_unit_test(an_alias_from_sysfs),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
