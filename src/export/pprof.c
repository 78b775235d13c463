/* pprof's profile.proto. A message's fields may come in any order, so each string is written
 * when it is first needed. */
#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "export/formats.h"
#include "profile/profile.h"

/* The numbers of each message's fields. */
enum {
    TOP_SAMPLE_TYPE = 1,
    TOP_SAMPLE,
    TOP_MAPPING,
    TOP_LOCATION,
    TOP_FUNCTION,
    TOP_STRING,
    TOP_TIME = 9,
    TOP_DURATION,
    TOP_COMMENT = 13,
    TOP_DEFAULT_SAMPLE_TYPE,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_PATH = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum { PLACE_ID = 1, PLACE_MAPPING, PLACE_ADDRESS, PLACE_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_TYPE_BITS = 3 };

/* A profile keeps offsets in files. Each file is given an address of its own, this far apart. */
#define MAPPING_SPACING (UINT64_C(1) << 36)

struct pprof_mapping {
    const char *key; /* the path */
    const char *build_id;
    uint64_t base; /* added to a frame's offset, gives its address */
    uint64_t start, limit;
    bool has_lines;
};

/* What pprof calls a location: one address, with the functions that are inlined there. */
struct pprof_place {
    struct place_key {
        uint32_t outer; /* the place that this frame is inlined into, or NO_ID */
        uint32_t frame;
    } key;
    bool is_used; /* by a sample; the rest only hold inlined frames */
};

struct placed_node {
    uint32_t place;
    uint32_t caller; /* a node, or NO_ID */
};

struct function {
    struct function_key {
        const char *name, *file;
    } key;
};

struct encoder {
    const struct profile *profile;
    struct out *out;
    struct out message, inner, text; /* a message of the top level, one inside it, and a string */
    struct pool strings;
    TABLE(struct pprof_mapping) mappings;
    TABLE(struct pprof_place) places;
    TABLE(struct function) functions;
    VEC(struct placed_node) calls; /* by node */
    bool out_of_memory;
};

static void encoder_free(struct encoder *encoder) {
    out_free(&encoder->message);
    out_free(&encoder->inner);
    out_free(&encoder->text);
    pool_free(&encoder->strings);
    table_free(&encoder->mappings);
    table_free(&encoder->places);
    table_free(&encoder->functions);
    vec_free(&encoder->calls);
}

static void put_number(struct out *out, unsigned field, uint64_t value) {
    out_uleb(out, field << WIRE_TYPE_BITS | WIRE_VARINT);
    out_uleb(out, value);
}

/* Moves what `content` holds into a field, and leaves it empty. */
static void put_content(struct out *out, unsigned field, struct out *content) {
    out_uleb(out, field << WIRE_TYPE_BITS | WIRE_BYTES);
    out_uleb(out, content->size);
    out_bytes(out, content->bytes, content->size);
    content->size = 0;
}

/* Puts the index of a string, which is given in two parts. Protocol buffers want valid UTF-8, and
 * pprof prints names to terminals, so it is escaped. */
static void put_joined(struct encoder *encoder, struct out *out, unsigned field, const char *first,
                       const char *second) {
    struct out *text = &encoder->text;
    text->size = 0;
    out_plain(text, first);
    out_plain(text, second);
    uint32_t known = encoder->strings.count;
    const char *pooled = out_string(text) ? pool_text(&encoder->strings, text->bytes) : NULL;
    if (!pooled) {
        encoder->out_of_memory = true;
        return;
    }
    if (pool_id(pooled) == known)
        put_content(encoder->out, TOP_STRING, text);
    put_number(out, field, pool_id(pooled));
}

static void put_string(struct encoder *encoder, struct out *out, unsigned field, const char *text) {
    if (text)
        put_joined(encoder, out, field, text, "");
}

/* The first string must be the empty one. */
static bool start_strings(struct encoder *encoder) {
    put_content(encoder->out, TOP_STRING, &encoder->text);
    return pool_text(&encoder->strings, "");
}

static void write_sample_type(struct encoder *encoder, const char *event, const char *suffix,
                              const char *unit) {
    put_joined(encoder, &encoder->message, TYPE_NAME, event, suffix);
    put_string(encoder, &encoder->message, TYPE_UNIT, unit);
    put_content(encoder->out, TOP_SAMPLE_TYPE, &encoder->message);
}

static void write_head(struct encoder *encoder) {
    const struct profile *profile = encoder->profile;
    vec_each (event, &profile->events) {
        bool is_time = text_equal(event->unit, "nanoseconds");
        write_sample_type(encoder, event->name, "_sample", "count");
        write_sample_type(encoder, event->name, "_event", is_time ? event->unit : "count");
    }
    put_joined(encoder, encoder->out, TOP_DEFAULT_SAMPLE_TYPE, profile->events.items[0].name,
               "_event");
    uint64_t start = UINT64_MAX, duration = 0;
    vec_each (origin, &profile->origins) {
        duration += origin->last_time - origin->first_time;
        if (origin->has_wall_clock)
            start = MIN(start, origin->first_time + (uint64_t)origin->wall_clock_offset);
    }
    if (start != UINT64_MAX)
        put_number(encoder->out, TOP_TIME, start);
    put_number(encoder->out, TOP_DURATION, duration);
    if (profile->origins.count == 1 && profile->origins.items[0].command_line)
        put_joined(encoder, encoder->out, TOP_COMMENT,
                   "perf-command:", profile->origins.items[0].command_line);
}

static bool add_to_mapping(struct encoder *encoder, const struct profile_frame *frame) {
    uint32_t id = table_intern(&encoder->mappings, &frame->key.binary);
    if (id == NO_ID)
        return false;
    struct pprof_mapping *mapping = &encoder->mappings.items[id];
    bool is_address = frame->key.flags & (FRAME_KERNEL | FRAME_JIT);
    if (!mapping->limit) {
        mapping->build_id = frame->build_id;
        mapping->base = is_address ? 0 : (id + 1) * MAPPING_SPACING;
        mapping->start = is_address ? frame->key.offset : mapping->base;
    }
    mapping->start = MIN(mapping->start, mapping->base + frame->key.offset);
    mapping->limit = MAX(mapping->limit, mapping->base + frame->key.offset + 1);
    mapping->has_lines |= frame->key.line != 0;
    return true;
}

static bool is_program(const struct frame_key *frame) {
    return frame->binary && !(frame->flags & (FRAME_KERNEL | FRAME_JIT)) &&
           frame->binary[0] != '[' && !strstr(path_name(frame->binary), ".so");
}

/* pprof takes the first mapping for the main program. */
static bool gather_mappings(struct encoder *encoder) {
    vec_each (frame, &encoder->profile->frames)
        if (is_program(&frame->key) && !add_to_mapping(encoder, frame))
            return false;
    vec_each (frame, &encoder->profile->frames)
        if (frame->key.binary && !add_to_mapping(encoder, frame))
            return false;
    return true;
}

static void write_mapping(struct encoder *encoder, uint32_t id) {
    const struct pprof_mapping *mapping = &encoder->mappings.items[id];
    struct out *message = &encoder->message;
    put_number(message, MAPPING_ID, id + 1);
    put_number(message, MAPPING_START, mapping->start);
    put_number(message, MAPPING_LIMIT, mapping->limit);
    put_string(encoder, message, MAPPING_PATH, mapping->key);
    put_string(encoder, message, MAPPING_BUILD_ID, mapping->build_id);
    put_number(message, MAPPING_HAS_FUNCTIONS, true);
    put_number(message, MAPPING_HAS_FILES, mapping->has_lines);
    put_number(message, MAPPING_HAS_LINES, mapping->has_lines);
    put_number(message, MAPPING_HAS_INLINES, mapping->has_lines);
    put_content(encoder->out, TOP_MAPPING, message);
}

/* Joins each inlined frame to the frame that holds it. */
static bool gather_calls(struct encoder *encoder) {
    vec_each (node, &encoder->profile->nodes) {
        struct place_key key = {NO_ID, node->key.frame};
        struct placed_node call = {.caller = node->key.parent};
        if (encoder->profile->frames.items[key.frame].key.flags & FRAME_INLINE &&
            call.caller != NO_ID) {
            key.outer = encoder->calls.items[node->key.parent].place;
            call.caller = encoder->calls.items[node->key.parent].caller;
        }
        call.place = table_intern(&encoder->places, &key);
        if (call.place == NO_ID || !vec_push(&encoder->calls, call))
            return false;
    }
    return true;
}

static void put_line(struct encoder *encoder, const struct frame_key *frame) {
    struct function_key key = {frame->label, frame->file};
    uint32_t id = table_intern(&encoder->functions, &key);
    encoder->out_of_memory |= id == NO_ID;
    put_number(&encoder->inner, LINE_FUNCTION, id + 1);
    put_number(&encoder->inner, LINE_NUMBER, frame->line);
    put_content(&encoder->message, PLACE_LINE, &encoder->inner);
}

static void write_place(struct encoder *encoder, uint32_t id) {
    const struct profile_frame *frames = encoder->profile->frames.items;
    const struct pprof_place *places = encoder->places.items;
    const struct frame_key *frame = &frames[places[id].key.frame].key;
    uint32_t mapping = table_find(&encoder->mappings, &frame->binary);
    put_number(&encoder->message, PLACE_ID, id + 1);
    if (mapping != NO_ID) {
        put_number(&encoder->message, PLACE_MAPPING, mapping + 1);
        put_number(&encoder->message, PLACE_ADDRESS,
                   encoder->mappings.items[mapping].base + frame->offset);
    }
    for (; id != NO_ID; id = places[id].key.outer)
        put_line(encoder, &frames[places[id].key.frame].key);
    put_content(encoder->out, TOP_LOCATION, &encoder->message);
}

/* Without a mangled name, pprof leaves the name as it is. */
static void write_function(struct encoder *encoder, uint32_t id) {
    const struct function_key *function = &encoder->functions.items[id].key;
    put_number(&encoder->message, FUNCTION_ID, id + 1);
    put_string(encoder, &encoder->message, FUNCTION_NAME, function->name);
    put_string(encoder, &encoder->message, FUNCTION_FILE, function->file);
    put_content(encoder->out, TOP_FUNCTION, &encoder->message);
}

static void put_text_label(struct encoder *encoder, const char *key, const char *text) {
    if (!text)
        return;
    put_string(encoder, &encoder->inner, LABEL_KEY, key);
    put_string(encoder, &encoder->inner, LABEL_TEXT, text);
    put_content(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

static void put_id_label(struct encoder *encoder, const char *key, int32_t id) {
    if (id < 0)
        return;
    put_string(encoder, &encoder->inner, LABEL_KEY, key);
    put_number(&encoder->inner, LABEL_NUMBER, (uint64_t)id);
    put_content(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

static void write_sample(struct encoder *encoder, const struct profile_row *row) {
    const struct profile *profile = encoder->profile;
    const struct context_key *context = profile_context_of(profile, row);
    for (uint32_t node = row->key.node; node != NO_ID; node = encoder->calls.items[node].caller) {
        uint32_t place = encoder->calls.items[node].place;
        encoder->places.items[place].is_used = true;
        out_uleb(&encoder->inner, place + 1);
    }
    put_content(&encoder->message, SAMPLE_LOCATIONS, &encoder->inner);
    for (size_t event = 0; event < profile->events.count; event++) {
        out_uleb(&encoder->inner, event == context->event ? row->samples : 0);
        out_uleb(&encoder->inner, event == context->event ? row->weight : 0);
    }
    put_content(&encoder->message, SAMPLE_VALUES, &encoder->inner);
    put_text_label(encoder, "comm", context->comm);
    put_text_label(encoder, "cgroup", context->cgroup);
    put_id_label(encoder, "pid", context->pid);
    put_id_label(encoder, "tid", context->tid);
    vec_each (label, &profile->origins.items[context->origin].labels)
        put_text_label(encoder, label->key, label->value);
    put_content(encoder->out, TOP_SAMPLE, &encoder->message);
}

static bool encode(struct encoder *encoder) {
    if (!start_strings(encoder) || !gather_mappings(encoder) || !gather_calls(encoder))
        return false;
    write_head(encoder);
    vec_each (row, &encoder->profile->rows)
        write_sample(encoder, row);
    for (uint32_t id = 0; id < encoder->mappings.count; id++)
        write_mapping(encoder, id);
    for (uint32_t id = 0; id < encoder->places.count; id++)
        if (encoder->places.items[id].is_used)
            write_place(encoder, id);
    for (uint32_t id = 0; id < encoder->functions.count; id++)
        write_function(encoder, id);
    return !encoder->out_of_memory && !encoder->message.status && !encoder->inner.status;
}

int export_pprof(const perch_input *input, const perch_export_options *options, struct out *out,
                 perch_error *error) {
    (void)options;
    AUTO_PROFILE struct profile profile = {0};
    unsigned detail = PROFILE_LINES | PROFILE_ADDRESSES | PROFILE_THREADS | PROFILE_ALL_EVENTS;
    int status = profile_load(input, detail, &profile, error);
    if (status < 0)
        return status;
    CLEANUP(encoder_free)
    struct encoder encoder = {&profile, out, out_to_memory(), out_to_memory(), out_to_memory()};
    return encode(&encoder) ? 0 : fail_memory(error);
}
