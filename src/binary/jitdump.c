/* The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux. */
#include <errno.h>

#include "base/cursor.h"
#include "binary/jit_formats.h"

enum { MAGIC = 0x4a695444, FILE_HEADER_SIZE = 40, FLAG_COUNTS_CYCLES = 1 };
enum { RECORD_HEADER_SIZE = 16, CODE_LOAD = 0, CODE_MOVE = 1, UNWINDING_INFO = 4 };

/* Enough for a record's fields and name. The machine code after them is read on request. */
enum { RECORD_START_SIZE = 4096 };

static int read_header(struct jit_file *file, struct cursor header, struct jitdump_format *format) {
    uint32_t magic = cursor_u32(&header);
    format->big_endian = header.big_endian = magic != MAGIC;
    cursor_u32(&header); /* version */
    uint32_t size = cursor_u32(&header);
    format->machine = (uint16_t)cursor_u32(&header);
    cursor_seek(&header, FILE_HEADER_SIZE - sizeof(uint64_t));
    format->counts_cycles = cursor_u64(&header) & FLAG_COUNTS_CYCLES;
    if (!magic)
        return 0;
    if ((magic != MAGIC && magic != __builtin_bswap32(MAGIC)) || size < FILE_HEADER_SIZE)
        return -EBADMSG;
    file->position = size;
    return 0;
}

static bool add_code(struct codes *codes, struct name_epoch epoch, struct span name,
                     struct code_bytes bytes) {
    size_t count = codes->all.count;
    if (!codes_add(codes, epoch, name))
        return false;
    if (codes->all.count > count)
        vec_last(&codes->all)->bytes = bytes;
    return true;
}

/* `position` is that of the fields in the file. */
static bool add_load(struct codes *codes, struct cursor fields, uint64_t time, uint64_t position,
                     uint64_t fields_size, struct code_cfi *cfi) {
    uint64_t start = cursor_u64(&fields), size = cursor_u64(&fields);
    cursor_u64(&fields); /* a serial number */
    size_t name_at = fields.at;
    struct span name = cursor_padded_text(&fields, cursor_left(&fields));
    uint64_t code_at = name_at + name.length + 1;
    bool has_bytes = code_at <= fields.size && size <= fields_size - code_at;
    struct code_bytes bytes = {has_bytes ? position + code_at : 0, start, *cfi};
    bool is_name_cut = code_at > fields.size &&
                       fields.size < MIN(fields_size, RECORD_START_SIZE - RECORD_HEADER_SIZE);
    if (!is_name_cut)
        *cfi = (struct code_cfi){0};
    return !name.length || is_name_cut ||
           add_code(codes, (struct name_epoch){start, start + size, time}, name, bytes);
}

static bool add_move(struct codes *codes, struct cursor fields, uint64_t time) {
    uint64_t from = cursor_u64(&fields), to = cursor_u64(&fields), size = cursor_u64(&fields);
    const struct code *moved = fields.failed ? NULL : codes_find(codes, from, time);
    if (!moved)
        return true;
    bool is_whole = moved->epoch.start == from && moved->epoch.end == from + size;
    return add_code(codes, (struct name_epoch){to, to + size, time},
                    (struct span){moved->name, strlen(moved->name)},
                    is_whole ? moved->bytes : (struct code_bytes){0});
}

/* Its data is an .eh_frame, and then an index that is of no use for one function. */
static struct code_cfi find_cfi(struct cursor fields, uint64_t position, uint64_t fields_size) {
    uint64_t size = cursor_u64(&fields), index_size = cursor_u64(&fields);
    cursor_u64(&fields); /* how much of it the process has in memory */
    if (fields.failed || size > fields_size - fields.at || index_size > size)
        return (struct code_cfi){0};
    return (struct code_cfi){position + fields.at, size - index_size};
}

/* Gives the record's size, which is 0 at the end of the file. */
static int add_record(struct codes *codes, struct cursor record, uint64_t position,
                      struct jitdump_format *format, uint32_t *size) {
    uint32_t type = cursor_u32(&record);
    *size = cursor_u32(&record);
    uint64_t time = cursor_u64(&record);
    if (*size < RECORD_HEADER_SIZE)
        return *size ? -EBADMSG : 0;
    if (format->counts_cycles)
        time = 0;

    struct cursor fields =
        cursor_slice(&record, MIN(*size - RECORD_HEADER_SIZE, cursor_left(&record)));
    if (type == UNWINDING_INFO)
        format->next_cfi =
            find_cfi(fields, position + RECORD_HEADER_SIZE, *size - RECORD_HEADER_SIZE);
    cursor_u32(&fields); /* pid */
    cursor_u32(&fields); /* tid */
    cursor_u64(&fields); /* the address again */
    bool ok = type == CODE_LOAD   ? add_load(codes, fields, time, position + RECORD_HEADER_SIZE,
                                             *size - RECORD_HEADER_SIZE, &format->next_cfi)
              : type == CODE_MOVE ? add_move(codes, fields, time)
                                  : true;
    return ok ? 0 : -ENOMEM;
}

static int read_records(struct jit_file *file, struct jitdump_format *format, struct codes *codes,
                        struct out *chunk) {
    size_t last_record = file->position;
    int status = 0;
    for (uint32_t size = 1; status == 0 && size;) {
        if (!jit_file_read(file, RECORD_START_SIZE, chunk))
            return -ENOMEM;
        struct cursor record = cursor_over(chunk->bytes, chunk->size, format->big_endian);
        status = add_record(codes, record, file->position, format, &size);
        if (status == 0 && size) {
            last_record = file->position;
            file->position += MIN(size, SIZE_MAX - file->position);
        }
    }
    file->position = last_record;
    return status;
}

static int read_news(struct jit_file *file, struct jitdump_format *format, struct codes *codes) {
    AUTO_OUT struct out chunk = out_to_memory();
    if (file->position == 0) {
        if (!jit_file_read(file, FILE_HEADER_SIZE, &chunk))
            return -ENOMEM;
        int status = read_header(file, cursor_over(chunk.bytes, chunk.size, false), format);
        if (file->position == 0)
            return status;
    }
    return read_records(file, format, codes, &chunk);
}

int jitdump_read(struct jit_file *file, struct jitdump_format *format, struct codes *codes) {
    file->is_written_once = true;
    if (!jit_file_begin(file))
        return 0;
    int status = read_news(file, format, codes);
    jit_file_end(file);
    return status;
}
