#include "export/render.h"

#include "base/error.h"
#include "tracepoint/value.h"
#include "tracepoint/walk.h"

/* In the order in which they are written. */
enum meta_key {
    META_TIME,
    META_CPU,
    META_PID,
    META_TID,
    META_ID,
    META_VERSION,
    META_LEVEL,
    META_KEYWORD,
    META_OPCODE,
    META_TAG,
    META_ACTIVITY,
    META_RELATED_ACTIVITY,
    META_PROVIDER, /* from here on, only on request */
    META_EVENT,
    META_OPTIONS,
    META_FLAGS,
    META_COUNT,
};

static const char *const meta_names[META_COUNT] = {
    "time",     "cpu",     "pid",     "tid",  "id",       "version",
    "level",    "keyword", "opcode",  "tag",  "activity", "relatedActivity",
    "provider", "event",   "options", "flags"};

static int fail_meta_key(struct span name, perch_error *error) {
    AUTO_OUT struct out names = out_to_memory();
    for (size_t key = 0; key < META_COUNT; key++)
        out_format(&names, "%s%s", key ? ", " : "", meta_names[key]);
    const char *list = out_string(&names);
    return list ? fail(error, PERCH_INVALID, "there is no meta key '%.*s'; choose from %s",
                       (int)name.length, name.start, list)
                : fail_memory(error);
}

int renderer_choose_meta(struct renderer *renderer, const char *list, perch_error *error) {
    renderer->meta_keys = list ? 0 : (1U << META_PROVIDER) - 1;
    for (struct span name; text_next_item(&list, ',', &name);) {
        size_t key = 0;
        while (key < META_COUNT && !span_equals(name, meta_names[key]))
            key++;
        if (key == META_COUNT)
            return fail_meta_key(name, error);
        renderer->meta_keys |= 1U << key;
    }
    return 0;
}

/* One record while it is being rendered. */
struct subject {
    const struct renderer *renderer;
    const perch_record *record;
    const perch_record_sample *sample; /* NULL unless it is one, and has raw data */
    const perch_eventheader *eventheader;
    struct span provider, event; /* the two sides of the name's colon; the first may be empty */
    struct members members;
};

static struct span span_of(const char *text) {
    return (struct span){text, strlen(text)};
}

static void find_name(struct subject *subject) {
    const perch_event *event = subject->record->event;
    const perch_format_info *format = event ? perch_format_get_info(event->format) : NULL;
    if (subject->eventheader) {
        subject->provider =
            (struct span){subject->eventheader->provider, subject->eventheader->provider_size};
        subject->event = span_of(subject->eventheader->name);
    } else if (format) {
        subject->provider = span_of(format->system);
        subject->event = span_of(format->name);
    } else {
        const char *name = event ? event->name : perch_record_type_name(subject->record->type);
        bool is_tracepoint = event && event->attr.type == PERF_TYPE_TRACEPOINT;
        const char *colon = is_tracepoint ? strchr(name, ':') : NULL;
        subject->provider = (struct span){name, colon ? (size_t)(colon - name) : 0};
        subject->event = span_of(colon ? colon + 1 : name ? name : "");
    }
}

static void write_event_name(struct subject *subject) {
    if (subject->eventheader)
        members_event_name(&subject->members, subject->event.start);
    else
        members_escape(&subject->members, subject->event);
}

static void write_name(struct subject *subject) {
    struct members *members = &subject->members;
    members_quote(members);
    if (subject->provider.length) {
        members_escape(members, subject->provider);
        out_char(members->out, ':');
    }
    write_event_name(subject);
    members_quote(members);
}

static void write_fields(struct subject *subject) {
    const perch_record_sample *sample = subject->sample;
    struct members *members = &subject->members;
    const perch_event *event = subject->record->event;
    if (sample && event && event->format) {
        members_add_fields(members, event->format, sample->raw, sample->raw_size);
    } else if (sample) {
        members_key(members, "raw");
        value_write(&(perch_field_value){sample->raw, sample->raw_size}, members->style,
                    members->out);
    }
}

/* Starts a member of meta, unless it has no value or is not wanted. */
static bool begin_meta(struct subject *subject, enum meta_key key, bool has_value) {
    bool is_shown = has_value && subject->renderer->meta_keys & 1U << key;
    if (is_shown)
        members_key(&subject->members, meta_names[key]);
    return is_shown;
}

static void write_time(struct subject *subject) {
    const perch_header *header = subject->renderer->header;
    struct members *members = &subject->members;
    bool is_date = header && header->has_wall_clock;
    uint64_t time = subject->record->time + (is_date ? (uint64_t)header->wall_clock_offset : 0);
    if (is_date)
        members_quote(members);
    if (!is_date || !write_date(members->out, (int64_t)(time / NS_PER_SECOND)))
        out_decimal(members->out, time / NS_PER_SECOND);
    out_char(members->out, '.');
    out_decimal_padded(members->out, time % NS_PER_SECOND, 9, '0');
    if (is_date) {
        out_char(members->out, 'Z');
        members_quote(members);
    }
}

