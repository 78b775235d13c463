/* The files that an input names: its paths, and what lies in those that are folders. */
#pragma once

#include <perch/samples.h>

#include "base/arena.h"
#include "base/vec.h"

/* A zeroed list is empty. */
struct inputs {
    VEC(const char *) paths;
    struct arena arena;
};

/* Finds one path or more, or fails. */
int inputs_list(struct inputs *inputs, const perch_input *input, perch_error *error);
void inputs_free(struct inputs *inputs);

/* Decides on the failure of one file among several. Returns 0, after a note, if it is skipped. */
int inputs_skip(const perch_input *input, const char *path, const perch_error *cause,
                perch_error *error);

int inputs_fail_all(const struct inputs *inputs, perch_error *error);

typedef int input_visitor(void *context, const char *path, perch_samples *samples,
                          perch_error *error);

/* Calls `visit` with the samples of each file in turn, and skips the bad ones. */
int inputs_visit(const perch_input *input, input_visitor *visit, void *context, perch_error *error);
