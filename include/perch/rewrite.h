/* Converting and editing a recording.
 * Threads: edits serve one call at a time. Calls with separate edits may run at once. */
#ifndef PERCH_REWRITE_H
#define PERCH_REWRITE_H

#include <perch/samples.h>
#include <perch/writer.h>

PERCH_BEGIN_DECLS

/* Rules that change the paths and build ids of mapped files, for one recording. Each copies its
 * arguments, and names a file by the path that it has before any rule applies. */
typedef struct perch_edits perch_edits;

PERCH_API int perch_edits_new(perch_edits **edits, perch_error *error);
PERCH_API void perch_edits_free(perch_edits *edits);

/* Gives a file a build id, in place of any that it has. */
PERCH_API int perch_edits_set_build_id(perch_edits *edits, const char *path,
                                       const perch_build_id *id, perch_error *error);

/* Renames every file that has this build id, however it is padded. */
PERCH_API int perch_edits_localize(perch_edits *edits, const perch_build_id *id,
                                   const char *new_path, perch_error *error);

/* Takes precedence over localizing. */
PERCH_API int perch_edits_rename(perch_edits *edits, const char *path, const char *new_path,
                                 perch_error *error);

/* To edit a recording by hand, apply the rules once to its header, and then once to each record.
 * A changed record points into `edits`. */
PERCH_API int perch_edits_apply_to_header(perch_edits *edits, perch_header *header,
                                          perch_error *error);
PERCH_API void perch_edits_apply_to_record(perch_edits *edits, perch_record *record);

typedef enum perch_id_form {
    PERCH_IDS_AS_STORED,
    PERCH_IDS_PADDED,  /* see perch_build_id_pad */
    PERCH_IDS_TRIMMED, /* see perch_build_id_trim */
} perch_id_form;

typedef struct perch_rewrite_options {
    size_t size;
    const perch_writer_options *output; /* pipe mode, compression and byte order */
    perch_edits *edits;                 /* applied first, so binaries are sought at the new paths */
    perch_id_form id_form;

    /* Each of the rest puts the records in time order, as does any filter. */
    bool order;
    bool read_build_ids; /* from the binaries that samples hit */
    bool unwind;         /* stack dumps become call chains */
    bool embed_symbols;  /* store the build ids, names, inlines and lines that samples need */
    bool anonymize;      /* made-up addresses; no registers, stack bytes, host name or command */
} perch_rewrite_options;

/* Copies the recording that `input` names to `fd`, without the samples that its filters drop. With
 * no options the copy is a plain file in the host's byte order that old readers accept. `fd` stays
 * open, and is an empty file unless the options ask for a pipe. Returns 1 if stack dumps were
 * given up that a missing binary kept from being unwound, so that the input is worth keeping. */
PERCH_API int perch_rewrite(const perch_input *input, const perch_rewrite_options *options, int fd,
                            perch_error *error);

PERCH_END_DECLS

#endif
