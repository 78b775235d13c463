/* Gathers and compresses records, and has the file or pipe mode store them. */
#include <errno.h>
#include <fcntl.h>

#include "base/error.h"
#include "perfdata/header_records.h"
#include "perfdata/writer_state.h"

enum {
    FLUSH_SIZE = 256 * 1024,
    ERRAND_SIZE = MEBIBYTE,
    /* So many bytes make one record even if they do not compress. perf refuses a record that
     * unpacks to nothing, so a zstd block must not be spread over two. */
    CHUNK_INPUT_SIZE = 60 * 1024,
    /* A chunk of this size stays within MAX_ZSTD_EXPANSION by its header alone. */
    SMALL_CHUNK_INPUT_SIZE = MAX_ZSTD_EXPANSION * RECORD_HEADER_SIZE,
};

/* Makes a mode's failure stick. Returns the writer's status. */
static int check(perch_writer *writer, int status, perch_error *error) {
    if (status < 0 && !writer->failure.code)
        fail_errno(&writer->failure, status, "cannot write %s", writer->name);
    if (writer->failure.code && error)
        *error = writer->failure;
    return writer->failure.code;
}

static int check_open(perch_writer *writer, perch_error *error) {
    if (writer->is_finished && !writer->failure.code)
        return fail(error, PERCH_INVALID, "%s is already finished", writer->name);
    return check(writer, 0, error);
}

/* Brings the stored events up to date with the header's. */
static int follow_events(perch_writer *writer) {
    struct event_list *events = &writer->events;
    vec_each (each, &writer->header->events.all) {
        const perch_event *source = *each;
        struct attr attr = source->attr;
        if (writer->edit.apply && source->index == events->all.count)
            writer->edit.apply(writer->edit.context, &attr);
        if (source->index == events->all.count && !event_list_add(events, &attr, source->name))
            return -ENOMEM;
        perch_event *event = events->all.items[source->index];
        if (!text_equal(event->name, source->name) && !event_rename(event, source->name))
            return -ENOMEM;
        for (size_t i = event->ids.count; i < source->ids.count; i++)
            if (!vec_push(&event->ids, source->ids.items[i]))
                return -ENOMEM;
    }
    return 0;
}

static int start(perch_writer *writer, const char *name, const perch_writer_options *options,
                 perch_error *error) {
    int status = load_options(&writer->options, options, error);
    if (status < 0)
        return status;
    options = &writer->options;
    if (options->compression > (unsigned)ZSTD_maxCLevel())
        return fail(error, PERCH_INVALID, "there is no compression level %u; give 1 to %d",
                    options->compression, ZSTD_maxCLevel());
    if ((unsigned)options->byte_order > PERCH_BIG_ENDIAN)
        return fail(error, PERCH_INVALID, "there is no byte order %u", options->byte_order);

    writer->name = strdup(name);
    writer->zstd = options->compression ? ZSTD_createCStream() : NULL;
    if (!writer->name || (options->compression && !writer->zstd))
        return fail_memory(error);
    if (writer->zstd)
        ZSTD_initCStream(writer->zstd, (int)options->compression);
    writer->mode = options->pipe ? &pipe_mode : &file_mode;
    writer->output.is_pipe = options->pipe;
    writer->big_endian =
        options->byte_order ? options->byte_order == PERCH_BIG_ENDIAN : HOST_BIG_ENDIAN;
    writer->records = writer->storing = writer->plain = writer->table = writer->set_aside =
        writer_buffer(writer);

    status = follow_events(writer);
    if (status >= 0)
        status = writer->mode->begin(writer);
    writer->records.size = 0;
    if (status == -ESPIPE)
        return fail(error, PERCH_INVALID, "%s cannot seek, so it needs pipe mode", name);
    return check(writer, status, error);
}

static int open_output(struct output output, const char *name, const perch_header *header,
                       const perch_writer_options *options, const struct attr_edit *edit,
                       perch_writer **result, perch_error *error) {
    perch_writer *writer = *result = calloc(1, sizeof *writer);
    if (!writer)
        return fail_memory(error);
    writer->output = output;
    writer->header = header;
    if (edit)
        writer->edit = *edit;
    int status = start(writer, name, options, error);
    if (status < 0) {
        perch_writer_close(writer);
        *result = NULL;
    }
    return status;
}

int writer_open(int fd, const char *name, const perch_header *header,
                const perch_writer_options *options, const struct attr_edit *edit,
                const atomic_bool *gives_up, perch_writer **writer, perch_error *error) {
    *writer = NULL;
    if (fd < 0)
        return fail_errno(error, EBADF, "cannot write %s", name);
    return open_output((struct output){fd, .gives_up = gives_up}, name, header, options, edit,
                       writer, error);
}

