/* What simpleperf and hiperf store in their own ways. */
#pragma once

#include "perfdata/sections.h"
#include "perfdata/stream.h"

section_reader simpleperf_read_files, simpleperf_read_files2;

/* Takes the events' names from the meta feature. Returns false when memory runs out. */
bool simpleperf_name_events(perch_header *header);

/* Settles the header's unplaced tables by the mappings in `records`. False when memory runs out. */
bool simpleperf_place_tables(perch_header *header, struct stream *records, struct decoder *decoder);

section_reader hiperf_read_symbols, hiperf_read_command_line;

/* hiperf stores its command line as one string, where perf has a list. */
bool hiperf_is_command_line(struct cursor bytes);

/* hiperf's call chains, which its samples refer to by id. A zeroed one is empty. */
struct hiperf_stacks {
    struct map nodes; /* by pid and index */
    VEC(uint64_t) chain;
};

int hiperf_stacks_read(struct hiperf_stacks *stacks, struct cursor bytes, perch_error *error);
void hiperf_stacks_free(struct hiperf_stacks *stacks);

/* Gives a sample the chain of its stack id, lent until the next call. False when memory runs out.
 */
bool hiperf_stacks_restore(struct hiperf_stacks *stacks, perch_record *record);

/* A list of one binary's symbols, as both dialects have it. */
struct symbol_file {
    enum binary_kind kind;
    struct span path;
    perch_build_id build_id;
    uint64_t bias; /* added to a symbol's address, gives its offset */
};

/* Adds an empty table to the header. The caller finishes it. NULL when memory runs out. */
struct name_table *symbol_file_begin(perch_header *header, const struct symbol_file *file);
bool symbol_file_add(struct name_table *table, uint64_t offset, uint64_t size, struct span name);
