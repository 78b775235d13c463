#include "profile/script_line.h"

#include "base/macros.h"
#include "profile/text_file.h"

/* With the space before them. A thread's id takes 8 columns at most. */
enum { IP_WIDTH = 17, LEAST_PERIOD_WIDTH = 10 };

enum { NANOSECOND_DIGITS = 9, MAX_IP_DIGITS = 16 };

struct word {
    struct span text;
    size_t width; /* with the blanks before it */
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static const char *end_of(struct span span) {
    return span.start + span.length;
}

static struct span from_to(const char *start, const char *end) {
    return (struct span){start, (size_t)(end - start)};
}

/* The word is empty at the end of the line. */
static struct word take_first(struct span *line) {
    const char *start = line->start, *end = end_of(*line);
    while (start < end && is_blank(*start))
        start++;
    const char *stop = start;
    while (stop < end && !is_blank(*stop))
        stop++;
    struct word word = {from_to(start, stop), (size_t)(stop - line->start)};
    *line = from_to(stop, end);
    return word;
}

static struct word first_of(struct span line) {
    return take_first(&line);
}

/* `line` ends with its last word, and is left that way by dropping the word's width. */
static struct word last_of(struct span line) {
    const char *end = end_of(line), *start = end;
    while (start > line.start && !is_blank(start[-1]))
        start--;
    const char *blanks = start;
    while (blanks > line.start && is_blank(blanks[-1]))
        blanks--;
    return (struct word){from_to(start, end), (size_t)(end - blanks)};
}

static bool read_hex(struct span text, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (hex_value(text.start[i]) < 0)
            return false;
        *value = *value << 4 | (unsigned)hex_value(text.start[i]);
    }
    return text.length && text.length <= MAX_IP_DIGITS;
}

static bool read_decimal(struct span text, uint64_t *value) {
    return !memchr(text.start, 'x', text.length) && span_to_number(text, value);
}

static bool read_id(struct span text, int32_t *id) {
    uint64_t value;
    bool is_unknown = span_strip_start(&text, "-");
    if (!read_decimal(text, &value) || value > INT32_MAX)
        return false;
    *id = is_unknown ? -1 : (int32_t)value;
    return true;
}

static bool read_time(struct span text, uint64_t *time) {
    const char *point = span_strip_end(&text, ":") ? memchr(text.start, '.', text.length) : NULL;
    if (!point)
        return false;
    struct span fraction = from_to(point + 1, end_of(text));
    uint64_t seconds;
    if (fraction.length > NANOSECOND_DIGITS || !read_decimal(fraction, time) ||
        !read_decimal(from_to(text.start, point), &seconds))
        return false;
    for (size_t digits = fraction.length; digits < NANOSECOND_DIGITS; digits++)
        *time *= 10;
    *time += seconds * NS_PER_SECOND;
    return true;
}

static bool is_event(struct word word) {
    return word.text.length > 1 && end_of(word.text)[-1] == ':';
}

static bool is_ip(struct word word) {
    return word.width >= IP_WIDTH - 1 && read_hex(word.text, &(uint64_t){0});
}

/* Heads */

/* The letters of the `misc` field. */
static bool is_mode(struct word word) {
    for (size_t i = 0; i < word.text.length; i++)
        if (!strchr("KUHGgMESp", word.text.start[i]))
            return false;
    return word.text.length;
}

static bool take_cpu(struct span *who, struct script_head *head) {
    struct word word = last_of(*who);
    bool found = span_strip_start(&word.text, "[") && span_strip_end(&word.text, "]") &&
                 read_id(word.text, &head->cpu);
    who->length -= found ? word.width : 0;
    return found;
}

/* A lone id is the thread's, unless the pid was asked for in its place. */
static bool take_ids(struct span *who, struct script_head *head) {
    struct word word = last_of(*who);
    const char *slash = memchr(word.text.start, '/', word.text.length);
    int32_t pid = -1;
    if ((slash && !read_id(from_to(word.text.start, slash), &pid)) ||
        !read_id(slash ? from_to(slash + 1, end_of(word.text)) : word.text, &head->tid))
        return false;
    head->pid = pid;
    who->length -= word.width;
    return true;
}

/* A thread's name may hold anything, so this goes from the end. */
static void read_who(struct span who, struct script_head *head) {
    struct span rest = who;
    rest.length -= is_mode(last_of(who)) ? last_of(who).width : 0;
    bool has_cpu = take_cpu(&rest, head);
    head->comm = take_ids(&rest, head) || has_cpu ? rest : who;
    text_strip_blanks(&head->comm, span_strip_start);
}

/* An address of data, or a weight, may come before the ip and another number after it. */
static struct span find_call(struct span rest) {
    struct span call = {0};
    for (struct span at = rest; at.length;) {
        struct span before = at;
        if (is_ip(take_first(&at)) && (!call.length || (at.length && !is_ip(first_of(at)))))
            call = before;
    }
    /* Pasted text may have lost its columns. */
    return call.length || !read_hex(first_of(rest).text, &(uint64_t){0}) ? call : rest;
}

