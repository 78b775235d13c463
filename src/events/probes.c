#include "events/probes.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "events/fields.h"
#include "events/pmu.h"

#if defined(__x86_64__) || defined(__i386__)
enum { INSTRUCTION_LENGTH = sizeof(long) }; /* the only one that the kernel takes */
#else
enum { INSTRUCTION_LENGTH = HW_BREAKPOINT_LEN_4 };
#endif

/* Takes the number that ends at one of the `ends`, or at the end of the word. */
static int take_number(struct parser *parser, struct word *word, const char *ends, const char *what,
                       uint64_t *value) {
    size_t length = strcspn(word->text, ends);
    if (!span_to_number((struct span){word->text, length}, value))
        return parser_fail(parser, word->at, PERCH_SYNTAX, "expected %s", what);
    *word = word_from(*word, length);
    return 0;
}

static bool take_prefix(struct word *word, const char *prefix) {
    if (!text_starts_with(word->text, prefix))
        return false;
    *word = word_from(*word, strlen(prefix));
    return true;
}

static int read_access(struct parser *parser, struct word letters, uint32_t *access) {
    do {
        if (take_prefix(&letters, "r"))
            *access |= HW_BREAKPOINT_R;
        else if (take_prefix(&letters, "w"))
            *access |= HW_BREAKPOINT_W;
        else if (take_prefix(&letters, "x"))
            *access |= HW_BREAKPOINT_X;
        else
            return parser_fail(parser, letters.at, PERCH_SYNTAX, "expected r, w, rw or x");
    } while (*letters.text);
    return 0;
}

static int read_breakpoint(struct parser *parser, struct word rest, perch_event_definition *probe) {
    uint64_t length = 0;
    int status = take_number(parser, &rest, "/:", "an address, such as 0x1000", &probe->address);
    if (status == 0 && take_prefix(&rest, "/"))
        status = take_number(parser, &rest, ":", "a length in bytes", &length);
    if (status == 0 && take_prefix(&rest, ":"))
        status = read_access(parser, rest, &probe->access);
    probe->length = (uint32_t)MIN(length, UINT32_MAX);
    return status;
}

/* Reads FUNCTION[+OFFSET], or else a number. */
static int read_place(struct parser *parser, struct word rest, perch_event_definition *probe,
                      uint64_t *number) {
    /* A plus may also be part of a name, as in operator+ or main.c++:12. */
    const char *plus = strrchr(rest.text, '+');
    size_t length =
        plus && plus[1] && !strpbrk(plus, ":=") ? (size_t)(plus - rest.text) : strlen(rest.text);
    if (!length || (*rest.text >= '0' && *rest.text <= '9' && !strchr(rest.text, ':')))
        return take_number(parser, &rest, "", "a function's name or a number", number);
    if (!(probe->function = arena_text(&parser->scratch, rest.text, length)))
        return fail_memory(parser->error);
    rest = word_from(rest, length);
    return take_prefix(&rest, "+") ? take_number(parser, &rest, "", "an offset", &probe->offset)
                                   : 0;
}

static int read_uprobe(struct parser *parser, struct word rest, perch_event_definition *probe) {
    size_t length = strcspn(rest.text, ":");
    if (!length || !rest.text[length])
        return parser_fail(parser, word_from(rest, length).at, PERCH_SYNTAX,
                           "expected a file and a function, as in uprobe:./program:main");
    if (!(probe->path = arena_text(&parser->scratch, rest.text, length)))
        return fail_memory(parser->error);
    return read_place(parser, word_from(rest, length + 1), probe, &probe->offset);
}

int probe_read(struct parser *parser, struct word name, perch_event_definition *probe) {
    *probe = (perch_event_definition){.on_return = text_starts_with(name.text + 1, "retprobe:")};
    int status;
    if (take_prefix(&name, "mem:")) {
        probe->kind = PERCH_EVENT_BREAKPOINT;
        status = read_breakpoint(parser, name, probe);
    } else if (take_prefix(&name, "kprobe:") || take_prefix(&name, "kretprobe:")) {
        probe->kind = PERCH_EVENT_KPROBE;
        status = read_place(parser, name, probe, &probe->address);
    } else if (take_prefix(&name, "uprobe:") || take_prefix(&name, "uretprobe:")) {
        probe->kind = PERCH_EVENT_UPROBE;
        status = read_uprobe(parser, name, probe);
    } else {
        return 0;
    }
    return status < 0 ? status : 1;
}

const char *probe_name(struct arena *arena, const perch_event_definition *probe) {
    if (probe->kind == PERCH_EVENT_BREAKPOINT)
        return arena_format(arena, "mem:0x%" PRIx64 "%s%s%s%s", probe->address,
                            probe->access ? ":" : "", probe->access & HW_BREAKPOINT_R ? "r" : "",
                            probe->access & HW_BREAKPOINT_W ? "w" : "",
                            probe->access & HW_BREAKPOINT_X ? "x" : "");
    const char *when = probe->on_return ? "ret" : "";
    bool in_kernel = probe->kind == PERCH_EVENT_KPROBE;
    const char *prefix = in_kernel ? arena_format(arena, "k%sprobe", when)
                                   : arena_format(arena, "u%sprobe:%s", when, probe->path);
    if (!prefix)
        return NULL;
    if (!probe->function)
        return arena_format(arena, "%s:0x%" PRIx64, prefix,
                            in_kernel ? probe->address : probe->offset);
    if (!probe->offset)
        return arena_format(arena, "%s:%s", prefix, probe->function);
    return arena_format(arena, "%s:%s+0x%" PRIx64, prefix, probe->function, probe->offset);
}

