/* The parts of a branch's flags, a data source and a transaction. */
#pragma once

#include <perch/sample_fields.h>

#include "records/describer.h"

enum part_set {
    BRANCH_PARTS = PERCH_BRANCH_MISPREDICTED,
    MEMORY_PARTS = PERCH_MEMORY_OPERATION,
    TRANSACTION_PARTS = PERCH_TRANSACTION_FLAGS,
};

/* Those that are not zero, in a group if there is a `name`. */
void describe_parts(struct describer *describer, const char *name, uint64_t word,
                    enum part_set set);