int perch_writer_open_fd(int fd, const perch_header *header, const perch_writer_options *options,
                         perch_writer **writer, perch_error *error) {
    return writer_open(fd, "the recording", header, options, NULL, NULL, writer, error);
}

int perch_writer_open(const char *path, const perch_header *header,
                      const perch_writer_options *options, perch_writer **writer,
                      perch_error *error) {
    *writer = NULL;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0600);
    if (fd < 0)
        return fail_errno(error, errno, "cannot write %s", path);
    int status = writer_open(fd, path, header, options, NULL, NULL, writer, error);
    if (status < 0)
        close(fd);
    else
        (*writer)->owns_fd = true;
    return status;
}

int perch_writer_open_memory(void *buffer, size_t capacity, const perch_header *header,
                             const perch_writer_options *options, perch_writer **writer,
                             perch_error *error) {
    struct output output = {-1, .bytes = buffer, .capacity = capacity};
    return open_output(output, "the recording", header, options, NULL, writer, error);
}

void perch_writer_close(perch_writer *writer) {
    if (!writer)
        return;
    errand_wait(&writer->errand);
    if (writer->owns_fd)
        close(writer->output.fd);
    for (size_t i = 0; i < COUNT_OF(writer->features); i++)
        out_free(&writer->features[i].bytes);
    out_free(&writer->attrs.bytes);
    out_free(&writer->table);
    out_free(&writer->set_aside);
    out_free(&writer->records);
    out_free(&writer->storing);
    out_free(&writer->plain);
    vec_free(&writer->auxtrace_index);
    vec_free(&writer->build_ids_sent);
    event_list_free(&writer->events);
    ZSTD_freeCStream(writer->zstd);
    free(writer->name);
    free(writer);
}

static int pack_chunk(perch_writer *writer, const char *bytes, size_t size, ZSTD_EndDirective end) {
    struct out *records = &writer->records;
    char *room = out_room(records, RECORD_MAX_SIZE);
    if (!room)
        return -ENOMEM;
    ZSTD_inBuffer plain = {bytes, size};
    ZSTD_outBuffer packed = {room + RECORD_HEADER_SIZE, RECORD_MAX_SIZE - RECORD_HEADER_SIZE};
    if (ZSTD_compressStream2(writer->zstd, &packed, &plain, end) != 0)
        return -ENOMEM;
    out_record_header(records, PERCH_RECORD_COMPRESSED, 0, RECORD_HEADER_SIZE + packed.pos);
    records->size += packed.pos;
    writer->plain_total += size;
    writer->packed_total += RECORD_HEADER_SIZE + packed.pos;
    return 0;
}

/* Moves the records that wait to be compressed into chunks. */
static int pack(perch_writer *writer, ZSTD_EndDirective end) {
    struct out *plain = &writer->plain;
    int status = plain->status;
    bool looks_like_bomb = writer->plain_total > MAX_ZSTD_EXPANSION * writer->packed_total;
    size_t most = looks_like_bomb ? SMALL_CHUNK_INPUT_SIZE : CHUNK_INPUT_SIZE;
    size_t chunks = (plain->size + most - 1) / most;
    for (size_t done = 0; chunks && status >= 0; chunks--) {
        size_t size = (plain->size - done) / chunks;
        status = pack_chunk(writer, plain->bytes + done, size, chunks == 1 ? end : ZSTD_e_flush);
        done += size;
    }
    plain->size = 0;
    return status;
}

/* Returns the writer's status. */
static int wait_for_storing(perch_writer *writer, perch_error *error) {
    errand_wait(&writer->errand);
    writer->stored_size = 0;
    if (writer->storing_status < 0) /* so what has been gathered since will never be stored */
        writer->records.size = writer->plain.size = 0;
    return check(writer, writer->storing_status, error);
}

int perch_writer_flush(perch_writer *writer, perch_error *error) {
    int status = check_open(writer, error);
    if (status < 0 || (status = wait_for_storing(writer, error)) < 0)
        return status;
    status = pack(writer, ZSTD_e_flush);
    if (status >= 0 && (writer->records.size || writer->records.status))
        status = writer->mode->store_records(writer, &writer->records);
    writer->records.size = 0;
    return check(writer, status, error);
}

void writer_write_behind(perch_writer *writer) {
    writer->writes_behind = !writer->options.pipe;
}

static void *store(void *argument) {
    perch_writer *writer = argument;
    writer->storing_status = writer->mode->store_records(writer, &writer->storing);
    return NULL;
}

static int flush_behind(perch_writer *writer, perch_error *error) {
    int status = wait_for_storing(writer, error);
    if (status < 0 || (status = check(writer, pack(writer, ZSTD_e_flush), error)) < 0)
        return status;
    struct out emptied = writer->storing;
    writer->storing = writer->records;
    writer->records = emptied;
    writer->records.size = 0;
    writer->stored_size = writer->output.size + writer->storing.size;
    errand_start(&writer->errand, store, writer);
    return 0;
}

