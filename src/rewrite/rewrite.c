/* The reader, the edits, and then either the writer or the whole pipeline and its sink. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "perfdata/header_records.h"
#include "perfdata/writer.h"
#include "records/owned.h"
#include "rewrite/edits.h"
#include "rewrite/formats.h"
#include "rewrite/sink.h"

#define OUTPUT_NAME "the new recording"

struct tally {
    uint64_t count;
    uint32_t first_type;
};

struct rewrite {
    perch_input input;
    perch_rewrite_options options;
    perch_writer_options output;
    perch_reader *reader;
    perch_header *header;
    struct owned_record edited;
    size_t edited_entries;            /* of the header's build ids */
    struct tally set_aside, in_place; /* records at which perf 6.1 would stop */
    uint64_t dumps, cut_dumps;
    bool lacked_binary; /* to unwind a dump */
};

static bool needs_stacks(const perch_rewrite_options *options) {
    return options->unwind || options->embed_symbols || options->read_build_ids;
}

static bool can_read_twice(const struct rewrite *rewrite) {
    struct stat file;
    return !text_equal(rewrite->input.path, "-") && stat(rewrite->input.path, &file) == 0 &&
           (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode));
}

static bool defers_chains(const perch_header *header) {
    vec_each (event, &header->events.all)
        if ((*event)->attr.flags & ATTR_DEFER_CALLCHAIN)
            return true;
    return false;
}

static int open_reader(struct rewrite *rewrite, bool by_time, perch_error *error) {
    const perch_input *input = &rewrite->input;
    perch_reader_options options = {sizeof options, input->listener, !by_time, input->strict};
    perch_reader_close(rewrite->reader);
    rewrite->reader = NULL;
    int status = perch_reader_open(input->path, &options, &rewrite->reader, error);
    if (status == 0)
        rewrite->header = perch_reader_header(rewrite->reader);
    return status;
}

/* In pipe mode a file's build id comes after its mappings, too late to rename them. */
static int look_ahead_for_ids(struct rewrite *rewrite, perch_error *error) {
    perch_reader_options options = {sizeof options, .file_order = true};
    perch_reader *reader;
    const perch_record *record;
    int status = perch_reader_open(rewrite->input.path, &options, &reader, error);
    if (status < 0)
        return status;
    while ((status = perch_reader_next(reader, &record, error)) > 0)
        continue;
    if (status == 0 && !edits_learn_paths(rewrite->options.edits, perch_reader_header(reader)))
        status = fail_memory(error);
    perch_reader_close(reader);
    return status;
}

/* The last of the edits to the header's build ids. */
static void reshape_header_ids(struct rewrite *rewrite, size_t first) {
    perch_header *header = rewrite->header;
    for (size_t i = first; i < header->build_ids.count; i++)
        reshape_build_id(&header->build_ids.items[i].id, rewrite->options.id_form);
    rewrite->edited_entries = header->build_ids.count;
}

static int edit_header(struct rewrite *rewrite, perch_error *error) {
    perch_edits *edits = rewrite->options.edits;
    int status = 0;
    if (edits && edits_localize_any(edits) && perch_reader_is_pipe(rewrite->reader) &&
        can_read_twice(rewrite))
        status = look_ahead_for_ids(rewrite, error);
    if (edits && status == 0)
        status = perch_edits_apply_to_header(edits, rewrite->header, error);
    reshape_header_ids(rewrite, 0);
    return status;
}

static bool stops_old_readers(uint32_t type) {
    if (type < RECORD_FIRST_USER_TYPE)
        return type == 0 || type > PERCH_RECORD_CALLCHAIN_DEFERRED;
    return type > PERCH_RECORD_FINISHED_INIT && !is_header_record(type);
}

static void count_strange(struct rewrite *rewrite, uint32_t type) {
    bool is_set_aside = !rewrite->output.pipe && can_be_set_aside(type);
    struct tally *tally = is_set_aside ? &rewrite->set_aside : &rewrite->in_place;
    if (tally->count++ == 0)
        tally->first_type = type;
}

