/* What `rewrite` needs of perch_edits besides its public functions. */
#pragma once

#include <perch/rewrite.h>

#include "perfdata/header.h"

bool edits_localize_any(const perch_edits *edits);

/* Finds the files to localize among a header's build ids. Returns false when memory runs out. */
bool edits_learn_paths(perch_edits *edits, const perch_header *header);

/* Edits the build id entries from `first` on, which a pipe's reader has added to its header. */
bool edits_apply_to_entries(perch_edits *edits, perch_header *header, size_t first);

/* Warns of each rule that has met no file. */
void edits_report_unused(const perch_edits *edits, const perch_listener *listener);

void reshape_build_id(perch_build_id *id, perch_id_form form);
