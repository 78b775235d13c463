#include "profile/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/file.h"
#include "base/gzip.h"
#include "base/text.h"
#include "perfdata/input.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum { PEEK_SIZE = 4096, JUDGED_SIZE = 512, MAX_TEXT_SIZE = 1 << 30 };

static ssize_t peek(int fd, uint8_t bytes[PEEK_SIZE]) {
    ssize_t size = pread(fd, bytes, PEEK_SIZE, 0);
    int copy[2];
    if (size >= 0 || errno != ESPIPE || pipe2(copy, O_CLOEXEC) < 0)
        return size;
    size = tee(fd, copy[1], PEEK_SIZE, 0);
    if (size > 0)
        size = read(copy[0], bytes, (size_t)size);
    close(copy[0]);
    close(copy[1]);
    return size;
}

static bool is_utf16(const void *bytes, size_t size) {
    return size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
}

/* Every recording has a NUL near its start. Text has none, unless it is UTF-16. */
static enum content judge(const uint8_t *bytes, size_t size) {
    bool big_endian;
    if (magic_byte_order(bytes, size, &big_endian))
        return CONTENT_RECORDING;
    if (memcmp(bytes, "PERFILE2", MIN(size, MAGIC_SIZE)) == 0 ||
        wide_starts_with(bytes, size, "PERFILE2"))
        return CONTENT_OTHER;
    const char *encoding = wide_encoding(bytes, size);
    if (encoding && text_starts_with(encoding, "UTF-32"))
        return CONTENT_OTHER;
    return is_utf16(bytes, size) || !memchr(bytes, 0, size) ? CONTENT_TEXT : CONTENT_OTHER;
}

static int judge_first_piece(void *content, const uint8_t *piece, size_t size) {
    *(enum content *)content = judge(piece, size);
    return 1;
}

enum content content_of(int fd) {
    uint8_t bytes[PEEK_SIZE];
    ssize_t size = peek(fd, bytes);
    if (size <= 0)
        return CONTENT_OTHER;
    if (!is_gzip(bytes, (size_t)size))
        return judge(bytes, MIN((size_t)size, JUDGED_SIZE));
    enum content content = CONTENT_OTHER;
    gzip_unpack(bytes, (size_t)size, JUDGED_SIZE, judge_first_piece, &content);
    return content;
}

static int append_piece(void *context, const uint8_t *piece, size_t size) {
    struct out *text = context;
    out_bytes(text, piece, size);
    return text->size > MAX_TEXT_SIZE ? -EFBIG : text->status;
}

static int gunzip(const struct out *packed, struct out *text) {
    enum { PIECE_SIZE = 256 << 10 };
    return gzip_unpack(packed->bytes, packed->size, PIECE_SIZE, append_piece, text);
}

static int from_utf16(const struct out *wide, struct out *text) {
    size_t left = wide->size, room = wide->size / 2 * 3;
    char *from = wide->bytes, *to = out_room(text, room);
    if (!to)
        return -ENOMEM;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return -errno;
    int status = iconv(converter, &from, &left, &to, &room) == SIZE_MAX ? -EILSEQ : 0;
    iconv_close(converter);
    text->size = (size_t)(to - text->bytes);
    return status;
}

static int convert(struct out *text, int (*converter)(const struct out *, struct out *)) {
    AUTO_OUT struct out before = *text;
    *text = out_to_memory();
    return converter(&before, text);
}

int text_file_read(const char *path, int fd, struct out *text, perch_error *error) {
    int status = file_read_all(fd, MAX_TEXT_SIZE, text);
    if (status == 0 && is_gzip((const uint8_t *)text->bytes, text->size))
        status = convert(text, gunzip);
    if (status == 0 && is_utf16(text->bytes, text->size))
        status = convert(text, from_utf16);
    if (status == -EFBIG)
        return fail(error, PERCH_TOO_LARGE,
                    "%s: text may be 1 GiB at most, and %d times its gzipped size", path,
                    MAX_GZIP_EXPANSION);
    if (status == -EBADMSG || status == -EILSEQ)
        return fail(error, PERCH_DAMAGED, "%s: its %s is cut short or damaged", path,
                    status == -EBADMSG ? "gzip data" : "UTF-16 text");
    if (status < 0)
        return fail_errno(error, status, "cannot read %s", path);
    /* Old Macs end a line with CR alone. */
    for (size_t i = 0; i < text->size; i++)
        if (text->bytes[i] == '\r' && (i + 1 == text->size || text->bytes[i + 1] != '\n'))
            text->bytes[i] = '\n';
    return 0;
}

bool text_strip_blanks(struct span *span, bool (*strip)(struct span *, const char *)) {
    size_t before = span->length;
    while (strip(span, " ") || strip(span, "\t") || strip(span, NO_BREAK_SPACE) ||
           strip(span, UTF8_BOM) || strip(span, "\x1a"))
        continue;
    return span->length < before;
}

bool text_next_line(struct cursor *text, struct span *line) {
    if (!cursor_line(text, line))
        return false;
    /* Files that were joined have a byte order mark at the start of each. */
    while (span_strip_start(line, UTF8_BOM))
        continue;
    text_strip_blanks(line, span_strip_end);
    return true;
}

int tally_judge(const struct line_tally *tally, const perch_input *input, const char *fault,
                perch_error *error) {
    if (tally->bad && tally->bad >= tally->good)
        return fail(error, PERCH_NOT_A_RECORDING,
                    "%s: not a recording, nor folded stacks or the text of perf script: line %zu "
                    "%s; make one with `perch record`",
                    input->path, tally->first_bad, fault);
    if (tally->bad && input->strict)
        return fail(error, PERCH_DAMAGED, "%s: line %zu %s", input->path, tally->first_bad, fault);
    if (tally->bad)
        notify(input->listener, "%s: left out %zu line%s; the first is line %zu, which %s",
               input->path, tally->bad, plural(tally->bad), tally->first_bad, fault);
    return 0;
}
