/* Delivering records: frames are taken from the parts, wait for their turn, and are decoded last.
 */
#include "perfdata/reader.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "perfdata/header_records.h"

enum {
    MAX_ROUND_SIZE = 4 * MEBIBYTE, /* past it, a survey costs less than the waiting records do */
    MAX_HEADER_RECORDS = 65536,
    LEAST_READ_AHEAD = MEBIBYTE,
};

/* `frame` is the last of `stream`. */
static int enqueue(perch_reader *reader, const struct stream *stream, const struct frame *frame,
                   uint64_t time, perch_error *error) {
    return waiting_add(&reader->waiting, stream, frame, time, reader->decoder, reader->stack_need)
               ? 0
               : fail_memory(error);
}

void reader_stop(perch_reader *reader) {
    read_ahead_free(reader->ahead);
    if (reader->callers_decoder != reader->decoder)
        decoder_free(reader->callers_decoder);
    decoder_free(reader->peeker);
    waiting_free(&reader->waiting);
    out_free(&reader->filled);
    deferred_free(&reader->deferred);
}

/* Comes before any change to the header or the damage, and gives the listener to tell of it. */
static const perch_listener *before_change(perch_reader *reader) {
    if (reader->ahead)
        read_ahead_wait_for_caller(reader->ahead);
    vec_each (part, &reader->parts)
        survey_pause((*part)->survey);
    return reader->damage.listener =
               reader->ahead ? read_ahead_listener(reader->ahead) : reader->options.listener;
}

/* Moving through the parts */

static bool all_records_have_times(const perch_header *header) {
    const perch_event *first = perch_header_event(header, 0);
    return !first || first->attr.flags & ATTR_SAMPLE_ID_ALL;
}

/* Goes on with the part that has the oldest record, and releases all that is older. */
static void follow_floors(perch_reader *reader) {
    struct part *oldest = NULL;
    vec_each (part, &reader->parts)
        if (!(*part)->has_ended && (!oldest || part_floor(*part) < part_floor(oldest)))
            oldest = *part;
    reader->part = oldest;
    order_release(&reader->waiting.order, oldest ? part_floor(oldest) : UINT64_MAX);
    reader->is_step_next = oldest && reader->parts.count == 1 &&
                           all_records_have_times(reader->header) &&
                           part_step_precedes(oldest, order_oldest_held(&reader->waiting.order));
}

/* The rounds of one file of a folder say nothing of the others. */
static int survey(perch_reader *reader, perch_error *error) {
    vec_each (each, &reader->parts) {
        struct part *part = *each;
        part->survey = survey_new(&(struct survey_options){
            &reader->header->events, &part->input, &part->stream, part->data, part->taken,
            .heeds_rounds = reader->parts.count == 1, .works_ahead = reader->may_work_ahead});
        if (!part->survey || !part_look_ahead(part))
            return fail_memory(error);
    }
    reader->is_surveyed = true;
    return 0;
}

static struct progress progress_of(const void *context) {
    const perch_reader *reader = context;
    struct progress progress = {0};
    vec_each (part, &reader->parts) {
        progress.done += stream_offset(&(*part)->stream) - (*part)->data.offset;
        progress.total += (*part)->data.size;
    }
    return progress;
}

static int tell_progress(const perch_reader *reader, perch_error *error) {
    struct progress progress = progress_of(reader);
    notify_progress(reader->options.listener, "reading", progress.done, progress.total);
    return check_cancelled(reader->options.listener, error);
}

/* A release goes through all that waits, so where that is much, it skips a few steps. */
static bool is_release_due(const perch_reader *reader) {
    enum { WAITING_FOR_A_SKIP = 16384, MOST_SKIPS = 3 };
    size_t skips = MIN(order_waiting(&reader->waiting.order) / WAITING_FOR_A_SKIP, MOST_SKIPS);
    return reader->part->taken / STEP_SIZE % (skips + 1) == 0;
}

