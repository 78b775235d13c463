#include "export/page/code.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/escape.h"
#include "profile/transform.h"

enum {
    CONTEXT_LINES = 8,
    LONGEST_LINE = 400, /* generated code may be all on one */
    MOST_TEXT = 4 << 20,
    MOST_INSTRUCTIONS = 100000,
};

/* Of some event: a function's total, and a body's own cost. */
#define LEAST_SHARE_FOR_TEXT 0.001
#define LEAST_SHARE_FOR_INSTRUCTIONS 0.005

/* A frame or a body, and its shares of all events added up. */
struct heat {
    uint32_t id;
    double share;
};

typedef VEC(struct heat) heat_list;

static int hottest_first(const void *left, const void *right) {
    const struct heat *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->id, b->id);
}

static double share_of(const struct profile *profile, const struct profile_row *row) {
    uint64_t whole = profile->events.items[profile_context_of(profile, row)->event].weight;
    return whole ? (double)row->weight / (double)whole : 0;
}

/* Source text */

uint32_t page_code_add_file(struct page_code *code, const char *path) {
    if (!(path = pool_text(&code->paths, path)) ||
        (pool_id(path) == code->files.count && !vec_push(&code->files, path)))
        return NO_ID;
    return pool_id(path);
}

static bool hold_lines(struct page_code *code, const char *path, uint32_t line, uint32_t context) {
    if (!path || !line)
        return true;
    uint32_t id = page_code_add_file(code, path);
    const struct source_file *file = id == NO_ID ? NULL : sources_get(&code->sources, path);
    if (!file)
        return false;
    uint64_t last = MIN((uint64_t)line + context, file->lines.count);
    for (uint64_t number = line - MIN(context, line - 1); number <= last; number++) {
        struct held_line_key key = {id, (uint32_t)number};
        if (code->text_size >= MOST_TEXT || table_find(&code->lines, &key) != NO_ID)
            continue;
        if (table_intern(&code->lines, &key) == NO_ID)
            return false;
        struct span text = source_line(file, number);
        vec_last(&code->lines)->text = text;
        code->text_size += MIN(text.length, LONGEST_LINE);
    }
    return true;
}

struct function_heat {
    uint64_t key;
    double share;
    const struct profile_row *last_row; /* a recursion counts once */
};

/* Lists the frames that have a line, with the totals of their functions. */
static bool rank_frames(const struct profile *profile, heat_list *ranked) {
    TABLE(struct function_heat) functions = {0};
    AUTO_FREE uint32_t *function_of = calloc(profile->frames.count, sizeof(uint32_t));
    bool ok = function_of;
    for (size_t i = 0; ok && i < profile->frames.count; i++) {
        uint64_t key = function_key(&profile->frames.items[i].key);
        ok = (function_of[i] = table_intern(&functions, &key)) != NO_ID;
    }
    const struct profile_node *nodes = profile->nodes.items;
    vec_each (row, &profile->rows) {
        double share = share_of(profile, row);
        for (uint32_t node = row->key.node; ok && node != NO_ID; node = nodes[node].key.parent) {
            struct function_heat *function = &functions.items[function_of[nodes[node].key.frame]];
            function->share += function->last_row == row ? 0 : share;
            function->last_row = row;
        }
    }
    for (uint32_t i = 0; ok && i < profile->frames.count; i++)
        if (profile->frames.items[i].key.line)
            ok = vec_push(ranked, (struct heat){i, functions.items[function_of[i]].share});
    table_free(&functions);
    vec_sort(ranked, hottest_first);
    return ok;
}

static bool hold_hot_lines(struct page_code *code, const struct profile *profile) {
    AUTO_VEC heat_list ranked = {0};
    if (!rank_frames(profile, &ranked))
        return false;
    vec_each (heat, &ranked) {
        const struct frame_key *frame = &profile->frames.items[heat->id].key;
        if (heat->share >= LEAST_SHARE_FOR_TEXT &&
            !hold_lines(code, frame->file, frame->line, CONTEXT_LINES))
            return false;
    }
    return true;
}

static int compare_lines(const void *left, const void *right) {
    const struct held_line_key *a = left, *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->number, b->number);
}

/* Instructions */

/* Lists the bodies by the `code` of their frames, with their own costs. */
static bool rank_bodies(const struct profile *profile, heat_list *ranked) {
    for (uint32_t id = 0; id <= profile->codes.count; id++)
        if (!vec_push(ranked, (struct heat){id}))
            return false;
    vec_each (row, &profile->rows)
        ranked->items[profile_frame_of(profile, row->key.node)->code].share +=
            share_of(profile, row);
    ranked->items[0].share = 0;
    vec_sort(ranked, hottest_first);
    return true;
}

static struct body describe_body(const struct profile *profile, uint32_t id) {
    struct body body = {profile->codes.items[id - 1]};
    vec_each (frame, &profile->frames)
        if (frame->key.code == id)
            disassembly_note_frame(&body, frame);
    return body;
}