static void take_period_after_time(struct span *rest, struct script_head *head) {
    struct span after = *rest;
    struct word word = take_first(&after);
    bool is_period = is_event(first_of(after)) ||
                     (word.width >= LEAST_PERIOD_WIDTH && word.width < IP_WIDTH - 1);
    if (is_period && (head->has_period = read_decimal(word.text, &head->period)))
        *rest = after;
}

static void take_period_after_who(struct span *who, struct script_head *head) {
    struct word word = last_of(*who);
    if (word.width >= LEAST_PERIOD_WIDTH &&
        (head->has_period = read_decimal(word.text, &head->period)))
        who->length -= word.width;
}

/* Returns what is before the time, and leaves what is after it. */
static bool split_at_time(struct span *rest, struct span *who, struct script_head *head) {
    for (struct span at = *rest; at.length;) {
        *who = from_to(rest->start, at.start);
        if (read_time(take_first(&at).text, &head->time)) {
            *rest = at;
            return true;
        }
    }
    return false;
}

/* A name such as "cc1" is padded like an ip, but by one column less. */
static struct span take_who(struct span *rest) {
    const char *start = rest->start;
    for (struct word word; rest->length; take_first(rest)) {
        word = first_of(*rest);
        if (is_event(word) || (is_ip(word) && word.width >= IP_WIDTH))
            break;
    }
    return from_to(start, rest->start);
}

struct script_head script_read_head(struct span line) {
    struct script_head head = {.pid = -1, .tid = -1, .cpu = -1};
    struct span who;
    if ((head.has_time = split_at_time(&line, &who, &head))) {
        take_period_after_time(&line, &head);
    } else {
        head.time = 0;
        who = take_who(&line);
        take_period_after_who(&who, &head);
    }
    read_who(who, &head);
    if (is_event(first_of(line))) {
        head.event = take_first(&line).text;
        head.event.length--;
    }
    head.call = find_call(line);
    return head;
}

/* Calls */

static bool strip_offset(struct span *name) {
    const char *plus = name->length ? memrchr(name->start, '+', name->length) : NULL;
    struct span offset = plus ? from_to(plus, end_of(*name)) : (struct span){0};
    if (!span_strip_start(&offset, "+0x") || !read_hex(offset, &(uint64_t){0}))
        return false;
    *name = from_to(name->start, plus);
    return true;
}

/* Symbols have parentheses too, as in "Prog:Main (string[])". */
static bool opens_binary(struct span before, const char *inside) {
    return *inside == '/' || *inside == '[' || strip_offset(&before) ||
           span_strip_end(&before, "[unknown]");
}

/* Takes the binary off the end of `text`, and with it the fields that follow. */
static struct span take_binary(struct span *text) {
    const char *end = end_of(*text), *open = NULL;
    for (size_t i = 0; i + 2 < text->length; i++)
        if (text->start[i] == ' ' && text->start[i + 1] == '(' &&
            opens_binary((struct span){text->start, i}, text->start + i + 2))
            open = text->start + i + 1;
    if (!open)
        return (struct span){0};
    *text = from_to(text->start, open - 1);
    const char *close = open + 1;
    for (size_t depth = 1; close < end && (depth += (*close == '(') - (*close == ')'));)
        close++;
    return from_to(open + 1, close);
}

/* Without a binary, only its offset shows where a symbol ends and further fields begin. */
static void end_symbol(struct span *symbol) {
    for (struct span rest = *symbol; rest.length;) {
        struct word word = take_first(&rest);
        if (strip_offset(&word.text) || span_equals(word.text, "[unknown]")) {
            *symbol = from_to(symbol->start, end_of(word.text));
            return;
        }
    }
}

bool script_read_call(struct span line, struct script_call *call) {
    *call = (struct script_call){0};
    if (!read_hex(take_first(&line).text, &call->ip))
        return false;
    call->is_inline = span_strip_end(&line, " (inlined)");
    call->binary = take_binary(&line);
    strip_offset(&call->binary);
    text_strip_blanks(&line, span_strip_start);
    text_strip_blanks(&line, span_strip_end);
    end_symbol(&line);
    call->symbol = line;
    return true;
}

bool script_read_source(struct span line, struct span *file, uint32_t *number) {
    uint64_t value;
    if (!span_strip_start(&line, "  ") || !line.length || is_blank(line.start[0]))
        return false;
    span_strip_end(&line, " (inlined)");
    bool is_address = span_strip_end(&line, "]");
    const char *mark = memrchr(line.start, is_address ? '[' : ':', line.length);
    if (!mark || !(is_address ? read_hex : read_decimal)(from_to(mark + 1, end_of(line)), &value))
        return false;
    *number = is_address ? 0 : (uint32_t)value;
    *file = *number ? from_to(line.start, mark) : (struct span){0};
    return true;
}

bool script_is_in_chain(struct span line) {
    struct word word = first_of(line);
    return (memchr(line.start, '\t', word.width) || word.width > IP_WIDTH) &&
           read_hex(word.text, &(uint64_t){0});
}

bool script_is_remark(struct span line) {
    static const char record[] = "PERF_RECORD_";
    struct span first = first_of(line).text;
    return span_strip_start(&first, "|") || memmem(line.start, line.length, record, strlen(record));
}
