/* The layout, in which every number has the byte order that the block names:
 *
 *     magic; cstr version; u8 big_endian; u8 long_size; u32 page_size
 *     "header_page";  text64
 *     "header_event"; text64
 *     u32 count; text64 formats[count]                          those of the system "ftrace"
 *     u32 count; { cstr system; u32 count; text64 formats[count] }[count]
 *     text32 kallsyms; text32 printk
 *     text64 command_lines                                      from version 0.6 on
 *
 * A textN is its size in N bits, then its bytes.
 */
#include "tracepoint/tracing.h"

#include "base/error.h"
#include "tracepoint/format.h"
#include "tracepoint/lexer.h"

static const char magic[10] = "\x17\x08\x44tracing";

static const struct {
    const char *label; /* that stands before it, if any */
    size_t size_size;
} part_layouts[TRACING_PART_COUNT] = {
    [PERCH_TRACING_HEADER_PAGE] = {"header_page", 8},
    [PERCH_TRACING_HEADER_EVENT] = {"header_event", 8},
    [PERCH_TRACING_KALLSYMS] = {NULL, 4},
    [PERCH_TRACING_PRINTK] = {NULL, 4},
    [PERCH_TRACING_COMMAND_LINES] = {NULL, 8},
};

static bool begin_block(struct tracing *tracing) {
    struct map *strings = arena_new(&tracing->arena, struct map, 1);
    return strings && vec_push(&tracing->kernel_strings, strings);
}

/* NULL when memory runs out. */
static struct map *latest_strings(struct tracing *tracing) {
    return tracing->kernel_strings.count || begin_block(tracing)
               ? *vec_last(&tracing->kernel_strings)
               : NULL;
}

int tracing_add_format(struct tracing *tracing, perch_format *format, perch_error *error) {
    if (tracing_find(tracing, format->info.id)) {
        perch_format_free(format);
        return 0;
    }
    if (!(format->kernel_strings = latest_strings(tracing)) ||
        !vec_reserve(&tracing->formats, tracing->formats.count + 1) ||
        !map_put_pointer(&tracing->by_id, format->info.id, format)) {
        perch_format_free(format);
        return fail_memory(error);
    }
    tracing->formats.items[tracing->formats.count++] = format;
    return 0;
}

/* Some tracepoints store only the address of a constant string. Each line of printk_formats
 * gives one away:  0xffffffff82825f24 : "thaw_processes"  */
static bool index_kernel_strings(struct tracing *tracing, const char *text, size_t size) {
    struct map *strings = latest_strings(tracing);
    struct cursor lines = cursor_over(text, size, false);
    for (struct span line; strings && cursor_line(&lines, &line);) {
        struct lexer lexer = lexer_over(line);
        uint64_t address;
        if (!span_to_number(lexer.token, &address))
            continue;
        lexer_advance(&lexer);
        if (!lexer_take(&lexer, ":") || lexer.kind != TOKEN_QUOTED)
            continue;
        char *string = arena_new(&tracing->arena, char, lexer.token.length);
        if (!string || !map_put_pointer(strings, address, string))
            return false;
        size_t length = unquote(lexer.token, string);
        if (length && string[length - 1] == '\n')
            string[length - 1] = '\0';
    }
    return strings;
}

int tracing_set_part(struct tracing *tracing, perch_tracing_part part, const char *text,
                     size_t size, perch_error *error) {
    if (size == 0)
        return 0;
    tracing->parts[part] = arena_text(&tracing->arena, text, size);
    if (!tracing->parts[part] ||
        (part == PERCH_TRACING_PRINTK && !index_kernel_strings(tracing, text, size)))
        return fail_memory(error);
    return 0;
}

void tracing_free(struct tracing *tracing) {
    vec_each (format, &tracing->formats)
        perch_format_free(*format);
    vec_free(&tracing->formats);
    map_free(&tracing->by_id);
    vec_each (strings, &tracing->kernel_strings)
        map_free(*strings);
    vec_free(&tracing->kernel_strings);
    arena_free(&tracing->arena);
    *tracing = (struct tracing){0};
}

/* Reading. The steps stop early once one has failed, so their callers need not test each. */

struct block {
    struct tracing *tracing;
    struct cursor bytes;
    perch_format_options options;
    const perch_listener *listener;
    bool out_of_memory;
};

static struct span read_text(struct block *block, size_t size_size) {
    struct cursor text = cursor_slice(&block->bytes, cursor_unsigned(&block->bytes, size_size));
    return (struct span){(const char *)text.bytes, text.size};
}

static void run_out_of_memory(struct block *block) {
    block->out_of_memory = true;
    cursor_fail(&block->bytes);
}

static void read_part(struct block *block, perch_tracing_part part) {
    const char *label = part_layouts[part].label;
    if (label && !text_equal(cursor_string(&block->bytes), label))
        cursor_fail(&block->bytes);
    struct span text = read_text(block, part_layouts[part].size_size);
    if (tracing_set_part(block->tracing, part, text.start, text.length, NULL) < 0)
        run_out_of_memory(block);
}