static uint32_t count_instructions(const struct page_code *code) {
    const struct held_body *last = code->bodies.count ? vec_last(&code->bodies) : NULL;
    return last ? last->first + (uint32_t)last->body.instructions.count : 0;
}

/* Code that is not at hand, or for which there is no room, is passed over. */
static bool hold_body(struct page_code *code, const struct profile *profile, uint32_t id) {
    struct held_body held = {describe_body(profile, id), count_instructions(code)};
    int status =
        body_read(&held.body, code->binaries, disassembly_recorded_by(profile), &code->arena, NULL);
    bool is_kept = status == 0 && held.first + held.body.instructions.count <= MOST_INSTRUCTIONS;
    if (!is_kept || !vec_push(&code->bodies, held)) {
        vec_free(&held.body.instructions);
        return !is_kept && status != -ENOMEM;
    }
    vec_each (instruction, &held.body.instructions)
        if (!hold_lines(code, instruction->line.file, instruction->line.line, 0))
            return false;
    return map_put(&code->bodies_by_code, id, code->bodies.count);
}

int page_code_gather(struct page_code *code, const struct profile *profile, perch_error *error) {
    AUTO_VEC heat_list bodies = {0};
    if (!hold_hot_lines(code, profile) || !rank_bodies(profile, &bodies))
        return fail_memory(error);
    vec_each (heat, &bodies)
        if (heat->share >= LEAST_SHARE_FOR_INSTRUCTIONS && !hold_body(code, profile, heat->id))
            return fail_memory(error);
    vec_sort(&code->lines, compare_lines);
    vec_each (line, &code->lines)
        code->text_file_count += line == code->lines.items || line->key.file != line[-1].key.file;
    return 0;
}

void page_code_free(struct page_code *code) {
    vec_each (held, &code->bodies)
        vec_free(&held->body.instructions);
    vec_free(&code->bodies);
    map_free(&code->bodies_by_code);
    table_free(&code->lines);
    vec_free(&code->files);
    pool_free(&code->paths);
    arena_free(&code->arena);
    sources_free(&code->sources);
    binary_set_free(code->binaries);
}

static unsigned number_frame(void *context, struct profile_frame *frame) {
    const struct page_code *code = context;
    uint64_t place = map_get(&code->bodies_by_code, frame->key.code);
    const struct held_body *held = place ? &code->bodies.items[place - 1] : NULL;
    const struct body_instruction *instruction =
        held ? body_at(&held->body, frame->key.offset - held->body.origin->start) : NULL;
    frame->key.offset =
        instruction ? held->first + (uint64_t)(instruction - held->body.instructions.items) + 1 : 0;
    frame->code = NULL;
    return 0;
}

bool page_code_number_frames(const struct page_code *code, const struct profile *profile,
                             struct profile *numbered) {
    return profile_merge(numbered, profile, &(struct transform){(void *)code, number_frame});
}

/* Writing */

static void write_held_line(const struct held_line *line, struct json *json) {
    char number[16];
    snprintf(number, sizeof number, "%" PRIu32, line->key.number);
    size_t length = MIN(line->text.length, LONGEST_LINE);
    while (length < line->text.length && length && (line->text.start[length] & 0xc0) == 0x80)
        length--;
    json_key(json, number);
    out_char(json->out, '"');
    escape_json(json->out, line->text.start, length);
    out_text(json->out, length < line->text.length ? "…\"" : "\"");
}

static void write_files(const struct page_code *code, struct json *json) {
    size_t line = 0;
    json_begin_array(json, "files");
    vec_each (path, &code->files) {
        json_begin_object(json, NULL);
        json_string(json, "path", *path);
        json_begin_object(json, "lines");
        while (line < code->lines.count && code->lines.items[line].key.file == pool_id(*path))
            write_held_line(&code->lines.items[line++], json);
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_instruction(struct page_code *code, const struct body_instruction *instruction,
                              struct out *text, struct json *json) {
    enum { MNEMONIC_WIDTH = 7 };
    json_begin_array(json, NULL);
    text->size = 0;
    out_hex(text, instruction->vaddr);
    json_text(json, NULL, text->bytes, text->size);
    text->size = 0;
    out_plain_left(text, instruction->mnemonic, MNEMONIC_WIDTH);
    out_char(text, ' ');
    out_plain(text, instruction->operands);
    body_write_target(instruction, text);
    json_text(json, NULL, text->bytes, text->size);
    const struct name_frame *line = &instruction->line;
    json_signed(json, NULL,
                line->file && line->line ? (int32_t)page_code_add_file(code, line->file) : -1);
    json_unsigned(json, NULL, line->line);
    json_end_array(json);
}

void page_code_write(struct page_code *code, struct json *json) {
    AUTO_OUT struct out text = out_to_memory();
    json_begin_array(json, "bodies");
    vec_each (held, &code->bodies) {
        json_begin_object(json, NULL);
        json_string(json, "label", held->body.label);
        json_unsigned(json, "first", held->first);
        json_begin_array(json, "instructions");
        vec_each (instruction, &held->body.instructions)
            write_instruction(code, instruction, &text, json);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    write_files(code, json);
    if (text.status)
        json->out->status = text.status;
}
