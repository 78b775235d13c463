/* Made-up machines: sysfs and tracefs trees in a temporary folder. */
#pragma once

#include "support/testing.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "events/events.h"

#define PMUS "bus/event_source/devices/"

/* Each is a path, a space and the file's line. */
static const char *const common_files[] = {
    PMUS "software/type 1",
    PMUS "kprobe/type 6",
    PMUS "kprobe/format/retprobe config:0",
    PMUS "uprobe/type 7",
    PMUS "uprobe/format/retprobe config:0",
    "events/sched/sched_switch/id 316",
    "events/sched/sched_wakeup/id 318",
    "events/sched/enable 0",
    "events/irq/softirq_entry/id 140",
    NULL,
};

static const char *const intel_hybrid[] = {
    PMUS "cpu_core/type 4",
    PMUS "cpu_core/cpus 0-7",
    PMUS "cpu_core/format/event config:0-7",
    PMUS "cpu_core/format/umask config:8-15",
    PMUS "cpu_core/format/inv config:23",
    PMUS "cpu_core/format/ldlat config1:0-15",
    PMUS "cpu_core/events/mem-loads event=0xcd,umask=0x1,ldlat=3",
    PMUS "cpu_core/events/slots event=0x00,umask=0x4",
    PMUS "cpu_atom/type 10",
    PMUS "cpu_atom/cpus 8-15",
    PMUS "cpu_atom/format/event config:0-7",
    PMUS "cpu_atom/format/umask config:8-15",
    PMUS "cpu_atom/format/ldlat config1:0-15",
    PMUS "cpu_atom/events/mem-loads event=0xd0,umask=0x5,ldlat=3",
    PMUS "uncore_imc_0/type 20",
    PMUS "uncore_imc_0/cpumask 0",
    PMUS "uncore_imc_0/format/event config:0-7",
    PMUS "uncore_imc_0/events/data_read event=0x20",
    PMUS "uncore_imc_0/events/data_read.scale 6.103515625e-5",
    PMUS "uncore_imc_0/events/data_read.unit MiB",
    PMUS "uncore_imc_1/type 21",
    PMUS "uncore_imc_1/cpumask 0",
    PMUS "uncore_imc_1/format/event config:0-7",
    PMUS "uncore_imc_1/events/data_read event=0x20",
    NULL,
};

static const char *const amd[] = {
    PMUS "cpu/type 4",
    PMUS "cpu/format/event config:0-7,32-35",
    PMUS "cpu/format/umask config:8-15",
    PMUS "cpu/format/edge config:18",
    PMUS "cpu/events/cpu-cycles event=0x76",
    PMUS "cpu/events/per_core event=0x10,umask=?",
    PMUS "ibs_op/type 11",
    PMUS "ibs_op/format/cnt_ctl config:19",
    NULL,
};

static const char *const arm[] = {
    PMUS "armv8_pmuv3_0/type 8",
    PMUS "armv8_pmuv3_0/cpus 0-63",
    PMUS "armv8_pmuv3_0/format/event config:0-15",
    PMUS "armv8_pmuv3_0/format/rdpmc config1:1",
    PMUS "armv8_pmuv3_0/events/inst_retired event=0x0008",
    PMUS "arm_spe_0/type 9",
    PMUS "arm_spe_0/cpumask 0-63",
    PMUS "arm_spe_0/format/ts_enable config:0",
    PMUS "arm_spe_0/format/pa_enable config:1",
    PMUS "arm_spe_0/format/jitter config:16",
    PMUS "arm_spe_0/format/branch_filter config:32",
    PMUS "arm_spe_0/format/load_filter config:33",
    PMUS "arm_spe_0/format/min_latency config2:0-11",
    PMUS "arm_spe_0/format/inv_event_filter config3:0-63",
    PMUS "arm_spe_0/format/inv_data_src_filter config4:0-63",
    NULL,
};

/* The brackets would be a wildcard if the library took the root for a pattern. */
#define ROOT_TEMPLATE "/tmp/perch-[machine]-XXXXXX"
static char root[sizeof ROOT_TEMPLATE];

static inline void write_files(const char *const *files) {
    for (; *files; files++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%.*s", root, (int)strcspn(*files, " "), *files);
        for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "w");
        assert_non_null(file);
        fprintf(file, "%s\n", strchr(*files, ' ') + 1);
        fclose(file);
    }
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* Also a teardown function for cmocka. */
static inline int remove_machine(void **state) {
    (void)state;
    if (*root)
        nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    *root = '\0';
    return 0;
}

static inline void make_machine(const char *const *files) {
    remove_machine(NULL);
    strcpy(root, ROOT_TEMPLATE);
    assert_non_null(mkdtemp(root));
    write_files(common_files);
    write_files(files);
}

/* A list for the made-up machine. NULL text leaves it empty. */
static inline perch_events *parsed(const char *text) {
    const perch_lookup_options options = {sizeof options, .sysfs = root, .tracefs = root};
    perch_events *events;
    perch_error error;
    assert_ok(perch_events_new(&options, &events, &error), error);
    if (text)
        assert_ok(perch_events_parse(events, text, &error), error);
    return events;
}
