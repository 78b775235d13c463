/* The features that describe this machine. */
#include <dirent.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/error.h"
#include "base/file.h"
#include "perfdata/format.h"
#include "perfdata/header.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* One feature after another is gathered in `bytes`. The first failure sticks. */
struct description {
    perch_header *header;
    struct out bytes;
    int status;
    perch_error *error;
};

static void store(struct description *host, unsigned number) {
    if (host->status >= 0)
        host->status = host->bytes.status
                           ? fail_memory(host->error)
                           : perch_header_set_bytes(host->header, number, host->bytes.bytes,
                                                    host->bytes.size, host->error);
    host->bytes.size = 0;
}

static void store_text(struct description *host, unsigned number, const char *text) {
    out_counted_text(&host->bytes, text);
    store(host, number);
}

static void describe_system(struct description *host) {
    struct utsname system;
    uname(&system);
    store_text(host, PERCH_FEATURE_HOSTNAME, system.nodename);
    store_text(host, PERCH_FEATURE_OS_RELEASE, system.release);
    store_text(host, PERCH_FEATURE_ARCH, system.machine);

    char version[64];
    snprintf(version, sizeof version, "perch %s", perch_version());
    store_text(host, PERCH_FEATURE_VERSION, version);

    out_u32(&host->bytes, (uint32_t)get_nprocs_conf());
    out_u32(&host->bytes, (uint32_t)get_nprocs());
    store(host, PERCH_FEATURE_CPU_COUNTS);

    out_u64(&host->bytes, (uint64_t)get_phys_pages() * (uint64_t)getpagesize() / 1024);
    store(host, PERCH_FEATURE_MEMORY);
}

/* Only the first CPU's entry is read, as the kernel takes its time over each. */
static void describe_cpu(struct description *host) {
    char text[1024];
    AUTO_CLOSE int fd = file_open_regular("/proc/cpuinfo");
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[MAX(size, 0)] = '\0';
    char *line = strstr(text, "model name"), *model = line ? strstr(line, ": ") : NULL;
    if (model) {
        model[strcspn(model, "\n")] = '\0';
        store_text(host, PERCH_FEATURE_CPU_DESCRIPTION, model + strlen(": "));
    }
}

static void describe_command_line(struct description *host, const char *const *argv) {
    uint32_t count = 0;
    while (argv && argv[count])
        count++;
    out_u32(&host->bytes, count);
    for (uint32_t i = 0; i < count; i++)
        out_counted_text(&host->bytes, argv[i]);
    store(host, PERCH_FEATURE_COMMAND_LINE);
}

/* A PMU's type number means something only on the machine that gave it out. */
static void describe_pmus(struct description *host) {
    DIR *folder = opendir(PMU_FOLDER);
    if (!folder)
        return;
    AUTO_OUT struct out pmus = {.big_endian = host->bytes.big_endian};
    uint32_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char type[16];
        if (file_read_line(type, sizeof type, PMU_FOLDER "/%s/type", entry->d_name) < 0)
            continue;
        out_u32(&pmus, (uint32_t)strtoul(type, NULL, 10));
        out_counted_text(&pmus, entry->d_name);
        count++;
    }
    closedir(folder);
    out_u32(&host->bytes, count);
    out_bytes(&host->bytes, pmus.bytes, pmus.size);
    if (pmus.status)
        host->bytes.status = pmus.status;
    store(host, PERCH_FEATURE_PMUS);
}

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* The kernel's default clock for events cannot be read from outside, so it gets no clock data. */
static void describe_clock(struct description *host) {
    enum { CLOCK_DATA_VERSION = 1 };
    const perch_event *event = perch_header_event(host->header, 0);
    struct timespec resolution, now, wall;
    if (!event || !(event->attr.flags & ATTR_USE_CLOCKID) ||
        clock_getres(event->attr.clockid, &resolution) < 0)
        return;
    clock_gettime(event->attr.clockid, &now);
    clock_gettime(CLOCK_REALTIME, &wall);
    out_u64(&host->bytes, nanoseconds(resolution));
    store(host, FEATURE_CLOCK_RESOLUTION);

    out_u32(&host->bytes, CLOCK_DATA_VERSION);
    out_u32(&host->bytes, (uint32_t)event->attr.clockid);
    out_u64(&host->bytes, nanoseconds(wall));
    out_u64(&host->bytes, nanoseconds(now));
    store(host, PERCH_FEATURE_CLOCK_DATA);
}

int perch_header_set_host(perch_header *header, const char *const *argv, perch_error *error) {
    struct description host = {header, {.big_endian = header->big_endian}, .error = error};
    describe_system(&host);
    describe_cpu(&host);
    describe_command_line(&host, argv);
    describe_pmus(&host);
    describe_clock(&host);
    out_free(&host.bytes);
    return host.status;
}
