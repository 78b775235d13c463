/* Reading what surrounds the records of a file-mode recording. */
#pragma once

#include "perfdata/damage.h"
#include "perfdata/dialects.h"

/* What the file tells a reader, besides its header. */
struct file_contents {
    struct file_section data;
    struct file_section first_maps; /* simpleperf's records that come before the data */
    struct file_section set_aside;  /* those of FEATURE_SET_ASIDE */
    struct hiperf_stacks stacks;
};

/* The header's byte order has been set. */
int file_header_read(struct input *input, perch_header *header, struct file_contents *contents,
                     struct damage *damage, perch_error *error);
