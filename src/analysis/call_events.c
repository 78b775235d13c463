#include "analysis/call_events.h"

#include <perch/header.h>

#include "records/event.h"

#define PERF_RETURN "__return"

/* The name of an event, taken apart. */
struct side {
    enum call_role role;
    struct span name, binary;
    struct span copy; /* perf numbers the copies of a function: f_1 goes with f__return_1 */
};

static struct span span_of(const char *start, const char *end) {
    return (struct span){start, (size_t)(end - start)};
}

/* Without the terms and modifiers. */
static struct span bare_name(const char *text) {
    const char *equals = strchr(text, '='), *end = text + length_without_modifiers(text);
    if (equals || text_ends_with(text, "/") || strstr(text, "//"))
        end = strchrnul(text, '/');
    else if (end > text && end[-1] == ':') /* as in ns::up */
        end = strchr(end, '\0');
    return span_of(text, end);
}

static const char *after(const char *text, const char *prefix) {
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static struct side side_of_uprobe(enum call_role role, const char *text) {
    const char *colon = strchr(text, ':');
    return colon ? (struct side){role, bare_name(colon + 1), span_of(text, colon)}
                 : (struct side){ROLE_NONE};
}

static struct side side_of_perfs_probe(const perch_format *format) {
    const perch_format_info *info = perch_format_get_info(format);
    const char *binary = after(info->system, "probe_"), *mark = strstr(info->name, PERF_RETURN);
    if (!binary)
        binary = text_equal(info->system, "probe") ? "kernel" : info->system;
    struct side side = {perch_format_find_field(format, "__probe_func") ? ROLE_RETURN : ROLE_ENTRY,
                        {info->name, strlen(info->name)},
                        {binary, strlen(binary)},
                        {""}};
    if (mark && side.role == ROLE_RETURN) {
        side.name = span_of(info->name, mark);
        side.copy = span_of(mark + strlen(PERF_RETURN), strchr(mark, '\0'));
    }
    return side;
}

static struct side side_of_tracepoint(const perch_format *format) {
    const perch_format_info *info = perch_format_get_info(format);
    if (perch_format_find_field(format, "__probe_ip") ||
        perch_format_find_field(format, "__probe_func"))
        return side_of_perfs_probe(format);
    const char *entry = after(info->name, "sys_enter"), *exit = after(info->name, "sys_exit");
    if (!text_list_has("raw_syscalls,syscalls", info->system) || (!entry && !exit))
        return (struct side){ROLE_NONE};
    const char *name = entry ? entry : exit;
    name += *name == '_';
    return (struct side){entry ? ROLE_SYSCALL_ENTRY : ROLE_SYSCALL_EXIT, {name, strlen(name)}};
}

static struct side side_of(const perch_event *event) {
    const struct span kernel = {"kernel", strlen("kernel")};
    const char *rest;
    if ((rest = after(event->name, "uprobe:")))
        return side_of_uprobe(ROLE_ENTRY, rest);
    if ((rest = after(event->name, "uretprobe:")))
        return side_of_uprobe(ROLE_RETURN, rest);
    if ((rest = after(event->name, "kprobe:")))
        return (struct side){ROLE_ENTRY, bare_name(rest), kernel};
    if ((rest = after(event->name, "kretprobe:")))
        return (struct side){ROLE_RETURN, bare_name(rest), kernel};
    return event->format ? side_of_tracepoint(event->format) : (struct side){ROLE_NONE};
}

bool is_probe_event(const perch_event *event) {
    return side_of(event).role >= ROLE_ENTRY;
}

static bool same_text(struct span a, struct span b) {
    return a.length == b.length && (!a.length || memcmp(a.start, b.start, a.length) == 0);
}

static bool is_entry(enum call_role role) {
    return role == ROLE_ENTRY || role == ROLE_SYSCALL_ENTRY;
}

static bool belong_together(const struct side *entry, const struct side *exit) {
    size_t length = exit->name.length;
    return is_entry(entry->role) && exit->role == entry->role + 1 &&
           same_text(entry->binary, exit->binary) && entry->name.length >= length &&
           same_text((struct span){entry->name.start, length}, exit->name) &&
           same_text((struct span){entry->name.start + length, entry->name.length - length},
                     exit->copy);
}

static bool records_every_hit(const perch_event *event) {
    const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    return event->attr.period == 1 && !(event->attr.flags & ATTR_FREQ) &&
           (event->attr.sample_type & needed) == needed;
}

/* The first event that is the other side of a call. */
static const perch_event *find_partner(const perch_header *header, const struct side *side) {
    const perch_event *event;
    for (size_t i = 0; (event = perch_header_event(header, i)); i++) {
        const struct side other = side_of(event);
        if (records_every_hit(event) &&
            (belong_together(side, &other) || belong_together(&other, side)))
            return event;
    }
    return NULL;
}

static bool has_raw_syscalls(const perch_header *header) {
    return find_partner(header, &(struct side){ROLE_SYSCALL_ENTRY, {""}}) &&
           find_partner(header, &(struct side){ROLE_SYSCALL_EXIT, {""}});
}

static bool gives_sp(const perch_event *event) {
    return perch_format_find_field(event->format, "sp") ||
           event->attr.sample_type & PERF_SAMPLE_REGS_USER;
}

static const perch_field *either_field(const perch_event *event, const char *name,
                                       const char *other_name) {
    const perch_field *field = perch_format_find_field(event->format, name);
    return field ? field : perch_format_find_field(event->format, other_name);
}

struct call_event call_event_of(const perch_header *header, const perch_event *event) {
    const struct side side = side_of(event);
    const perch_event *partner = side.role ? find_partner(header, &side) : NULL;
    const struct side other = partner ? side_of(partner) : side;
    /* An event that sees the same hits as another would count each call twice. */
    bool is_syscall = side.role < ROLE_ENTRY;
    if (!partner || find_partner(header, &other) != event ||
        (is_syscall && side.name.length && has_raw_syscalls(header)))
        return (struct call_event){ROLE_NONE};

    struct call_event result = {side.role, is_entry(side.role) ? side.name : other.name,
                                side.binary};
    if (is_syscall) {
        result.number = either_field(event, side.name.length ? "__syscall_nr" : "id", "nr");
        result.result = perch_format_find_field(event->format, "ret");
        return result;
    }
    const char *arch = perch_header_text(header, PERCH_FEATURE_ARCH);
    result.result = perch_format_find_field(event->format, "retval");
    result.sp = perch_format_find_field(event->format, "sp");
    result.has_sp = !span_equals(side.binary, "kernel") && gives_sp(event) && gives_sp(partner);
    result.has_popped = side.role == ROLE_RETURN && arch && strstr(arch, "86") &&
                        !perch_format_find_field(event->format, "__probe_ip");
    return result;
}
