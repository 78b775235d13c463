/* dlopen and dlsym for the static command, which cannot load libraries. Those below are linked in,
 * and every other is missing. */
#include <capstone/capstone.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "../cli/curses_functions.h"

/* The linker's --wrap sends calls to these symbols. */
void *open_library(const char *name, int flags) __asm__("__wrap_dlopen");
void *find_function(void *library, const char *name) __asm__("__wrap_dlsym");

static struct function {
    const char *name;
    void *address;
} libpfm[] = {
    {"pfm_initialize", pfm_initialize},
    {"pfm_get_pmu_info", pfm_get_pmu_info},
    {"pfm_get_event_info", pfm_get_event_info},
    {"pfm_get_event_attr_info", pfm_get_event_attr_info},
    {"pfm_get_event_next", pfm_get_event_next},
    {"pfm_get_os_event_encoding", pfm_get_os_event_encoding},
    {0},
};

static struct function libcapstone[] = {
    {"cs_open", cs_open},
    {"cs_option", cs_option},
    {"cs_malloc", cs_malloc},
    {"cs_disasm_iter", cs_disasm_iter},
    {"cs_free", cs_free},
    {"cs_close", cs_close},
    {0},
};

#define ENTRY(name) {#name, name},
static struct function libncurses[] = {EACH_CURSES_FUNCTION(ENTRY){0}};

void *open_library(const char *name, int flags) {
    (void)flags;
    if (strcmp(name, CURSES_LIBRARY) == 0)
        return libncurses;
    if (strncmp(name, "libcapstone.", strlen("libcapstone.")) == 0)
        return libcapstone;
    return strcmp(name, "libpfm.so.4") == 0 ? libpfm : NULL;
}

void *find_function(void *library, const char *name) {
    const struct function *function = library;
    while (function->name && strcmp(function->name, name) != 0)
        function++;
    return function->address;
}
