#include "views/script/fields.h"

#include "base/error.h"
#include "base/text.h"
#include "records/event.h"

/* In the order of enum script_field. */
static const char *const field_names[] = {
    "comm",   "pid",   "tid",     "cpu",     "misc",       "time",      "period",
    "event",  "trace", "addr",    "weight",  "cgroup",     "ip",        "sym",
    "symoff", "dso",   "srcline", "brstack", "brstacksym", "phys_addr",
};

static const char *const kind_names[KIND_COUNT] = {"hw", "sw", "trace", "raw", "break"};

static int index_of(struct span name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (span_equals(name, names[i]))
            return (int)i;
    return -1;
}

static int fail_unknown(struct span item, perch_error *error) {
    char names[256], *end = names;
    for (size_t i = 0; i < COUNT_OF(field_names); i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), field_names[i]);
    return fail(error, PERCH_INVALID, "there is no field '%.*s'; choose from %s", (int)item.length,
                item.start, names);
}

/* `kind` is -1 for every kind. */
static int add_item(struct field_choice *choice, int kind, struct span item, perch_error *error) {
    char sign = item.length && strchr("+-", item.start[0]) ? item.start[0] : '\0';
    struct span name = {item.start + !!sign, item.length - !!sign};
    int field = index_of(name, field_names, COUNT_OF(field_names));
    if (field < 0 && item.length)
        return fail_unknown(item, error);
    for (int i = 0; i < KIND_COUNT; i++) {
        if (kind >= 0 && kind != i)
            continue;
        choice->kinds[i].replaces_default |= !sign;
        if (field >= 0)
            *(sign == '-' ? &choice->kinds[i].removed : &choice->kinds[i].added) |= 1U << field;
    }
    return 0;
}

int field_choice_parse(const char *list, struct field_choice *choice, perch_error *error) {
    int kind = -1, status = 0;
    for (struct span item; status == 0 && text_next_item(&list, ',', &item);) {
        const char *colon = memchr(item.start, ':', item.length);
        if (colon) {
            struct span name = {item.start, (size_t)(colon - item.start)};
            if ((kind = index_of(name, kind_names, KIND_COUNT)) < 0)
                return fail(error, PERCH_INVALID,
                            "'%.*s' is no kind of event; use hw, sw, trace, raw or break",
                            (int)name.length, name.start);
            item = (struct span){colon + 1, item.length - name.length - 1};
        }
        status = add_item(choice, kind, item, error);
    }
    return status;
}

bool field_choice_adds(const struct field_choice *choice, enum script_field field) {
    for (int i = 0; i < KIND_COUNT; i++)
        if (choice->kinds[i].added & field)
            return true;
    return false;
}

static enum event_kind kind_of(const struct attr *attr) {
    switch (attr->type) {
    case PERF_TYPE_HARDWARE:
    case PERF_TYPE_HW_CACHE:
        return KIND_HARDWARE;
    case PERF_TYPE_SOFTWARE:
        return KIND_SOFTWARE;
    case PERF_TYPE_TRACEPOINT:
        return KIND_TRACEPOINT;
    case PERF_TYPE_BREAKPOINT:
        return KIND_BREAKPOINT;
    default:
        return KIND_RAW;
    }
}

static unsigned default_fields(enum event_kind kind, bool has_stack) {
    unsigned head = SHOW_COMM | SHOW_TID | SHOW_CPU | SHOW_TIME | SHOW_EVENT;
    unsigned code = SHOW_IP | SHOW_SYMBOL | SHOW_SYMBOL_OFFSET | SHOW_BINARY;
    if (kind == KIND_TRACEPOINT)
        return head | SHOW_TRACE | (has_stack ? code : 0);
    unsigned memory = SHOW_ADDRESS | SHOW_WEIGHT | SHOW_PHYSICAL_ADDRESS;
    return head | SHOW_PERIOD | code | (kind == KIND_RAW ? memory : 0);
}

unsigned fields_of_event(const struct field_choice *choice, const perch_event *event,
                         bool with_stacks) {
    static const struct {
        unsigned fields;
        uint64_t needs; /* any of these */
    } sources[] = {
        {SHOW_PID | SHOW_TID, PERF_SAMPLE_TID},
        {SHOW_CPU, PERF_SAMPLE_CPU},
        {SHOW_TIME, PERF_SAMPLE_TIME},
        {SHOW_TRACE, PERF_SAMPLE_RAW},
        {SHOW_ADDRESS, PERF_SAMPLE_ADDR},
        {SHOW_WEIGHT, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT},
        {SHOW_CGROUP, PERF_SAMPLE_CGROUP},
        {SHOW_BRANCHES | SHOW_BRANCH_SYMBOLS, PERF_SAMPLE_BRANCH_STACK},
        {SHOW_PHYSICAL_ADDRESS, PERF_SAMPLE_PHYS_ADDR},
    };
    uint64_t sampled = event->attr.sample_type;
    enum event_kind kind = kind_of(&event->attr);
    bool has_stack = with_stacks && sampled & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    unsigned fields = choice->kinds[kind].replaces_default ? 0 : default_fields(kind, has_stack);
    fields = (fields | choice->kinds[kind].added) & ~choice->kinds[kind].removed;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (!(sampled & sources[i].needs))
            fields &= ~sources[i].fields;
    if (!event->format)
        fields &= ~SHOW_TRACE;
    return fields | (has_stack && fields & SHOW_IP ? SHOW_STACK : 0);
}