static int flush_if_full(perch_writer *writer, perch_error *error) {
    size_t size = writer->records.size + writer->plain.size;
    if (writer->writes_behind)
        return size >= ERRAND_SIZE ? flush_behind(writer, error) : 0;
    return size >= FLUSH_SIZE ? perch_writer_flush(writer, error) : 0;
}

/* The stored event that lays a record out. It is NULL for one that needs none. */
static int find_stored_event(perch_writer *writer, const perch_record *record,
                             const perch_event **event, perch_error *error) {
    size_t index = record->event ? record->event->index : 0;
    if (index >= writer->events.all.count && record->type < RECORD_FIRST_USER_TYPE) {
        int status = follow_events(writer);
        if (status >= 0 && writer->mode->announce_events)
            status = writer->mode->announce_events(writer);
        if (status < 0)
            return check(writer, status, error);
    }
    *event = index < writer->events.all.count ? writer->events.all.items[index] : NULL;
    if (!*event && record->event)
        return fail(error, PERCH_INVALID, "the header of %s lacks the event %s", writer->name,
                    record->event->name);
    return 0;
}

/* perf reads its own records, and above all their payloads, only from outside the chunks. */
static int write_plainly(perch_writer *writer, const perch_record *record, perch_error *error) {
    int status = wait_for_storing(writer, error);
    if (status >= 0)
        status = check(writer, pack(writer, ZSTD_e_flush), error);
    size_t start = writer->records.size;
    if (status >= 0)
        status = record_encode(record, NULL, &writer->records, error);
    if (status < 0 || record->type != PERCH_RECORD_AUXTRACE)
        return status;
    struct file_section entry = {writer->data.size + start,
                                 writer->records.size - start - record->payload_size};
    return vec_push(&writer->auxtrace_index, entry) ? 0 : check(writer, -ENOMEM, error);
}

static struct out *gathered_records(perch_writer *writer) {
    return writer->zstd ? &writer->plain : &writer->records;
}

bool can_be_set_aside(uint32_t type) {
    return type > PERCH_RECORD_COMPRESSED2 && perch_record_type_name(type);
}

int perch_writer_write(perch_writer *writer, const perch_record *record, perch_error *error) {
    if (record->type == PERCH_RECORD_FINISHED_ROUND)
        return perch_writer_end_round(writer, error);
    int status = check_open(writer, error);
    if (status < 0 || is_header_record(record->type))
        return status;

    if (!writer->options.pipe && can_be_set_aside(record->type)) {
        status = record_encode(record, NULL, &writer->set_aside, error);
    } else if (record->type >= RECORD_FIRST_USER_TYPE) {
        status = write_plainly(writer, record, error);
    } else {
        const perch_event *event = NULL;
        status = find_stored_event(writer, record, &event, error);
        if (status >= 0)
            status = record_encode(record, event, gathered_records(writer), error);
    }
    return status < 0 ? status : flush_if_full(writer, error);
}

int perch_writer_end_round(perch_writer *writer, perch_error *error) {
    int status = check_open(writer, error);
    if (status < 0)
        return status;
    out_record_header(gathered_records(writer), PERCH_RECORD_FINISHED_ROUND, 0, RECORD_HEADER_SIZE);
    return flush_if_full(writer, error);
}

/* Some decoders hold back the tail of a frame that never ends. The last chunk must not be empty. */
static int end_compression(perch_writer *writer) {
    if (writer->plain_total && !writer->plain.size)
        out_record_header(&writer->plain, PERCH_RECORD_FINISHED_ROUND, 0, RECORD_HEADER_SIZE);
    return pack(writer, ZSTD_e_end);
}

int perch_writer_finish(perch_writer *writer, perch_error *error) {
    int status = check_open(writer, error);
    if (status >= 0)
        status = check(writer, end_compression(writer), error);
    if (status >= 0)
        status = perch_writer_flush(writer, error);
    if (status < 0)
        return status;
    writer->is_finished = true;
    status = follow_events(writer);
    if (status >= 0)
        status = writer->mode->finish(writer);
    writer->records.size = 0;
    return check(writer, status, error);
}

uint64_t perch_writer_size(const perch_writer *writer) {
    /* What waits for compression is guessed at the ratio so far. */
    uint64_t ratio = writer->packed_total ? writer->plain_total / writer->packed_total : 1;
    uint64_t stored = writer->stored_size ? writer->stored_size : writer->output.size;
    return stored + writer->records.size + writer->plain.size / MAX(ratio, 1);
}