static int encode_breakpoint(const perch_event_definition *probe, struct attr *attr,
                             perch_error *error) {
    if (probe->access > HW_BREAKPOINT_X)
        return fail(error, PERCH_INVALID, "a breakpoint watches data or execution, not both");
    if (probe->length > HW_BREAKPOINT_LEN_8 && probe->length & (probe->length - 1))
        return fail(error, PERCH_INVALID, "a breakpoint of over 8 bytes covers a power of two");
    uint32_t usual = probe->access == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_type = probe->access ? probe->access : HW_BREAKPOINT_RW;
    attr->config1 = probe->address;
    attr->config2 = probe->length ? probe->length : usual;
    return 0;
}

static int use_probe_pmu(perch_events *events, const char *name, bool on_return,
                         struct event_spec *spec, perch_error *error) {
    const struct pmu_set *pmus = events_pmus(events);
    if (!pmus)
        return fail_memory(error);
    const struct pmu *pmu = pmu_find(pmus, name);
    struct term_format format;
    if (!pmu || !pmu_format(pmu, "retprobe", &format))
        return fail(error, PERCH_UNSUPPORTED, "this kernel has no %ss: %s lists no %s PMU", name,
                    events->sysfs, name);
    spec->pmu = pmu->name;
    spec->attr.type = pmu->type;
    format_store(format, on_return, &spec->attr);
    return 0;
}

/* The kernel reads a probe's function or path through a pointer in the attr. */
static int point_at_text(perch_events *events, const char *text, struct attr *attr,
                         perch_error *error) {
    attr->config1 = (uintptr_t)arena_text(&events->arena, text, strlen(text));
    return attr->config1 ? 0 : fail_memory(error);
}

static int encode_kprobe(perch_events *events, const perch_event_definition *probe,
                         struct event_spec *spec, perch_error *error) {
    if (!probe->function && !probe->address)
        return fail(error, PERCH_INVALID, "a kprobe needs a function or an address");
    int status = use_probe_pmu(events, "kprobe", probe->on_return, spec, error);
    if (status < 0)
        return status;
    spec->attr.config2 = probe->function ? probe->offset : probe->address;
    const struct probe_site site = {
        spec->attr.config2,
        .fields = probe->function && probe->offset ? "" : fields_of_kprobe(probe->on_return)};
    spec->site_count = 1;
    if (!(spec->sites = arena_copy(&events->arena, &site, sizeof site)))
        return fail_memory(error);
    return probe->function ? point_at_text(events, probe->function, &spec->attr, error) : 0;
}

int probe_encode_sites(perch_events *events, const struct probed_file *file, bool on_return,
                       struct event_spec *spec, perch_error *error) {
    int status = use_probe_pmu(events, "uprobe", on_return, spec, error);
    if (status < 0)
        return status;
    struct term_format semaphore;
    if (pmu_format(pmu_find(events->pmus, "uprobe"), "ref_ctr_offset", &semaphore))
        format_store(semaphore, spec->sites[0].semaphore, &spec->attr);
    else if (spec->sites[0].semaphore)
        return fail(error, PERCH_UNSUPPORTED,
                    "%s is behind a semaphore, which the kernel sets only from Linux 4.20 on",
                    spec->name);
    spec->attr.config2 = spec->sites[0].offset;
    return point_at_text(events, file->path, &spec->attr, error);
}

static int encode_uprobe(perch_events *events, const perch_event_definition *probe,
                         struct event_spec *spec, perch_error *error) {
    if (!probe->path)
        return fail(error, PERCH_INVALID, "a uprobe needs a path");
    CLEANUP(probed_file_close) struct probed_file file = {0};
    int status = probed_file_open(&file, probe->path, error);
    if (status == 0)
        status = uprobe_place(events, &file, probe, spec, error);
    return status < 0 ? status : probe_encode_sites(events, &file, probe->on_return, spec, error);
}

int probe_encode(perch_events *events, const perch_event_definition *probe, struct event_spec *spec,
                 perch_error *error) {
    switch (probe->kind) {
    case PERCH_EVENT_BREAKPOINT:
        return encode_breakpoint(probe, &spec->attr, error);
    case PERCH_EVENT_KPROBE:
        return encode_kprobe(events, probe, spec, error);
    case PERCH_EVENT_UPROBE:
        return encode_uprobe(events, probe, spec, error);
    default:
        return fail(error, PERCH_INVALID, "%d is no kind of event", (int)probe->kind);
    }
}
