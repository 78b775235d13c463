/* perch's own sections. Each starts with its version, and is the same in either byte order. */
#pragma once

#include "perfdata/sections.h"

section_reader names_read, labels_read, cpu_time_read, kallsyms_section_read;

/* Each writes nothing if the header has nothing for it. Failures stick to `out`. */
void names_write(const perch_header *header, struct out *out);
void labels_write(const perch_header *header, struct out *out);
void cpu_time_write(const perch_header *header, struct out *out);
void kallsyms_section_write(const perch_header *header, struct out *out);

/* What they share: a section is its version, and its content in one zstd frame. */
void own_section_pack(const struct out *content, struct out *out);
int own_section_unpack(struct cursor bytes, struct out *content, perch_error *error);
