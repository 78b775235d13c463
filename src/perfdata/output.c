#include "perfdata/output.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "base/macros.h"

enum { POLL_MS = 100, PATIENT_POLLS = 10 };

/* The descriptor may be shared with other programs, so it cannot be made non-blocking. A pipe that
 * is ready takes PIPE_BUF bytes without blocking. */
static bool wait_for_room(const struct output *output) {
    for (unsigned polls = 0; polls < PATIENT_POLLS; polls += *output->gives_up) {
        int ready = poll(&(struct pollfd){output->fd, POLLOUT}, 1, POLL_MS);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return true;
    }
    return false;
}

/* With the contract of pwrite, but a failure is a negative errno. */
static ssize_t write_some(struct output *output, uint64_t offset, const void *bytes, size_t size) {
    if (output->fd >= 0 && output->is_pipe && output->gives_up) {
        if (!wait_for_room(output))
            return -ETIMEDOUT;
        size = MIN(size, PIPE_BUF);
    }
    if (output->fd >= 0) {
        ssize_t written =
            TEMP_FAILURE_RETRY(output->is_pipe ? write(output->fd, bytes, size)
                                               : pwrite(output->fd, bytes, size, (off_t)offset));
        return written < 0 ? -errno : written;
    }
    if (output->bytes) {
        if (offset >= output->capacity)
            return -ENOSPC;
        size = MIN(size, output->capacity - offset);
        memcpy(output->bytes + offset, bytes, size);
    }
    return (ssize_t)size;
}

int output_write(struct output *output, uint64_t offset, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            write_some(output, offset + done, (const char *)bytes + done, size - done);
        if (written <= 0)
            return written ? (int)written : -ENOSPC;
        done += (size_t)written;
        output->size = MAX(output->size, offset + done);
    }
    return 0;
}

void output_truncate(struct output *output, uint64_t size) {
    if (output->fd < 0 || ftruncate(output->fd, (off_t)size) == 0)
        output->size = size;
}
