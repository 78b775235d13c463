#include "profile/keys.h"

#include "base/error.h"
#include "base/text.h"

static const struct {
    const char *names; /* ours first, then perf's others */
    const char *heading;
} spellings[] = {
    [KEY_COMM] = {"comm", "Command"},
    [KEY_PID] = {"pid,tgid", "Pid"},
    [KEY_TID] = {"tid", "Tid:Command"},
    [KEY_CPU] = {"cpu", "CPU"},
    [KEY_CGROUP] = {"cgroup", "Cgroup"},
    [KEY_EVENT] = {"event", "Event"},
    [KEY_HOST] = {"host", "Host"},
    [KEY_LABEL] = {"label:"},
    [KEY_WAIT] = {"wait", "Wait"},
    [KEY_WAKER] = {"waker", "Waker"},
    [KEY_LOCK] = {"lock", "Lock"},
    [KEY_BINARY] = {"dso,binary", "Shared Object"},
    [KEY_FUNCTION] = {"sym,symbol,function", "Symbol"},
    [KEY_LINE] = {"srcline", "Source:Line"},
    [KEY_FIELD] = {"field:"},
    [KEY_MEMORY_LEVEL] = {"mem", "Memory access"},
    [KEY_SNOOP] = {"snoop", "Snoop"},
    [KEY_TLB] = {"tlb", "TLB access"},
    [KEY_LATENCY] = {"latency,weight,local_weight", "Latency"},
    [KEY_FROM_BINARY] = {"dso_from", "Source Shared Object"},
    [KEY_FROM_FUNCTION] = {"sym_from,symbol_from", "Source Symbol"},
    [KEY_TO_BINARY] = {"dso_to", "Target Shared Object"},
    [KEY_TO_FUNCTION] = {"sym_to,symbol_to", "Target Symbol"},
    [KEY_MISPREDICTED] = {"mispredict", "Mispredicted"},
};

static int fail_unknown(const char *name, perch_error *error) {
    AUTO_OUT struct out names = out_to_memory();
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        out_format(&names, "%s%.*s%s", i ? ", " : "", (int)strcspn(spellings[i].names, ","),
                   spellings[i].names, spellings[i].heading ? "" : "NAME");
    const char *list = out_string(&names);
    return list
               ? fail(error, PERCH_INVALID, "there is no sort key '%s'; choose from %s", name, list)
               : fail_memory(error);
}

static int parse_key(struct span text, struct key *key, perch_error *error) {
    if (text.length > MAX_KEY_LENGTH)
        return fail(error, PERCH_TOO_LARGE, "a sort key may have %d characters", MAX_KEY_LENGTH);
    *key = (struct key){0};
    memcpy(key->name, text.start, text.length);
    for (; key->kind < COUNT_OF(spellings); key->kind++) {
        const char *names = spellings[key->kind].names;
        key->heading = spellings[key->kind].heading;
        if (key->heading ? text_list_has(names, key->name)
                         : text_starts_with(key->name, names) && *key_argument(key))
            return 0;
    }
    return fail_unknown(key->name, error);
}

int keys_parse(const char *list, struct keys *keys, perch_error *error) {
    *keys = (struct keys){0};
    for (struct span item; text_next_item(&list, ',', &item);) {
        /* To perf, the cost is a key too. Here it always orders the rows. */
        if (span_equals(item, "overhead"))
            continue;
        if (keys->count == MAX_KEYS)
            return fail(error, PERCH_TOO_LARGE, "there may be %d sort keys at most", MAX_KEYS);
        int status = parse_key(item, &keys->items[keys->count++], error);
        if (status < 0)
            return status;
    }
    return keys->count ? 0 : fail_unknown("", error);
}

bool keys_have(const struct keys *keys, enum key_kind first, enum key_kind last) {
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i].kind >= first && keys->items[i].kind <= last)
            return true;
    return false;
}