static bool edit_new_entries(struct rewrite *rewrite) {
    perch_edits *edits = rewrite->options.edits;
    if (edits && !edits_apply_to_entries(edits, rewrite->header, rewrite->edited_entries))
        return false;
    reshape_header_ids(rewrite, rewrite->edited_entries);
    return true;
}

static int next_edited(void *context, const perch_record **record, perch_error *error) {
    struct rewrite *rewrite = context;
    perch_edits *edits = rewrite->options.edits;
    int status = perch_reader_next(rewrite->reader, record, error);
    if (status <= 0)
        return status;
    uint32_t type = (*record)->type;
    if (stops_old_readers(type))
        count_strange(rewrite, type);
    if (type == PERCH_RECORD_HEADER_BUILD_ID && !edit_new_entries(rewrite))
        return fail_memory(error);
    if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) {
        perch_record *edited = record_borrow(&rewrite->edited, *record);
        if (edits)
            perch_edits_apply_to_record(edits, edited);
        reshape_build_id(&edited->mmap->build_id, rewrite->options.id_form);
        *record = edited;
    }
    return 1;
}

static int copy_in_file_order(struct rewrite *rewrite, int fd, perch_error *error) {
    perch_writer *writer;
    const perch_record *record;
    int status =
        writer_open(fd, OUTPUT_NAME, rewrite->header, &rewrite->output, NULL, NULL, &writer, error);
    if (status < 0)
        return status;
    while (status >= 0 && (status = next_edited(rewrite, &record, error)) > 0)
        status = perch_writer_write(writer, record, error);
    if (status == 0)
        status = supply_missing_formats(rewrite->header, error);
    if (status == 0)
        status = perch_writer_finish(writer, error);
    perch_writer_close(writer);
    return status;
}

static void count_dump(struct rewrite *rewrite, perch_stack_state state) {
    rewrite->dumps++;
    rewrite->cut_dumps += rewrite->options.unwind && state >= PERCH_STACK_CUT;
    rewrite->lacked_binary |= state == PERCH_STACK_CUT_NO_BINARY;
}

static int fill_sink(struct rewrite *rewrite, perch_samples *samples, struct sink *sink,
                     perch_error *error) {
    const perch_record *record;
    const perch_sample *sample;
    int status = 0;
    while (status >= 0 &&
           (status = perch_samples_next_record(samples, &record, &sample, error)) > 0) {
        if (sample && record->sample->stack_size)
            count_dump(rewrite, sample->state);
        status = sink_write(sink, record, sample, error);
    }
    return status;
}

static int write_samples(struct rewrite *rewrite, perch_samples *samples,
                         struct anonymizer *anonymizer, int fd, perch_error *error) {
    const perch_rewrite_options *options = &rewrite->options;
    struct sink_options sink_options = {rewrite->output, options->unwind, .anonymizer = anonymizer};
    struct sink *sink;
    int status = sink_open(fd, OUTPUT_NAME, samples, &sink_options, &sink, error);
    if (status < 0)
        return status;
    status = fill_sink(rewrite, samples, sink, error);
    if (status >= 0 && (options->read_build_ids || options->embed_symbols))
        status = samples_store_names(samples, rewrite->header, options->embed_symbols, error);
    reshape_header_ids(rewrite, 0);
    if (status >= 0 && anonymizer)
        status = anonymize_names(anonymizer, error);
    if (status >= 0)
        status = supply_missing_formats(rewrite->header, error);
    if (status >= 0)
        status = sink_finish(sink, error);
    sink_close(sink);
    return status;
}

