#include "views/script/printer.h"

#include <errno.h>
#include <signal.h>

#include "base/error.h"
#include "base/relay.h"
#include "base/threads.h"
#include "tracepoint/print.h"

/* A batch is spelled in pieces, each on a thread. More would only wait for the reading. */
enum { MOST_PIECES = 4, PIECE_LINES = 4096, PIECE_CALLS = 32768, PIECE_BYTES = 256 << 10 };

/* What locations look like with some fields. */
struct spellings {
    unsigned fields;
    VEC(const struct span *) texts; /* by location; NULL until a line needs it */
};

struct printer {
    struct line_batch batches[RELAY_BATCHES];
    perch_samples *samples;
    size_t piece_count;
    size_t location_count; /* that were sent */
    atomic_int status;     /* a negative errno once it has failed */
    struct relay relay;

    /* The rest is the other thread's. */
    _Alignas(CACHE_LINE) VEC(const struct location *) locations;
    VEC(struct spellings) spellings;
    struct arena arena;
    struct out scratch;
    const struct line_batch *batch;
    VEC(const struct span *) call_texts; /* one for each of its calls */
    struct out pieces[MOST_PIECES];      /* the first is the output */
};

static struct spellings *find_spellings(struct printer *printer, unsigned fields) {
    struct spellings *found = NULL;
    vec_each (spellings, &printer->spellings)
        found = spellings->fields == fields ? spellings : found;
    if (!found && vec_push(&printer->spellings, (struct spellings){fields}))
        found = vec_last(&printer->spellings);
    while (found && found->texts.count < printer->locations.count)
        if (!vec_push(&found->texts, NULL))
            return NULL;
    return found;
}

static const struct span *spell_location(struct printer *printer, uint32_t id, unsigned fields) {
    const struct location *location = printer->locations.items[id];
    struct out *text = &printer->scratch;
    if (!samples_await_name(printer->samples, location))
        return NULL;
    text->size = 0;
    (fields & SHOW_STACK ? write_call : write_code)(text, location, fields);
    struct span *span = arena_alloc(&printer->arena, 1, sizeof *span + text->size);
    if (!span || !out_string(text))
        return NULL;
    *span = (struct span){memcpy(span + 1, text->bytes, text->size), text->size};
    return span;
}

static bool spell_calls(struct printer *printer, const struct line_batch *batch) {
    if (!vec_append(&printer->locations, batch->new_locations.items, batch->new_locations.count) ||
        !vec_reserve(&printer->call_texts, batch->calls.count))
        return false;
    struct spellings *spellings = NULL;
    const struct line *line = batch->lines.items;
    for (size_t i = 0; i < batch->calls.count; i++) {
        while (line->calls_end <= i)
            line++;
        unsigned fields = line->style->fields;
        if ((!spellings || spellings->fields != fields) &&
            !(spellings = find_spellings(printer, fields)))
            return false;
        const struct span **text = &spellings->texts.items[batch->calls.items[i]];
        if (!*text && !(*text = spell_location(printer, batch->calls.items[i], fields)))
            return false;
        printer->call_texts.items[i] = *text;
    }
    return true;
}

static void write_span(struct out *out, const struct span *span) {
    out_bytes(out, span->start, span->length);
}

static void write_part(struct out *out, const struct line_batch *batch, uint32_t start,
                       uint32_t end) {
    if (start < end)
        out_bytes(out, batch->bytes.bytes + start, end - start);
}

/* Writes what follows the time. `previous` is the line before, which says where its parts start. */
static void write_body(struct out *out, const struct printer *printer, const struct line *previous,
                       const struct line *line) {
    const struct line_batch *batch = printer->batch;
    const struct style *style = line->style;
    if (style->fields & SHOW_PERIOD) {
        out_decimal_padded(out, line->period, 10, ' ');
        out_char(out, ' ');
    }
    if (style->fields & SHOW_EVENT)
        write_span(out, &style->name);
    if (style->late_format && previous->after_end < line->raw_end)
        tracepoint_print(style->late_format,
                         (const uint8_t *)batch->bytes.bytes + previous->after_end,
                         line->raw_end - previous->after_end, NULL, out);
    write_part(out, batch, line->raw_end, line->before_end);
    if (style->fields & SHOW_STACK) {
        out_char(out, '\n');
    } else if (style->fields & SHOW_IP) {
        out_char(out, ' ');
        out_hex_padded(out, line->ip, 16, ' ');
    }
    for (uint32_t i = previous->calls_end; i < line->calls_end; i++)
        write_span(out, printer->call_texts.items[i]);
    write_part(out, batch, line->before_end, line->after_end);
    out_char(out, '\n');
}

static bool starts_alike(const struct line *a, const struct line *b) {
    return a->style && a->style->fields == b->style->fields && a->start.comm == b->start.comm &&
           a->start.tid == b->start.tid && a->start.pid == b->start.pid &&
           a->start.cpu == b->start.cpu && a->start.misc == b->start.misc &&
           a->start.time / NS_PER_SECOND == b->start.time / NS_PER_SECOND;
}