static int finish_step(perch_reader *reader, perch_error *error) {
    struct part *part = reader->part;
    /* Windows can be given up while their records wait, and copies cannot. */
    part->stream.hollows =
        reader->waiting.copied_bytes < MAX_COPIED_BYTES / 2 ? reader->decoder : NULL;

    /* A survey would unpack all of it once more, so that is the last resort. */
    bool lacks_rounds = part->stream.zstd ? reader->waiting.copied_bytes > MAX_COPIED_BYTES / 2
                                          : part->taken - reader->round_start > MAX_ROUND_SIZE;
    int status = reader->ahead ? 0 : tell_progress(reader, error);
    if (status == 0 && lacks_rounds && !reader->is_surveyed && !reader->options.file_order &&
        part->input.pipe < 0)
        status = survey(reader, error);
    if (status < 0)
        return status;
    reader->is_step_next = false;
    if (!reader->is_surveyed || !is_release_due(reader))
        return 0;
    if (!part_look_ahead(part))
        return fail_memory(error);
    follow_floors(reader);
    return 0;
}

static void end_part(perch_reader *reader) {
    struct part *part = reader->part;
    if (part->stream.trailing_text)
        notify(before_change(reader), "%s: ignoring %zu bytes of text after the last record",
               reader->name, part->stream.trailing_text);
    part->has_ended = true;
    follow_floors(reader);
}

/* Keeps a failure for later, and ends the reading. */
static void stop_reading(perch_reader *reader, const perch_error *failure) {
    reader->failure = *failure;
    reader->part = NULL;
    order_release(&reader->waiting.order, UINT64_MAX);
}

/* Taking frames */

static int fail_in_record(perch_reader *reader, const struct frame *frame, perch_error *cause,
                          perch_error *error) {
    fail_within(cause, cause->code, "the record at offset %" PRIu64, frame->offset);
    return damage_report(&reader->damage, cause, error);
}

/* Acts on a record of perf's own. Returns 1 if it is to be delivered as well. */
static int take_user_record(perch_reader *reader, const struct frame *frame, perch_error *error) {
    perch_header *header = reader->header;
    if (frame->type == PERCH_RECORD_FINISHED_ROUND && !reader->is_surveyed) {
        order_end_round(&reader->waiting.order);
        reader->round_start = reader->part->taken;
    }
    if (frame->type == PERCH_RECORD_FINISHED_ROUND)
        return 1;
    const perch_listener *listener = before_change(reader);
    perch_error cause;
    bool is_google = stream_is_google_feature(&reader->part->stream, frame->type);
    int status = is_google ? section_read(header, frame->type - GOOGLE_TYPE_TO_FEATURE,
                                          frame_body(frame, header->big_endian), listener, &cause)
                           : header_record_read(header, frame, listener, &cause);
    return status < 0 ? fail_in_record(reader, frame, &cause, error) : !is_google;
}

/* Returns 1 for a frame, and 0 if there was none this time. */
static int take_frame(perch_reader *reader, struct frame *frame, perch_error *error) {
    struct part *part = reader->part;
    perch_error cause;
    int status = stream_next(&part->stream, frame, &cause);
    if (status <= 0) {
        /* What looks like damage may be the bytes of another file. */
        if (status < 0 && !input_is_unchanged(&part->input))
            fail_to_read(-ESTALE, &cause);
        end_part(reader);
        if (status == 0)
            return 0;
        before_change(reader);
        return damage_report(&reader->damage, &cause, error);
    }
    part->taken += frame->size;
    if (frame->home == FRAME_HOLLOW)
        reader->round_start += hollow_of(frame)->room;
    return frame->type < RECORD_FIRST_USER_TYPE ? 1 : take_user_record(reader, frame, error);
}

