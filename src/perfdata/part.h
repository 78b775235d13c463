/* One file of a recording, and how far it has been read. Only a folder has several. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/stream.h"

/* Work that is too costly for each record is done after this many bytes of them. */
enum { STEP_SIZE = MEBIBYTE };

/* The times of one step's records. */
struct step_times {
    uint64_t floor; /* the oldest from this step on */
    uint64_t newest;
    bool is_sorted;
};

struct part {
    struct input input;
    struct file_section data;
    struct stream stream;
    uint64_t taken; /* bytes of records, counted after unpacking */
    bool has_ended;
    VEC(struct step_times) steps; /* empty before a survey */
};

/* Sets the stream to the records in `data`, or to those of the pipe. */
void part_start(struct part *part, struct file_section data, bool big_endian,
                struct windows *windows);
void part_free(struct part *part);

/* Reads the times of the coming records once, to find the floors. That lets a file without rounds
 * be sorted exactly in little memory. Not for a pipe. Returns false when memory runs out. */
bool part_survey(struct part *part, struct decoder *decoder);

/* No record that has yet to be taken from a surveyed part is older than this. */
uint64_t part_floor(const struct part *part);

/* Whether the records of the step that is being taken are in order, with none of the part's later
 * ones among them, and all older than `time`. */
bool part_step_precedes(const struct part *part, uint64_t time);