static int copy_through_pipeline(struct rewrite *rewrite, int fd, perch_error *error) {
    struct source source = {rewrite, next_edited, rewrite->header};
    perch_input input = rewrite->input;
    input.no_stacks = !needs_stacks(&rewrite->options);
    input.weight = NULL; /* weighing drops the samples that have no weight */
    input.wall = false;

    perch_samples *samples;
    int status = samples_open(&source, &input, NULL, &samples, error);
    if (status < 0)
        return status;
    struct anonymizer *anonymizer = NULL;
    if (rewrite->options.anonymize &&
        !(anonymizer = anonymizer_new(rewrite->header, input.listener)))
        status = fail_memory(error);
    else
        status = write_samples(rewrite, samples, anonymizer, fd, error);
    perch_samples_close(samples);
    anonymizer_free(anonymizer);
    return status;
}

static void report_kept(const struct rewrite *rewrite, struct tally tally, const char *where) {
    const char *name = perch_record_type_name(tally.first_type);
    if (tally.count && !rewrite->options.anonymize)
        notify(rewrite->input.listener,
               "kept %" PRIu64 " records that have no older form, the first of type %" PRIu32
               " (%s), %s",
               tally.count, tally.first_type, name ? name : "unknown", where);
}

static void report(const struct rewrite *rewrite) {
    const perch_listener *listener = rewrite->input.listener;
    if (rewrite->options.edits)
        edits_report_unused(rewrite->options.edits, listener);
    report_kept(rewrite, rewrite->set_aside, "in a section that only perch reads");
    report_kept(rewrite, rewrite->in_place, "in place; perf stops at a type that it does not know");
    if (rewrite->cut_dumps)
        notify(listener,
               "%" PRIu64 " of %" PRIu64 " stacks were cut short; keep the original if binaries "
               "are missing here, as only it can be unwound again",
               rewrite->cut_dumps, rewrite->dumps);
    else if (rewrite->lacked_binary && rewrite->options.embed_symbols)
        notify(listener,
               "binaries are missing here, so their names are not stored; `perch info` lists them");
    if (rewrite->dumps && rewrite->options.anonymize && !rewrite->options.unwind)
        notify(listener,
               "%" PRIu64
               " samples have lost their user stacks; --unwind keeps them as call chains",
               rewrite->dumps);
}

static int run(struct rewrite *rewrite, int fd, perch_error *error) {
    const perch_rewrite_options *options = &rewrite->options;
    /* Old readers refuse deferred chains, and joining them takes time order. Only the header tells
     * whether there are any, so an input that cannot be opened again is ordered in any case. */
    bool by_time = options->order || options->anonymize || needs_stacks(options) ||
                   input_has_filter(&rewrite->input) || !can_read_twice(rewrite);
    int status = open_reader(rewrite, by_time, error);
    if (status == 0 && !by_time && defers_chains(rewrite->header)) {
        by_time = true;
        status = open_reader(rewrite, by_time, error);
    }
    if (status == 0)
        status = edit_header(rewrite, error);
    if (status < 0)
        return status;
    return by_time ? copy_through_pipeline(rewrite, fd, error)
                   : copy_in_file_order(rewrite, fd, error);
}

int perch_rewrite(const perch_input *input, const perch_rewrite_options *options, int fd,
                  perch_error *error) {
    struct rewrite rewrite = {0};
    int status = load_options(&rewrite.input, input, error);
    if (status == 0)
        status = load_options(&rewrite.options, options, error);
    if (status == 0)
        status = load_options(&rewrite.output, rewrite.options.output, error);
    if (status < 0)
        return status;
    if (rewrite.input.more_paths && rewrite.input.more_paths[0])
        return fail(error, PERCH_INVALID, "one recording is rewritten at a time");
    if (rewrite.input.hide)
        return fail(error, PERCH_INVALID,
                    "a recording holds addresses, so its frames cannot be hidden; hide them when "
                    "it is read");
    if (!rewrite.input.path)
        rewrite.input.path = "perf.data";
    rewrite.output.size = sizeof rewrite.output;
    if (!rewrite.output.listener)
        rewrite.output.listener = rewrite.input.listener;

    status = run(&rewrite, fd, error);
    if (status >= 0)
        report(&rewrite);
    perch_reader_close(rewrite.reader);
    return status < 0 ? status : rewrite.options.unwind && rewrite.lacked_binary;
}