/* Returns 1 if the frame is to be delivered now, and 0 if it waits. */
static int place_frame(perch_reader *reader, const struct frame *frame, perch_error *error) {
    const struct stream *stream = &reader->part->stream;
    uint64_t time;
    if (reader->options.file_order || reader->is_step_next || frame->type >= RECORD_FIRST_USER_TYPE)
        return 1;
    if (record_peek_time(reader->decoder, frame->bytes, frame->size, &time))
        return enqueue(reader, stream, frame, time, error);
    /* Where others have a time, this one describes the state at the start. */
    if (all_records_have_times(reader->header) || !order_waiting(&reader->waiting.order))
        return 1;
    /* Only its place in the file says which samples came before it. */
    int status = enqueue(reader, stream, frame, reader->waiting.order.newest, error);
    order_release(&reader->waiting.order, UINT64_MAX);
    return status;
}

/* Reads one frame. Returns 1 if it is to be delivered now. */
static int advance(perch_reader *reader, struct frame *frame, perch_error *error) {
    struct part *part = reader->part;
    uint64_t step = part->taken / STEP_SIZE;
    int status = take_frame(reader, frame, error);
    if (status > 0)
        status = place_frame(reader, frame, error);
    if (status < 0 || part->has_ended || part->taken / STEP_SIZE == step)
        return status;
    int stepped = finish_step(reader, error);
    return stepped < 0 ? stepped : status;
}

/* A file is looked at between reading it and delivering what was read. */
static int check_files(perch_reader *reader) {
    reader->windows.were_read = false;
    vec_each (part, &reader->parts)
        if (!input_is_unchanged(&(*part)->input))
            return -ESTALE;
    return 0;
}

/* The records after a lost one go too, because it may have been a mapping that they lie in. */
static void abandon(perch_reader *reader, int status) {
    perch_error cause;
    fail_to_read(status, &cause);
    before_change(reader);
    if (!reader->failure.code)
        damage_report(&reader->damage, &cause, &reader->failure);
    reader->part = NULL;
    waiting_drop(&reader->waiting);
}

static bool confirm(perch_reader *reader, int status) {
    if (status == 0 && reader->windows.were_read)
        status = check_files(reader);
    if (status < 0)
        abandon(reader, status);
    return status == 0;
}

static bool next_frame(void *context, struct frame *frame) {
    perch_reader *reader = context;
    const struct order_entry *entry;
    while (!(entry = order_next(&reader->waiting.order))) {
        if (!reader->part)
            return false;
        perch_error failure;
        int status = advance(reader, frame, &failure);
        if (status > 0)
            return confirm(reader, 0);
        if (status < 0)
            stop_reading(reader, &failure);
    }
    return confirm(reader,
                   waiting_lend(&reader->waiting, entry, reader->header->big_endian, frame));
}

static int enqueue_section(perch_reader *reader, struct file_section records, perch_error *error) {
    if (!records.size)
        return 0;
    struct stream stream =
        stream_over(&reader->part->input, records, reader->header->big_endian, &reader->windows);
    struct frame frame;
    perch_error cause;
    int status = 1;
    while (status > 0 && (status = stream_next(&stream, &frame, &cause)) > 0)
        status = enqueue(reader, &stream, &frame, 0, &cause) < 0 ? cause.code : 1;
    stream_free(&stream);
    return status < 0 ? damage_report(&reader->damage, &cause, error) : 0;
}

int reader_start(perch_reader *reader, perch_error *error) {
    reader->callers_decoder = reader->decoder;
    int status = enqueue_section(reader, reader->contents.first_maps, error);
    if (status >= 0)
        status = enqueue_section(reader, reader->contents.set_aside, error);
    if (status >= 0 && reader->parts.count > 1 && !reader->options.file_order)
        status = survey(reader, error);
    for (size_t i = 0; status >= 0 && reader->part && i < MAX_HEADER_RECORDS; i++) {
        const struct stream *stream = &reader->part->stream;
        struct frame frame = {0};
        status = advance(reader, &frame, error);
        if (status > 0)
            status = enqueue(reader, stream, &frame, 0, error);
        if (frame.type < RECORD_FIRST_USER_TYPE || frame.type == PERCH_RECORD_FINISHED_ROUND ||
            frame.type == PERCH_RECORD_FINISHED_INIT)
            break;
    }
    order_release(&reader->waiting.order, 0);
    vec_each (event, &reader->header->events.all)
        if ((*event)->attr.flags & ATTR_DEFER_CALLCHAIN)
            reader->joins_chains = !reader->options.file_order;
    return status;
}

