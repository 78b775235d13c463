/* A unit's line table. */
#pragma once

#include "dwarf/unit.h"

/* Returns false when the table does not cover `vaddr`. */
bool unit_find_line(struct unit *unit, uint64_t vaddr, uint32_t *file, uint32_t *line);

/* The path of a file in the table. It is in dwarf->strings, or is NULL. */
const char *unit_file_path(struct unit *unit, uint32_t file);

/* Visits the start of each statement, in the order of the table. */
void unit_each_statement(struct unit *unit,
                         void (*visit)(void *context, uint64_t vaddr, uint32_t file, uint32_t line),
                         void *context);

void lines_free(struct lines *lines);
