/* Reading what surrounds the records of a file-mode recording. */
#pragma once

#include "perfdata/damage.h"
#include "perfdata/dialects.h"

/* What the file tells a reader, besides its header. */
struct file_contents {
    struct section data;
    struct cursor first_maps; /* simpleperf's records that come before the data */
    struct cursor set_aside;  /* those of FEATURE_SET_ASIDE */
    struct hiperf_stacks stacks;
};

/* `file` is all of it. The header's byte order has been set. */
int file_header_read(struct cursor file, perch_header *header, struct file_contents *contents,
                     struct damage *damage, perch_error *error);
