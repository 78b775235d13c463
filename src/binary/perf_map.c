#include <errno.h>

#include "base/cursor.h"
#include "binary/jit_formats.h"

/* Also the longest line. */
enum { CHUNK_SIZE = 64 * 1024 };

static void drop(struct span *text, size_t count) {
    text->start += count;
    text->length -= count;
}

static bool drop_prefix(struct span *text, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = text->length >= length && memcmp(text->start, prefix, length) == 0;
    if (found)
        drop(text, length);
    return found;
}

static bool drop_blanks(struct span *text) {
    size_t length = text->length;
    while (drop_prefix(text, " ") || drop_prefix(text, "\t"))
        continue;
    return text->length < length;
}

/* A number and the blanks after it. */
static bool take_hex(struct span *text, uint64_t *value) {
    if (!drop_prefix(text, "0x"))
        drop_prefix(text, "0X");
    size_t digits = 0;
    for (*value = 0; digits < text->length && hex_value(text->start[digits]) >= 0; digits++)
        *value = *value << 4 | (unsigned)hex_value(text->start[digits]);
    drop(text, digits);
    return digits && digits <= 2 * sizeof *value && drop_blanks(text);
}

static int add_line(struct codes *codes, struct span line) {
    drop_prefix(&line, "\xef\xbb\xbf"); /* a byte order mark */
    drop_blanks(&line);
    uint64_t start, size;
    if (!line.length)
        return 0;
    if (!take_hex(&line, &start) || !take_hex(&line, &size))
        return -EBADMSG;
    return codes_add(codes, (struct name_epoch){start, start + size}, line) ? 0 : -ENOMEM;
}

/* Reads the lines of one chunk, and moves the file's position past those that are complete. */
static int add_lines(struct jit_file *file, struct cursor text, struct codes *codes) {
    int worst = 0;
    size_t chunk_start = file->position;
    for (struct span line; cursor_line(&text, &line);) {
        bool is_complete = text.bytes[text.at - 1] == '\n';
        if (!is_complete && text.size == CHUNK_SIZE)
            return file->position == chunk_start ? -EBADMSG : worst;
        if (!is_complete && file->has_lost_content)
            break; /* it was cut in the middle of a name */
        int status = add_line(codes, line);
        if (status == -ENOMEM)
            return status;
        if (is_complete) {
            file->position = chunk_start + text.at;
            worst = status < 0 ? status : worst;
        }
    }
    return worst;
}

static int read_chunks(struct jit_file *file, struct codes *codes) {
    AUTO_OUT struct out chunk = out_to_memory();
    int worst = 0;
    for (bool has_more = true; has_more && worst != -ENOMEM;) {
        if (!jit_file_read(file, CHUNK_SIZE, &chunk))
            return -ENOMEM;
        /* Zeros may follow the end of the file. Any others are damage. */
        while (chunk.size && !chunk.bytes[chunk.size - 1])
            chunk.size--;
        size_t before = file->position;
        int status = add_lines(file, cursor_over(chunk.bytes, chunk.size, false), codes);
        worst = status < 0 ? status : worst;
        has_more = chunk.size == CHUNK_SIZE && file->position != before;
    }
    return worst;
}

int perf_map_read(struct jit_file *file, struct codes *codes) {
    if (!jit_file_begin(file))
        return 0;
    int status = read_chunks(file, codes);
    jit_file_end(file);
    return status;
}
