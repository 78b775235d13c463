#include "rewrite/sink.h"

#include "base/error.h"
#include "perfdata/writer.h"
#include "records/owned.h"

struct sink {
    struct sink_options options;
    perch_samples *samples;
    perch_writer *writer;
    struct attr_edit attr_edit;
    struct owned_record edited; /* borrows from the step's record */
};

static void edit_attr(void *context, struct attr *attr) {
    const struct sink *sink = context;
    attr->flags &= ~(ATTR_DEFER_CALLCHAIN | ATTR_DEFER_OUTPUT); /* the source has joined them */
    if (sink->options.unwind && attr->sample_type & PERF_SAMPLE_STACK_USER) {
        attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->flags &= ~ATTR_EXCLUDE_CALLCHAIN_USER;
        attr->sample_regs_user = attr->sample_stack_user = 0;
    }
    if (sink->options.anonymizer)
        anonymize_attr(attr);
}

int sink_open(int fd, const char *name, perch_samples *samples, const struct sink_options *options,
              struct sink **result, perch_error *error) {
    struct sink *sink = calloc(1, sizeof *sink);
    if (!sink)
        return fail_memory(error);
    sink->options = *options;
    sink->options.writer.size = sizeof sink->options.writer;
    sink->samples = samples;
    samples_keep_wakers(samples);
    sink->attr_edit = (struct attr_edit){edit_attr, sink};
    int status = writer_open(fd, name, perch_samples_header(samples), &sink->options.writer,
                             &sink->attr_edit, options->gives_up, &sink->writer, error);
    if (status < 0) {
        free(sink);
        return status;
    }
    if (options->writes_behind)
        writer_write_behind(sink->writer);
    *result = sink;
    return 0;
}

void sink_close(struct sink *sink) {
    if (sink)
        perch_writer_close(sink->writer);
    free(sink);
}

static int replace_dump(struct sink *sink, perch_record *record, const perch_sample *sample,
                        perch_error *error) {
    record->misc = misc_with_stack_state(record->misc, sample->state);
    return samples_chain(sink->samples, record->sample, error);
}

int sink_write(struct sink *sink, const perch_record *record, const perch_sample *sample,
               perch_error *error) {
    if (record->type == PERF_RECORD_SAMPLE && !sample)
        return 0;
    if (sample && sink->options.embed_names) {
        int status = samples_hit_fields(sink->samples, sample, error);
        if (status < 0)
            return status;
    }
    perch_record *edited = record_borrow(&sink->edited, record);
    if (sample && sink->options.unwind && record->sample->fields & PERF_SAMPLE_STACK_USER) {
        int status = replace_dump(sink, edited, sample, error);
        if (status < 0)
            return status;
    }
    if (sink->options.anonymizer) {
        int kept = anonymize_record(sink->options.anonymizer, edited, error);
        if (kept <= 0)
            return kept;
    }
    return perch_writer_write(sink->writer, edited, error);
}

int sink_flush(struct sink *sink, perch_error *error) {
    int status = perch_writer_end_round(sink->writer, error);
    return status < 0 ? status : perch_writer_flush(sink->writer, error);
}

int sink_finish(struct sink *sink, perch_error *error) {
    const struct sink_options *options = &sink->options;
    perch_header *header = perch_samples_header(sink->samples);
    int status = 0;
    if (options->build_ids || options->embed_names)
        status = samples_store_names(sink->samples, header, options->embed_names, error);
    return status < 0 ? status : perch_writer_finish(sink->writer, error);
}

uint64_t sink_size(const struct sink *sink) {
    return perch_writer_size(sink->writer);
}