int keys_load_profile(const struct keys *keys, const perch_input *input, struct profile *profile,
                      perch_error *error) {
    unsigned detail =
        PROFILE_ALL_EVENTS | (keys_have(keys, KEY_EVENT, KEY_EVENT) ? PROFILE_CORE_PARTS : 0) |
        (keys_have(keys, KEY_PID, KEY_TID) ? PROFILE_THREADS : 0) |
        (keys_have(keys, KEY_CPU, KEY_CPU) ? PROFILE_CPUS : 0) |
        (keys_have(keys, KEY_WAIT, KEY_LOCK) ? PROFILE_WAITS | PROFILE_THREADS | PROFILE_TIMELINE
                                             : 0) |
        (keys_have(keys, KEY_WAKER, KEY_LOCK) ? PROFILE_WAKER_STACKS : 0) |
        (keys_have(keys, KEY_LINE, KEY_LINE) ? PROFILE_LINES : 0);
    struct tagger tagger = {keys, keys_tag};
    bool has_tags = keys->by_latency || keys_have(keys, KEY_FIELD, KEY_MISPREDICTED);
    struct profile_options options = {detail, has_tags ? &tagger : NULL};
    return profile_load_with(input, &options, profile, error);
}

static void write_name(struct out *cells, const char *name) {
    out_text(cells, name ? name : "[unknown]");
}

static void write_number(struct out *cells, int32_t number) {
    if (number < 0)
        write_name(cells, NULL);
    else
        out_signed(cells, number);
}

static const char *find_label(const struct profile_origin *origin, const char *key) {
    vec_each (label, &origin->labels)
        if (text_equal(label->key, key))
            return label->value;
    return "[none]";
}

static void write_context_cell(const struct key *key, const struct profile *profile,
                               const struct context_key *context, struct out *cells) {
    const struct profile_origin *origin = &profile->origins.items[context->origin];
    switch (key->kind) {
    case KEY_PID:
        write_number(cells, context->pid);
        break;
    case KEY_TID:
        write_number(cells, context->tid);
        out_char(cells, ':');
        write_name(cells, context->comm);
        break;
    case KEY_CPU:
        write_number(cells, context->cpu);
        break;
    case KEY_CGROUP:
        write_name(cells, context->cgroup);
        break;
    case KEY_EVENT:
        write_name(cells, profile->events.items[context->event].name);
        break;
    case KEY_HOST:
        write_name(cells, origin->hostname);
        break;
    case KEY_LABEL:
        write_name(cells, find_label(origin, key_argument(key)));
        break;
    case KEY_WAIT:
        write_name(cells, wait_reason_name(context->wait));
        break;
    case KEY_WAKER:
        write_name(cells, context->waker ? context->waker : "[not seen]");
        break;
    case KEY_LOCK:
        write_name(cells, context->lock ? context->lock : "[none]");
        break;
    default:
        write_name(cells, context->comm);
    }
}

void keys_write_context(const struct keys *keys, const struct profile *profile,
                        const struct context_key *context, struct out *cells) {
    const char *tag = context->tag ? context->tag : "";
    for (const struct key *key = keys->items; key < keys->items + keys->count; key++) {
        if (is_frame_key(key))
            continue;
        if (key->kind < KEY_FIELD) {
            write_context_cell(key, profile, context, cells);
        } else {
            size_t length = strcspn(tag, "\n");
            out_bytes(cells, tag, length);
            tag += length + !!tag[length];
        }
        out_char(cells, '\0');
    }
}

void keys_write_frame(const struct keys *keys, const struct frame_key *frame, struct out *cells) {
    for (const struct key *key = keys->items; key < keys->items + keys->count; key++) {
        if (!is_frame_key(key))
            continue;
        if (key->kind == KEY_BINARY)
            write_name(cells, frame->binary_name);
        else if (key->kind == KEY_LINE && frame->file)
            out_format(cells, "%s:%u", path_name(frame->file), frame->line);
        else
            write_name(cells, frame->label);
        out_char(cells, '\0');
    }
}