static void read_system(struct block *block, const char *system) {
    block->options.system = system;
    for (uint32_t count = cursor_u32(&block->bytes); count; count--) {
        struct span text = read_text(block, sizeof(uint64_t));
        if (block->bytes.failed)
            return;
        perch_format *format;
        perch_error error;
        if (perch_format_parse(text.start, text.length, &block->options, &format, &error) == 0 &&
            tracing_add_format(block->tracing, format, &error) == 0)
            continue;
        if (error.reason == PERCH_NO_MEMORY)
            run_out_of_memory(block);
        else
            notify(block->listener, "a tracepoint of \"%s\" is shown without its fields: %s",
                   system, error.message);
    }
}

/* The block gives the recorder's `long`, which is not the kernel's when a 32-bit recorder ran on a
 * 64-bit kernel. The ring buffer's `commit` is a kernel `long`. */
static unsigned kernel_long_size(const char *header_page, unsigned recorders) {
    const char *commit = header_page ? strstr(header_page, " commit;") : NULL;
    const char *size = commit ? strstr(commit, "size:") : NULL;
    if (size ? text_starts_with(size, "size:4;") : recorders == 4)
        return 4;
    return 8;
}

int tracing_parse(struct tracing *tracing, const void *bytes, size_t size,
                  const perch_listener *listener, perch_error *error) {
    struct block block = {
        tracing, cursor_over(bytes, size, false), {sizeof block.options}, listener};
    const uint8_t *start = cursor_bytes(&block.bytes, sizeof magic);
    if (!start || memcmp(start, magic, sizeof magic) != 0)
        return fail(error, PERCH_DAMAGED, "the tracing data does not start as such");
    if (!begin_block(tracing))
        return fail_memory(error);
    bool has_command_lines = strverscmp(cursor_string(&block.bytes), "0.6") >= 0;
    block.bytes.big_endian = cursor_u8(&block.bytes);
    unsigned long_size = cursor_u8(&block.bytes);
    cursor_skip(&block.bytes, sizeof(uint32_t));

    read_part(&block, PERCH_TRACING_HEADER_PAGE);
    read_part(&block, PERCH_TRACING_HEADER_EVENT);
    block.options.byte_order = block.bytes.big_endian ? PERCH_BIG_ENDIAN : PERCH_LITTLE_ENDIAN;
    block.options.long_size =
        kernel_long_size(tracing->parts[PERCH_TRACING_HEADER_PAGE], long_size);
    read_system(&block, "ftrace");
    for (uint32_t count = cursor_u32(&block.bytes); count && !block.bytes.failed; count--)
        read_system(&block, cursor_string(&block.bytes));
    read_part(&block, PERCH_TRACING_KALLSYMS);
    read_part(&block, PERCH_TRACING_PRINTK);
    if (has_command_lines)
        read_part(&block, PERCH_TRACING_COMMAND_LINES);

    if (block.out_of_memory)
        return fail_memory(error);
    if (block.bytes.failed)
        return fail(error, PERCH_DAMAGED, "the tracing data is cut short or damaged");
    return 0;
}

/* Writing */

static void write_string(struct out *out, const char *text) {
    out_bytes(out, text, strlen(text) + 1);
}

static void write_text(struct out *out, const char *text, size_t size_size) {
    if (size_size == sizeof(uint32_t))
        out_u32(out, (uint32_t)strlen(text));
    else
        out_u64(out, strlen(text));
    out_text(out, text);
}

static void write_part(struct out *out, const struct tracing *tracing, perch_tracing_part part) {
    if (part_layouts[part].label)
        write_string(out, part_layouts[part].label);
    const char *text = tracing->parts[part];
    write_text(out, text ? text : "", part_layouts[part].size_size);
}

/* A system may appear any number of times, so each format goes under its own. */
static void write_systems(struct out *out, const struct tracing *tracing) {
    out_u32(out, (uint32_t)tracing->formats.count);
    vec_each (format, &tracing->formats) {
        write_string(out, (*format)->info.system);
        out_u32(out, 1);
        write_text(out, (*format)->info.text, sizeof(uint64_t));
    }
}

void tracing_write(const struct tracing *tracing, struct out *out) {
    const perch_format *first = tracing->formats.count ? tracing->formats.items[0] : NULL;
    bool was_big_endian = out->big_endian;
    out->big_endian = first ? first->big_endian : was_big_endian;

    out_bytes(out, magic, sizeof magic);
    write_string(out, "0.6");
    out_char(out, (char)out->big_endian);
    out_char(out, (char)(first ? first->long_size : sizeof(long)));
    out_u32(out, (uint32_t)sysconf(_SC_PAGESIZE));
    write_part(out, tracing, PERCH_TRACING_HEADER_PAGE);
    write_part(out, tracing, PERCH_TRACING_HEADER_EVENT);
    out_u32(out, 0); /* ftrace's formats go with the others */
    write_systems(out, tracing);
    write_part(out, tracing, PERCH_TRACING_KALLSYMS);
    write_part(out, tracing, PERCH_TRACING_PRINTK);
    write_part(out, tracing, PERCH_TRACING_COMMAND_LINES);
    out->big_endian = was_big_endian;
}
