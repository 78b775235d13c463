/* The writer, as the folders above it see it. */
#pragma once

#include <perch/writer.h>
#include <stdatomic.h>

#include "perfdata/header.h"

/* Changes the attr that is stored for an event, such as to take away the stack dump. Records are
 * laid out for the changed attr, and the header's own events stay as they are. */
struct attr_edit {
    void (*apply)(void *context, struct attr *attr);
    void *context;
};

/* As perch_writer_open_fd. `name` is for messages, and is copied. Once `gives_up` is set, a pipe
 * that stalls is a failure. It and `edit` may be NULL. */
int writer_open(int fd, const char *name, const perch_header *header,
                const perch_writer_options *options, const struct attr_edit *edit,
                const atomic_bool *gives_up, perch_writer **writer, perch_error *error);

/* Has another thread store the records of a file while more are gathered. A failure is then told a
 * few megabytes later, or by the next flush. */
void writer_write_behind(perch_writer *writer);

/* perf stops at a type that it does not know. A file keeps those that we know to be free of order
 * in a section, which perf passes over. */
bool can_be_set_aside(uint32_t type);
