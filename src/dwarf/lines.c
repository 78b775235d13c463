/* The table is a program that gives a row for each stretch of code. Its rows would take ten times
 * its size, so only the state at every few is kept, and a search runs on from there. */
#include "dwarf/lines.h"

#include "base/out.h"
#include "dwarf/die.h"

enum { ROWS_PER_CHECKPOINT = 64 };

struct source_file {
    const char *name;
    uint64_t folder;
    const char *path; /* once it has been asked for */
};

/* A row, and where the program goes on after it. */
struct row {
    uint64_t address, resume_at;
    uint32_t file, line;
    bool ends_sequence, is_statement;
};

struct lines {
    struct cursor program, operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    bool starts_with_statements;
    const char *unit_folder;
    VEC(const char *) folders;
    VEC(struct source_file) files;

    bool is_indexed;
    VEC(struct row) checkpoints;
    struct ranges ranges; /* the code from each checkpoint to the next */
};

/* Before DWARF 5, the first folder is the unit's, and files count from 1. */
static bool read_old_lists(struct lines *lines, struct cursor *header) {
    bool ok = vec_push(&lines->folders, "") && vec_push(&lines->files, (struct source_file){""});
    for (const char *folder; ok && *(folder = cursor_string(header));)
        ok = vec_push(&lines->folders, folder);
    for (const char *name; ok && *(name = cursor_string(header));) {
        ok = vec_push(&lines->files, (struct source_file){name, cursor_uleb(header)});
        cursor_uleb(header); /* time */
        cursor_uleb(header); /* size */
    }
    return ok;
}

static struct source_file read_list_entry(const struct unit *unit, struct cursor *header,
                                          struct cursor layout) {
    struct source_file entry = {""};
    for (uint8_t fields = cursor_u8(&layout); fields; fields--) {
        uint64_t content = cursor_uleb(&layout);
        struct value value = value_read(unit, header, cursor_uleb(&layout));
        if (content == DW_LNCT_path)
            entry.name = value_string(unit, DEBUG_LINE, value);
        else if (content == DW_LNCT_directory_index)
            entry.folder = value.number;
    }
    return entry;
}

/* A list begins with the layout of its entries: what each field holds, and in which form. */
static bool read_list(const struct unit *unit, struct cursor *header, bool of_folders) {
    struct lines *lines = unit->lines;
    struct cursor layout = *header;
    for (unsigned numbers = 2U * cursor_u8(header); numbers; numbers--)
        cursor_uleb(header);
    uint64_t count = cursor_uleb(header);
    for (bool fits = cursor_expect(header, count, 1); fits && count; count--) {
        struct source_file entry = read_list_entry(unit, header, layout);
        if (!(of_folders ? vec_push(&lines->folders, entry.name) : vec_push(&lines->files, entry)))
            return false;
    }
    return true;
}

static void read_header(struct unit *unit, struct lines *lines) {
    struct cursor header = file_section(unit->file, DEBUG_LINE, unit->line_offset);
    /* The assembler writes this table, and its offsets may be narrower than the compiler's. */
    struct unit table = *unit;
    if (!image_load(unit->file->image, &header, sizeof(uint32_t) + sizeof(uint64_t)))
        cursor_fail(&header);
    table.offset_size = dwarf_enter_table(&header);
    if (!image_load(unit->file->image, &header, UINT64_MAX))
        cursor_fail(&header);
    uint16_t version = cursor_u16(&header);
    if (version >= 5)
        cursor_u16(&header); /* the sizes of an address and a segment */
    uint64_t header_size = cursor_unsigned(&header, table.offset_size);
    struct cursor program = header;
    cursor_skip(&program, header_size);

    lines->instruction_size = cursor_u8(&header);
    if (version >= 4)
        cursor_u8(&header); /* operations in an instruction */
    lines->starts_with_statements = cursor_u8(&header);
    lines->line_base = (int8_t)cursor_u8(&header);
    lines->line_range = cursor_u8(&header);
    lines->opcode_base = cursor_u8(&header);
    lines->operand_counts = cursor_slice(&header, lines->opcode_base - 1U);
    bool ok = version >= 5 ? read_list(&table, &header, true) && read_list(&table, &header, false)
                           : read_old_lists(lines, &header);
    dwarf_allocated(unit->file->dwarf, ok);
    if (header.failed || program.failed || !lines->line_range)
        unit->file->dwarf->is_damaged = true;
    else
        lines->program = program;
}

static struct lines *lines_of(struct unit *unit) {
    struct die root;
    if (unit->lines || (unit->has_read_root && !unit->has_lines) || !unit_read_root(unit, &root) ||
        !unit->has_lines)
        return unit->lines;
    unit->lines = calloc(1, sizeof *unit->lines);
    if (dwarf_allocated(unit->file->dwarf, unit->lines)) {
        unit->lines->unit_folder = die_string(&root, AT_FOLDER);
        read_header(unit, unit->lines);
    }
    return unit->lines;
}

void lines_free(struct lines *lines) {
    if (!lines)
        return;
    vec_free(&lines->folders);
    vec_free(&lines->files);
    vec_free(&lines->checkpoints);
    vec_free(&lines->ranges.all);
    free(lines);
}

