/* One file of a recording, and how far it has been read. Only a folder has several. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/survey.h"

struct part {
    struct input input;
    struct file_section data;
    struct stream stream;
    uint64_t taken; /* bytes of records, counted after unpacking */
    bool has_ended;
    struct survey *survey; /* or NULL */
    step_list steps;       /* as far as the survey has settled them */
};

/* Sets the stream to the records in `data`, or to those of the pipe. */
void part_start(struct part *part, struct file_section data, bool big_endian,
                struct windows *windows);
void part_free(struct part *part);

/* Has the survey settle the step that is being taken, and the next. The two below need that.
 * Returns false when memory runs out. */
bool part_look_ahead(struct part *part);

/* No record that has yet to be taken from a surveyed part is older than this. */
uint64_t part_floor(const struct part *part);

/* Whether the records of the step that is being taken are in order, with none of the part's later
 * ones among them, and all older than `time`. */
bool part_step_precedes(const struct part *part, uint64_t time);
