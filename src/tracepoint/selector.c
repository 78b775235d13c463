#include "tracepoint/selector.h"

#include "base/error.h"
#include "tracepoint/format.h"
#include "tracepoint/value.h"
#include "tracepoint/walk.h"

enum { LIST_LENGTH_LIMIT = 600 };

/* An EventHeader event may bring any field along. */
static bool may_have(const perch_format *format, const char *name, bool as_number) {
    const struct field *field = format_find_field(format, (struct span){name, strlen(name)});
    return field ? !as_number || field_is_scalar(field) : format->info.is_eventheader;
}

static bool any_may_have(const struct tracing *tracing, const char *name, bool as_number) {
    vec_each (format, &tracing->formats)
        if (may_have(*format, name, as_number))
            return true;
    return false;
}

static const char *list_fields(const struct tracing *tracing, bool only_numbers, struct out *list) {
    vec_each (format, &tracing->formats)
        vec_each (field, &(*format)->fields) {
            if (field->public.is_common || (only_numbers && !field_is_scalar(field)) ||
                text_list_has(out_string(list), field->public.name))
                continue;
            out_text(list, list->size ? ", " : "");
            if (list->size > LIST_LENGTH_LIMIT) {
                out_text(list, "...");
                return out_string(list);
            }
            out_text(list, field->public.name);
        }
    out_text(list, list->size ? "" : "none");
    return out_string(list);
}

static int check(const char *name, const struct tracing *tracing, bool as_number,
                 perch_error *error) {
    if (any_may_have(tracing, name, as_number))
        return 0;
    if (!tracing->formats.count)
        return fail(error, PERCH_NOT_FOUND,
                    "there is no field \"%s\": only tracepoints have fields, and the recording has "
                    "none; record one, as with -e sched:sched_switch",
                    name);
    AUTO_OUT struct out list = out_to_memory();
    const char *fields = list_fields(tracing, as_number, &list);
    if (!fields)
        return fail_memory(error);
    if (any_may_have(tracing, name, false))
        return fail(error, PERCH_INVALID, "the field \"%s\" is not a number; these are: %s", name,
                    fields);
    return fail(error, PERCH_NOT_FOUND, "no recorded tracepoint has a field \"%s\"; they have: %s",
                name, fields);
}

int selector_check(const struct selector *selector, const struct tracing *tracing,
                   perch_error *error) {
    return check(selector->name, tracing, false, error);
}

int selector_check_number(const struct selector *selector, const struct tracing *tracing,
                          perch_error *error) {
    return check(selector->name, tracing, true, error);
}

bool selector_read(struct selector *selector, const perch_format *format, const uint8_t *raw,
                   size_t raw_size, perch_field_value *value) {
    if (format != selector->format) {
        selector->format = format;
        selector->field = perch_format_find_field(format, selector->name);
    }
    /* An event's own fields hide those of its header, which have such plain names as "id". */
    if (format && format->info.is_eventheader &&
        walk_find(format, raw, raw_size, (struct span){selector->name, strlen(selector->name)},
                  value))
        return true;
    return perch_field_read(selector->field, raw, raw_size, value);
}

bool selector_weight(struct selector *selector, const perch_format *format, const uint8_t *raw,
                     size_t raw_size, uint64_t *weight) {
    perch_field_value value;
    if (!selector_read(selector, format, raw, raw_size, &value) || !value_is_integer(&value))
        return false;
    *weight = value.is_signed && (int64_t)value.number < 0 ? 0 : value.number;
    return true;
}
