/* Hides where things lay in memory, and which machine and command were recorded.
 *
 * Each process's mappings are packed upwards from the end of the kernel's, which start at 0.
 * Offsets within a mapping are kept, so addresses still lead to the same functions.
 */
#pragma once

#include "perfdata/header.h"

struct anonymizer;

/* Strips the header at once, and holds its stored names back until anonymize_names. NULL when
 * memory runs out. The header outlives the anonymizer. */
struct anonymizer *anonymizer_new(perch_header *header, const perch_listener *listener);
void anonymizer_free(struct anonymizer *anonymizer);

void anonymize_attr(struct attr *attr);

/* Records come in time order. Returns 1 to keep one, whose members may then point into the
 * anonymizer until the next call, and 0 to drop it. */
int anonymize_record(struct anonymizer *anonymizer, perch_record *record, perch_error *error);

/* After the last record: moves the names that are stored by ip, as the kernel's and JIT code's. */
int anonymize_names(struct anonymizer *anonymizer, perch_error *error);