/* Decoding */

/* Small records cost as much to pass between cores as to read. */
static bool has_stack_copies(const perch_reader *reader) {
    vec_each (event, &reader->header->events.all)
        if ((*event)->attr.sample_type & PERF_SAMPLE_STACK_USER)
            return true;
    return false;
}

void reader_read_ahead(perch_reader *reader) {
    if (!reader->ahead)
        reader->may_work_ahead = true;
    /* In pipe mode the header keeps changing, and a small file is read before a thread starts. */
    reader->wants_ahead = !reader->is_pipe && !reader->ahead &&
                          progress_of(reader).total >= LEAST_READ_AHEAD && has_stack_copies(reader);
}

bool reader_can_peek(const perch_reader *reader) {
    return !reader->joins_chains && has_stack_copies(reader) &&
           (reader->wants_ahead || reader->ahead || reader->parts.items[0]->input.pipe >= 0);
}

/* What has come down a pipe waits as copies. */
static bool peek_at_order(const perch_reader *reader, size_t distance, struct frame *frame) {
    const struct order_entry *entry = order_peek(&reader->waiting.order, distance);
    if (!entry || reader->parts.items[0]->input.pipe < 0)
        return false;
    waiting_show(entry, reader->header->big_endian, frame);
    return true;
}

static int decode_frame(struct decoder *decoder, const struct frame *frame, perch_record **record,
                        perch_error *error) {
    const struct hollow *hollow = hollow_of(frame);
    return record_decode(decoder, frame->bytes, hollow ? hollow->size : frame->size, record, error);
}

bool reader_peek(perch_reader *reader, uint64_t position, const perch_record **record,
                 const struct hollow **hollow) {
    struct frame frame;
    size_t distance = (size_t)(position - reader->position - 1);
    if (!(reader->ahead ? read_ahead_peek(reader->ahead, distance, &frame)
                        : peek_at_order(reader, distance, &frame)) ||
        (!reader->peeker &&
         !(reader->peeker = decoder_new(&reader->header->events, reader->header->big_endian))))
        return false;
    perch_record *decoded;
    *record = decode_frame(reader->peeker, &frame, &decoded, NULL) == 0 ? decoded : NULL;
    *hollow = hollow_of(&frame);
    return true;
}

void reader_need_stacks(perch_reader *reader, enum stack_need need, bool may_map) {
    reader->stack_need = need;
    vec_each (part, &reader->parts)
        if (may_map)
            input_map(&(*part)->input);
}

static void *take_copy(void *context, const void *item) {
    return waiting_take_copy(&((perch_reader *)context)->waiting, item);
}

/* Without the memory or the thread, reading goes on as it was. */
static void start_reading_ahead(perch_reader *reader) {
    reader->wants_ahead = false;
    struct decoder *decoder = decoder_new(&reader->header->events, reader->header->big_endian);
    if (!decoder)
        return;
    reader->callers_decoder = decoder;
    read_ahead_start((struct frame_source){reader, next_frame, take_copy, progress_of},
                     reader->options.listener, &reader->ahead);
}

/* As in `abandon`, nothing follows a record that is lost. */
static int check_filling(perch_reader *reader, int status, perch_error *error) {
    if (status == 0)
        return 1;
    perch_error cause;
    fail_to_read(status, &cause);
    reader->has_lost_record = true;
    reader->damage.listener = reader->options.listener;
    return damage_report(&reader->damage, &cause, error);
}

static int give_stack(perch_reader *reader, perch_error *error) {
    const struct hollow *hollow = hollow_of(&reader->last);
    if (!hollow)
        return 1;
    return check_filling(
        reader, hollow_give_stack(hollow, &reader->filled, reader->last_record->sample), error);
}