static void write_lines(const struct printer *printer, size_t first, size_t end, struct out *out) {
    static const struct line nothing;
    const struct line_batch *batch = printer->batch;
    AUTO_OUT struct out who = out_to_memory();
    for (size_t i = first; i < end; i++) {
        const struct line *line = &batch->lines.items[i], *previous = i ? line - 1 : &nothing;
        if (!line->style) {
            write_part(out, batch, line->raw_end, line->before_end);
            continue;
        }
        if (i == first || !starts_alike(previous, line)) {
            who.size = 0;
            write_who(&who, &line->start, line->style->fields);
            write_seconds(&who, line->start.time, line->style->fields);
        }
        out_bytes(out, who.bytes, who.size);
        write_fraction(out, line->start.time, line->style->fields);
        write_body(out, printer, previous, line);
    }
    out->status = out->status ? out->status : who.status;
}

static void write_piece(void *context, size_t piece) {
    struct printer *printer = context;
    size_t count = printer->batch->lines.count;
    struct out out = printer->pieces[piece]; /* a copy, for neighbours share a cache line */
    write_lines(printer, count * piece / printer->piece_count,
                count * (piece + 1) / printer->piece_count, &out);
    printer->pieces[piece] = out;
}

static int print_batch(struct printer *printer, const struct line_batch *batch) {
    if (!spell_calls(printer, batch))
        return -ENOMEM;
    printer->batch = batch;
    parallel_for((unsigned)printer->piece_count, printer->piece_count, write_piece, printer);
    struct out *output = printer->pieces;
    for (struct out *piece = output + 1; piece < output + printer->piece_count; piece++) {
        if (piece->status < 0)
            return piece->status;
        out_bytes(output, piece->bytes, piece->size);
        piece->size = 0;
    }
    out_flush(output, NULL);
    return output->status;
}

static void work(void *context, size_t number) {
    struct printer *printer = context;
    if (printer->status == 0)
        printer->status = print_batch(printer, &printer->batches[number]);
}

struct printer *printer_new(perch_samples *samples, int fd) {
    struct printer *printer = aligned_alloc(CACHE_LINE, sizeof *printer);
    if (!printer)
        return NULL;
    unsigned jobs = threads_wanted(samples_input(samples)->jobs);
    *printer = (struct printer){.samples = samples,
                                .piece_count = MAX(MIN(jobs / 2, MOST_PIECES), 1),
                                .pieces = {out_to_fd(fd)}};
    relay_init(&printer->relay, work, printer, samples_naming_jobs(samples) > 1);
    return printer;
}

void printer_free(struct printer *printer) {
    if (!printer)
        return;
    relay_free(&printer->relay);
    for (size_t i = 0; i < RELAY_BATCHES; i++) {
        vec_free(&printer->batches[i].lines);
        out_free(&printer->batches[i].bytes);
        vec_free(&printer->batches[i].calls);
        vec_free(&printer->batches[i].new_locations);
    }
    vec_each (spellings, &printer->spellings)
        vec_free(&spellings->texts);
    vec_free(&printer->spellings);
    vec_free(&printer->locations);
    vec_free(&printer->call_texts);
    arena_free(&printer->arena);
    out_free(&printer->scratch);
    for (size_t i = 0; i < MOST_PIECES; i++)
        out_free(&printer->pieces[i]);
    free(printer);
}

struct line_batch *printer_batch(struct printer *printer) {
    struct line_batch *batch = &printer->batches[relay_batch(&printer->relay)];
    batch->lines.count = batch->calls.count = batch->new_locations.count = batch->bytes.size = 0;
    return batch;
}

bool printer_has_enough(const struct printer *printer, const struct line_batch *batch) {
    return batch->lines.count >= PIECE_LINES * printer->piece_count ||
           batch->calls.count >= PIECE_CALLS * printer->piece_count ||
           batch->bytes.size >= PIECE_BYTES * printer->piece_count;
}

static int check_output(const struct printer *printer, perch_error *error) {
    int status = printer->status;
    /* The other thread blocks signals, and a program counts on this one as if it had written. */
    if (status == -EPIPE && printer->relay.mode == RELAY_HAS_THREAD)
        raise(SIGPIPE);
    if (status == -ENOMEM)
        return fail_memory(error);
    return status < 0 ? fail_errno(error, status, "cannot write the output") : 0;
}

int printer_send(struct printer *printer, perch_error *error) {
    struct line_batch *batch = &printer->batches[relay_batch(&printer->relay)];
    for (size_t count = samples_request_names(printer->samples); printer->location_count < count;)
        if (!vec_push(
                &batch->new_locations,
                samples_unnamed_location(printer->samples, (uint32_t)printer->location_count++)))
            return fail_memory(error);
    relay_pass(&printer->relay);
    return check_output(printer, error);
}

int printer_flush(struct printer *printer, perch_error *error) {
    relay_wait(&printer->relay);
    return check_output(printer, error);
}
