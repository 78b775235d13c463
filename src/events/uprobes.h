/* The places in a program or a library where a uprobe is put, and what it reads at each. */
#pragma once

#include <limits.h>

#include "binary/files.h"
#include "events/events.h"

struct probed_file {
    char path[PATH_MAX];
    struct binary_set *set;
    struct binary *binary;
    const struct image *image; /* NULL if it is not ELF */
};

/* `file` starts zeroed, and is closed even after a failure. `name` is as for locate_binary. */
int probed_file_open(struct probed_file *file, const char *name, perch_error *error);
void probed_file_close(struct probed_file *file);
int probed_file_need_image(const struct probed_file *file, perch_error *error);

/* Each of these fills in the spec's sites. */

/* A definition's function may also be FILE:LINE. */
int uprobe_place(perch_events *events, const struct probed_file *file,
                 const perch_event_definition *probe, struct event_spec *spec, perch_error *error);

/* A return probe replaces the return address, which stops exceptions and unwinding, and the kernel
 * keeps only 64 for a thread. So this takes the instructions that return, and gives 1, if that
 * sees every return. Otherwise it gives 0 and leaves the spec alone. */
int uprobe_place_at_returns(perch_events *events, const struct probed_file *file,
                            const char *function, struct event_spec *spec, perch_error *error);

int usdt_place(perch_events *events, const struct probed_file *file, const char *provider,
               const char *name, struct event_spec *spec, perch_error *error);

/* The distinct "PROVIDER:NAME" that match a shell pattern, in `arena`. */
typedef VEC(const char *) usdt_names;
int usdt_find(const struct probed_file *file, const char *pattern, struct arena *arena,
              usdt_names *names, perch_error *error);