int reader_give_stack(perch_reader *reader, perch_error *error) {
    int status = give_stack(reader, error);
    return status < 0 ? fail_within(error, status, "%s", reader->name) : status;
}

static int deliver_frame(perch_reader *reader, struct frame *frame, perch_error *error) {
    if (reader->has_lost_record)
        return 0;
    if (reader->wants_ahead)
        start_reading_ahead(reader);
    int status =
        reader->ahead ? read_ahead_next(reader->ahead, frame, error) : next_frame(reader, frame);
    reader->position += status > 0;
    if (status > 0 && frame->home == FRAME_HOLLOW && reader->stack_need == STACK_AS_STORED)
        return check_filling(reader, hollow_read_whole(frame, &reader->filled), error);
    if (status != 0 || !reader->failure.code)
        return status;
    if (error)
        *error = reader->failure;
    return reader->failure.code;
}

static int next_decoded(perch_reader *reader, const perch_record **result, perch_error *error) {
    struct frame *frame = &reader->last;
    int status;
    while ((status = deliver_frame(reader, frame, error)) > 0) {
        perch_error cause;
        if (decode_frame(reader->callers_decoder, frame, &reader->last_record, &cause) < 0) {
            reader->damage.listener = reader->options.listener;
            status = fail_in_record(reader, frame, &cause, error);
            if (status < 0)
                return status;
            continue;
        }
        perch_record *record = reader->last_record;
        record->offset = frame->offset;
        record->payload = frame->payload_size ? frame->bytes + frame->size : NULL;
        record->payload_size = frame->payload_size;
        if (reader->contents.stacks.nodes.count && record->type == PERF_RECORD_SAMPLE &&
            record->sample->stack_id && !hiperf_stacks_restore(&reader->contents.stacks, record))
            return fail_memory(error);
        *result = record;
        return reader->stack_need == STACK_FILLED ? give_stack(reader, error) : 1;
    }
    return status;
}

static int next_joined(perch_reader *reader, const perch_record **record, perch_error *error) {
    while (!(*record = deferred_next(&reader->deferred))) {
        int status = next_decoded(reader, record, error);
        if (status <= 0) {
            deferred_give_up(&reader->deferred);
            *record = deferred_next(&reader->deferred);
            return *record ? 1 : status;
        }
        status = deferred_offer(&reader->deferred, *record, error);
        if (status <= 0)
            return status < 0 ? status : 1;
    }
    return 1;
}

/* Whether the next record is due as soon as it is taken, and is whole once it is decoded. */
static bool is_straight(const perch_reader *reader) {
    return !reader->ahead && reader->is_step_next && reader->part &&
           !order_peek(&reader->waiting.order, 0) && !reader->windows.were_read &&
           !reader->wants_ahead && !reader->has_lost_record && !reader->joins_chains &&
           !reader->contents.stacks.nodes.count;
}

/* A short cut for the samples within a step that needs no sorting. If it returns false, nothing has
 * been taken. */
static bool next_straight(perch_reader *reader, const perch_record **record) {
    struct part *part = reader->part;
    struct frame *frame = &reader->last;
    if (!stream_peek(&part->stream, frame) || frame->type != PERF_RECORD_SAMPLE ||
        part->taken % STEP_SIZE + frame->size >= STEP_SIZE ||
        record_decode(reader->decoder, frame->bytes, frame->size, &reader->last_record, NULL) < 0)
        return false;
    stream_pass(&part->stream, frame);
    part->taken += frame->size;
    reader->position++;
    reader->last_record->offset = frame->offset;
    *record = reader->last_record;
    return true;
}

static NEVER_INLINE int next_record(perch_reader *reader, const perch_record **record,
                                    perch_error *error) {
    int status = reader->joins_chains ? next_joined(reader, record, error)
                                      : next_decoded(reader, record, error);
    return status < 0 ? fail_within(error, status, "%s", reader->name) : status;
}

int perch_reader_next(perch_reader *reader, const perch_record **record, perch_error *error) {
    return is_straight(reader) && next_straight(reader, record)
               ? 1
               : next_record(reader, record, error);
}