/* perf-decode shows the pid of a task that has exited, which is -1, without a sign. */
static void write_record_meta(struct subject *subject) {
    const perch_record *record = subject->record;
    struct out *out = subject->members.out;
    bool has_thread = record->known & PERF_SAMPLE_TID;
    bool hides_tid = record->tid == record->pid &&
                     subject->renderer->style & PERCH_STYLE_OMIT_SAME_TID &&
                     subject->renderer->meta_keys & 1U << META_PID;
    if (begin_meta(subject, META_TIME, record->known & PERF_SAMPLE_TIME))
        write_time(subject);
    if (begin_meta(subject, META_CPU, record->known & PERF_SAMPLE_CPU))
        out_decimal(out, record->cpu);
    if (begin_meta(subject, META_PID, has_thread))
        out_decimal(out, (uint32_t)record->pid);
    if (begin_meta(subject, META_TID, has_thread && !hides_tid))
        out_decimal(out, (uint32_t)record->tid);
}

static void write_meta_number(struct subject *subject, enum meta_key key, perch_type type,
                              uint64_t number) {
    perch_field_value value = {.size = sizeof number, .number = number, .type = type};
    if (begin_meta(subject, key, number))
        value_write(&value, subject->members.style, subject->members.out);
}

static void write_meta_bytes(struct subject *subject, enum meta_key key, perch_type type,
                             const void *bytes, size_t size) {
    perch_field_value value = {bytes, size, .type = type, .unit = 1};
    if (begin_meta(subject, key, bytes && size))
        value_write(&value, subject->members.style, subject->members.out);
}

static void write_meta(struct subject *subject) {
    static const perch_eventheader nothing = {.options = ""};
    const perch_eventheader *header = subject->eventheader ? subject->eventheader : &nothing;
    write_record_meta(subject);
    write_meta_number(subject, META_ID, PERCH_TYPE_UNSIGNED, header->id);
    write_meta_number(subject, META_VERSION, PERCH_TYPE_UNSIGNED, header->version);
    write_meta_number(subject, META_LEVEL, PERCH_TYPE_UNSIGNED, header->level);
    write_meta_number(subject, META_KEYWORD, PERCH_TYPE_HEX, header->keyword);
    write_meta_number(subject, META_OPCODE, PERCH_TYPE_UNSIGNED, header->opcode);
    write_meta_number(subject, META_TAG, PERCH_TYPE_HEX, header->tag);
    write_meta_bytes(subject, META_ACTIVITY, PERCH_TYPE_UUID, header->activity, UUID_SIZE);
    write_meta_bytes(subject, META_RELATED_ACTIVITY, PERCH_TYPE_UUID, header->related_activity,
                     UUID_SIZE);
    write_meta_bytes(subject, META_PROVIDER, PERCH_TYPE_TEXT, subject->provider.start,
                     subject->provider.length);
    if (begin_meta(subject, META_EVENT, subject->event.length)) {
        members_quote(&subject->members);
        write_event_name(subject);
        members_quote(&subject->members);
    }
    write_meta_bytes(subject, META_OPTIONS, PERCH_TYPE_TEXT, header->options,
                     strlen(header->options));
    write_meta_number(subject, META_FLAGS, PERCH_TYPE_HEX, header->flags);
}

static void write_object(struct subject *subject, void (*write_members)(struct subject *)) {
    bool is_json = subject->members.style & PERCH_STYLE_JSON;
    if (is_json)
        members_open(&subject->members, '{');
    write_members(subject);
    if (is_json)
        members_close(&subject->members, '}');
}

static void write_all(struct subject *subject) {
    struct members *members = &subject->members;
    if (members->style & PERCH_STYLE_JSON)
        members_key(members, "n");
    write_name(subject);
    members->needs_separator = true;
    write_fields(subject);
    if (subject->renderer->meta_keys) {
        members_key(members, "meta");
        members_open(members, '{');
        write_meta(subject);
        members_close(members, '}');
    }
}

void render_record(const struct renderer *renderer, const perch_record *record,
                   perch_render_part part, struct out *out) {
    struct subject subject = {renderer, record,
                              .members = {out, renderer->style | STYLE_PERF_DECODE_TYPES}};
    if (record->type == PERF_RECORD_SAMPLE && record->sample &&
        record->sample->fields & PERF_SAMPLE_RAW)
        subject.sample = record->sample;
    perch_walk walk;
    if (subject.sample && record->event &&
        walk_begin(&walk, record->event->format, subject.sample->raw, subject.sample->raw_size,
                   NULL) == 0)
        subject.eventheader = perch_walk_eventheader(&walk);
    find_name(&subject);

    if (part == PERCH_RENDER_NAME)
        write_name(&subject);
    else if (part == PERCH_RENDER_FIELDS)
        write_object(&subject, write_fields);
    else
        write_object(&subject, part == PERCH_RENDER_META ? write_meta : write_all);
}

int perch_record_render(const perch_record *record, const perch_header *header,
                        const perch_render_options *options, char *text, size_t size,
                        perch_error *error) {
    perch_render_options own;
    int status = load_options(&own, options, error);
    if (status < 0)
        return status;
    if (own.part > PERCH_RENDER_META)
        return fail(error, PERCH_INVALID, "a record has no part number %u", own.part);
    struct renderer renderer = {header, own.style};
    status = renderer_choose_meta(&renderer, own.meta, error);
    if (status < 0)
        return status;
    AUTO_OUT struct out out = out_to_memory();
    render_record(&renderer, record, own.part, &out);
    return deliver_text(&out, text, size, error);
}
