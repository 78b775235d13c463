#include "perfdata/output.h"

#include <errno.h>

#include "base/macros.h"

/* With the contract of pwrite, but a failure is a negative errno. */
static ssize_t write_some(struct output *output, uint64_t offset, const void *bytes, size_t size) {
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
