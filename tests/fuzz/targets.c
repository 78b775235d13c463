#include "fuzz/targets.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"

static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"records", fuzz_records},
    {"samples", fuzz_samples},
    {"own_sections", fuzz_own_sections},
    {"folded", fuzz_folded},
    {"format", fuzz_format},
    {"eventheader", fuzz_eventheader},
    {"where", fuzz_where},
    {"jitdump", fuzz_jitdump},
    {"perf_map", fuzz_perf_map},
    {"cfi", fuzz_cfi},
    {"elf", fuzz_elf},
    {"events", fuzz_events},
    {"probes", fuzz_probes},
    {"usdt_arguments", fuzz_usdt_arguments},
    {"script_text", fuzz_script_text},
    {"archive", fuzz_archive},
    {"generated", fuzz_generated},
    {"runtimes", fuzz_runtimes},
};

fuzz_target *fuzz_find_target(const char *name) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return targets[i].run;
    return NULL;
}

char *fuzz_text(struct cursor input) {
    return strndup((const char *)input.bytes + input.at, cursor_left(&input));
}

static char input_path[64];

static void remove_input(void) {
    unlink(input_path);
}

/* It needs a name of its own: a binary is not opened through a link in /proc. */
const char *fuzz_file(struct cursor input) {
    if (*input_path)
        remove_input();
    else
        atexit(remove_input);
    snprintf(input_path, sizeof input_path, "/dev/shm/perch-fuzz-XXXXXX");
    AUTO_CLOSE int fd = mkostemp(input_path, O_CLOEXEC);
    if (file_write_all(fd, input.bytes + input.at, cursor_left(&input)) < 0)
        abort();
    return input_path;
}

int fuzz_null_device(void) {
    static int fd = -1;
    if (fd < 0)
        fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return fd;
}
