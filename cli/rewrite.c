/* perch rewrite: edit or convert a recording. */
#include <perch/rewrite.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

enum { DEFAULT_COMPRESSION = 1, HIGHEST_COMPRESSION = 22, PRIVATE_MODE = 0600 };

struct pair {
    const char *left, *right;
};

/* `equals` points into `text`, or is NULL. */
static struct pair split_pair(const char *text, const char *equals, const char *usage) {
    if (!equals || equals == text || !equals[1])
        wrong_call(&rewrite_command, "\"%s\" is not of the form %s", text, usage);
    size_t length = (size_t)(equals - text);
    return (struct pair){memcpy(allocate(length + 1), text, length), equals + 1};
}

static perch_build_id parse_id(const char *text) {
    perch_build_id id;
    perch_error error;
    if (perch_build_id_parse(text, &id, &error) < 0)
        wrong_call(&rewrite_command, "%s", error.message);
    return id;
}

/* A path may hold "=", but hardly "=/". */
static const char *between_paths(const char *text) {
    const char *before_root = strstr(text, "=/");
    return before_root ? before_root : strchr(text, '=');
}

struct rules {
    const char **build_ids, **localizations, **renames;
};

static int add_rules(perch_edits *edits, const struct rules *rules, perch_error *error) {
    int status = 0;
    for (const char **rule = rules->build_ids; status == 0 && rule && *rule; rule++) {
        struct pair pair = split_pair(*rule, strrchr(*rule, '='), "--build-id FILE=ID");
        perch_build_id id = parse_id(pair.right);
        status = perch_edits_set_build_id(edits, pair.left, &id, error);
    }
    for (const char **rule = rules->localizations; status == 0 && rule && *rule; rule++) {
        struct pair pair = split_pair(*rule, strchr(*rule, '='), "--localize ID=PATH");
        perch_build_id id = parse_id(pair.left);
        status = perch_edits_localize(edits, &id, pair.right, error);
    }
    for (const char **rule = rules->renames; status == 0 && rule && *rule; rule++) {
        struct pair pair = split_pair(*rule, between_paths(*rule), "--rename OLD=NEW");
        status = perch_edits_rename(edits, pair.left, pair.right, error);
    }
    return status;
}

static unsigned parse_compression(const char *text) {
    if (!text || !*text)
        return text ? DEFAULT_COMPRESSION : 0;
    char *end;
    unsigned long level = strtoul(text, &end, 10);
    if (*end || level > HIGHEST_COMPRESSION)
        wrong_call(&rewrite_command, "\"%s\" is not a compression level from 0 to 22", text);
    return (unsigned)level;
}

static perch_byte_order parse_byte_order(const char *text) {
    if (!text)
        return PERCH_HOST_ENDIAN;
    if (strcmp(text, "big") != 0 && strcmp(text, "little") != 0)
        wrong_call(&rewrite_command, "--endian takes big or little, not \"%s\"", text);
    return text[0] == 'b' ? PERCH_BIG_ENDIAN : PERCH_LITTLE_ENDIAN;
}

static int keep_original(const char *path, perch_error *error) {
    const char *old = join_text(path, '.', "old");
    if (rename(path, old) < 0)
        return fail_with_errno(error, "cannot keep the original");
    say("the original is kept as %s", old);
    return 0;
}

/* The output takes its name only at the end, so it may be the input, or a link to it. */
static int write_output(const perch_input *input, const perch_rewrite_options *options,
                        perch_writer_options *format, const char *path) {
    char *target = strcmp(path, "-") == 0 ? NULL : realpath(path, NULL);
    struct output output = output_open(target ? target : path);
    if (isatty(output.fd))
        wrong_call(&rewrite_command, "a recording is not text; name a file with -o");
    if (output.temporary && !target)
        fchmod(output.fd, PRIVATE_MODE);
    format->pipe |= !output.path || lseek(output.fd, 0, SEEK_CUR) < 0;

    perch_error error;
    int status = perch_rewrite(input, options, output.fd, &error);
    if (status > 0 && output.temporary && target && is_same_file(target, input->path))
        status = keep_original(target, &error);
    int result = output_close(&output, status, &error);
    free(target);
    return result;
}

static int run(int argc, char **argv) {
    perch_writer_options format = {sizeof format};
    perch_rewrite_options options = {sizeof options, &format};
    struct rules rules = {0};
    const char *path = NULL, *compression = NULL, *endian = NULL;
    bool pad = false, trim = false;
    struct reading reading;
    reading_start(&reading);
    const struct flag flags[] = {
        {'o', "output", "FILE", FLAG_TEXT, &path, "the new recording; - is a pipe"},
        {0, "pipe", NULL, FLAG_ON, &format.pipe, "write perf's pipe mode"},
        {'z', "compression-level", "LEVEL", FLAG_MAYBE, &compression, "compress with zstd (1)"},
        {0, "endian", "ORDER", FLAG_TEXT, &endian, "big or little (this machine's)"},
        {0, "order", NULL, FLAG_ON, &options.order, "sort the records by time"},
        {0, "unwind", NULL, FLAG_ON, &options.unwind, "turn stack dumps into call chains"},
        {0, "embed-symbols", NULL, FLAG_ON, &options.embed_symbols,
         "store the names that samples need"},
        {0, "anonymize", NULL, FLAG_ON, &options.anonymize,
         "hide addresses, stack bytes, host and command"},
        {'b', "build-ids", NULL, FLAG_ON, &options.read_build_ids,
         "read build ids from the binaries"},
        {0, "build-id", "FILE=ID", FLAG_MANY, &rules.build_ids, "give a file this build id"},
        {0, "localize", "ID=PATH", FLAG_MANY, &rules.localizations,
         "rename the file with this build id"},
        {0, "rename", "OLD=NEW", FLAG_MANY, &rules.renames, "rename a mapped file"},
        {0, "pad-build-ids", NULL, FLAG_ON, &pad, "extend build ids to 20 bytes"},
        {0, "trim-build-ids", NULL, FLAG_ON, &trim, "take that padding off"},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    parse_flags(&rewrite_command, flags, false, argc, argv);
    reading_finish(&reading);
    if (!path)
        wrong_call(&rewrite_command, "name the new recording with -o");
    if (pad && trim)
        wrong_call(&rewrite_command, "build ids cannot be both padded and trimmed");
    if (pad || trim)
        options.id_form = pad ? PERCH_IDS_PADDED : PERCH_IDS_TRIMMED;
    format.compression = parse_compression(compression);
    format.byte_order = parse_byte_order(endian);

    perch_error error;
    int status = perch_edits_new(&options.edits, &error);
    if (status == 0)
        status = add_rules(options.edits, &rules, &error);
    int result = status < 0 ? exit_status(status, &error)
                            : write_output(&reading.input, &options, &format, path);
    perch_edits_free(options.edits);
    return result;
}

const struct command rewrite_command = {"rewrite", NULL, "Edit or convert a recording", run};