const char *unit_file_path(struct unit *unit, uint32_t file) {
    struct lines *lines = lines_of(unit);
    struct source_file *source =
        lines && file < lines->files.count ? &lines->files.items[file] : NULL;
    if (!source || source->path || !*source->name)
        return source ? source->path : NULL;

    /* The first folder is the unit's own. An absolute part replaces all before it. */
    bool has_folder = source->folder < lines->folders.count;
    const char *folder = has_folder ? lines->folders.items[source->folder] : "";
    const char *parts[] = {source->folder || !*folder ? lines->unit_folder : "", folder,
                           source->name};
    AUTO_OUT struct out path = out_to_memory();
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i][0] == '/')
            path.size = 0;
        else if (parts[i][0] && path.size && path.bytes[path.size - 1] != '/')
            out_char(&path, '/');
        out_text(&path, parts[i]);
    }
    struct dwarf *dwarf = unit->file->dwarf;
    source->path = path.status ? NULL : pool_intern(dwarf->strings, path.bytes, path.size);
    dwarf_allocated(dwarf, source->path);
    return source->path;
}

/* These three return whether the instruction completes a row. */

static bool run_extended(struct cursor *program, struct row *row) {
    struct cursor instruction = cursor_slice(program, cursor_uleb(program));
    uint8_t opcode = cursor_u8(&instruction);
    if (opcode == DW_LNE_set_address)
        row->address = cursor_unsigned(&instruction, cursor_left(&instruction));
    row->ends_sequence = opcode == DW_LNE_end_sequence;
    return row->ends_sequence;
}

static bool run_special(const struct lines *lines, uint8_t opcode, struct row *row) {
    unsigned step = opcode - lines->opcode_base;
    row->address += step / lines->line_range * lines->instruction_size;
    row->line += (uint32_t)lines->line_base + step % lines->line_range;
    return true;
}

static bool run_standard(const struct lines *lines, struct cursor *program, uint8_t opcode,
                         struct row *row) {
    struct cursor counts = lines->operand_counts;
    switch (opcode) {
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(program) * lines->instruction_size;
        return false;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb(program);
        return false;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_uleb(program);
        return false;
    case DW_LNS_negate_stmt:
        row->is_statement = !row->is_statement;
        return false;
    case DW_LNS_const_add_pc:
        row->address +=
            (UINT8_MAX - lines->opcode_base) / lines->line_range * lines->instruction_size;
        return false;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(program);
        return false;
    default:
        cursor_skip(&counts, opcode - 1U);
        for (uint8_t operands = cursor_u8(&counts); operands; operands--)
            cursor_uleb(program);
        return false;
    }
}

static bool next_row(const struct lines *lines, struct row *row) {
    struct cursor program = lines->program;
    cursor_seek(&program, row->resume_at);
    if (row->ends_sequence)
        *row = (struct row){.file = 1, .line = 1, .is_statement = lines->starts_with_statements};
    for (bool is_complete = false; !is_complete;) {
        if (!cursor_left(&program))
            return false;
        uint8_t opcode = cursor_u8(&program);
        is_complete = opcode >= lines->opcode_base ? run_special(lines, opcode, row)
                      : opcode                     ? run_standard(lines, &program, opcode, row)
                                                   : run_extended(&program, row);
    }
    row->resume_at = program.at;
    return true;
}

/* Reads on from the first row of a sequence to its end. */
static bool index_sequence(struct lines *lines, struct row *row, bool is_discarded) {
    while (!row->ends_sequence) {
        struct row checkpoint = *row;
        for (int i = 0; i < ROWS_PER_CHECKPOINT && !row->ends_sequence; i++)
            if (!next_row(lines, row))
                return true;
        if (is_discarded)
            continue;
        size_t id = lines->checkpoints.count;
        if (!vec_push(&lines->checkpoints, checkpoint) ||
            !ranges_add(&lines->ranges, checkpoint.address, row->address, id))
            return false;
    }
    return true;
}

/* lld moves discarded code to the highest address, from which it wraps around. */
static bool begins_discarded_code(const struct dwarf *dwarf, const struct row *row) {
    return row->address < dwarf->code_start || row->address >= UINT64_MAX - 1;
}

static void index_rows(struct dwarf *dwarf, struct lines *lines) {
    struct row row = {.resume_at = lines->program.at, .ends_sequence = true};
    while (row.ends_sequence && next_row(lines, &row)) {
        if (!dwarf_allocated(dwarf,
                             index_sequence(lines, &row, begins_discarded_code(dwarf, &row))))
            break;
    }
    dwarf_allocated(dwarf, ranges_sort(&lines->ranges));
    lines->is_indexed = true;
}

bool unit_find_line(struct unit *unit, uint64_t vaddr, uint32_t *file, uint32_t *line) {
    struct lines *lines = lines_of(unit);
    if (lines && !lines->is_indexed)
        index_rows(unit->file->dwarf, lines);
    const struct range *range = lines ? ranges_find(&lines->ranges, vaddr) : NULL;
    if (!range)
        return false;
    struct row row = lines->checkpoints.items[range->id];
    do {
        *file = row.file;
        *line = row.line;
    } while (next_row(lines, &row) && row.address <= vaddr && !row.ends_sequence);
    return true;
}

void unit_each_statement(struct unit *unit,
                         void (*visit)(void *context, uint64_t vaddr, uint32_t file, uint32_t line),
                         void *context) {
    const struct lines *lines = lines_of(unit);
    struct row row = {.resume_at = lines ? lines->program.at : 0, .ends_sequence = true};
    while (lines && row.ends_sequence && next_row(lines, &row)) {
        bool is_discarded = begins_discarded_code(unit->file->dwarf, &row);
        /* A last row may lie at the end, where the next function begins. */
        for (struct row last = row; !row.ends_sequence && next_row(lines, &row); last = row)
            if (!is_discarded && last.is_statement &&
                (!row.ends_sequence || last.address < row.address))
                visit(context, last.address, last.file, last.line);
    }
}
