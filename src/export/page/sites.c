#include "export/page/sites.h"

#include "export/packed.h"
#include "export/picture.h"

static uint32_t add_frame(struct sites *sites, const struct frame_key *frame) {
    struct page_frame_key key = {frame->label, NO_ID, frame->flags & ~FRAME_INTERPRETER};
    /* A comparison keeps the names of binaries, and not their paths. */
    struct page_binary_key binary = {frame->binary ? frame->binary : frame->binary_name,
                                     frame->binary_name};
    if (binary.name && (key.binary = table_intern(&sites->binaries, &binary)) == NO_ID)
        return NO_ID;
    return table_intern(&sites->frames, &key);
}

bool sites_gather(struct sites *sites, const struct profile *profile, struct page_code *code) {
    vec_each (frame, &profile->frames) {
        const struct frame_key *key = &frame->key;
        struct page_site site = {
            .frame = add_frame(sites, key),
            .line = key->line,
            .file = key->file ? page_code_add_file(code, key->file) + 1 : 0,
            .instruction = (uint32_t)key->offset,
            .is_interpreter = key->flags & FRAME_INTERPRETER,
        };
        if (site.frame == NO_ID || (key->file && !site.file) || !vec_push(&sites->all, site))
            return false;
    }
    return true;
}

void sites_free(struct sites *sites) {
    table_free(&sites->binaries);
    table_free(&sites->frames);
    vec_free(&sites->all);
}

static void write_frame(const struct page_frame_key *frame, struct json *json) {
    static const char *const kinds[] = {
        [CODE_USER] = "user", [CODE_INLINE] = "inline",   [CODE_KERNEL] = "kernel",
        [CODE_JIT] = "jit",   [CODE_UNNAMED] = "unnamed", [CODE_MARK] = "mark",
    };
    json_begin_object(json, NULL);
    json_string(json, "label", frame->label);
    if (frame->binary != NO_ID)
        json_unsigned(json, "binary", frame->binary);
    json_string(json, "kind", kinds[code_kind_of(&(struct frame_key){.flags = frame->flags})]);
    if (frame->flags & FRAME_INLINE)
        json_bool(json, "inlined", true);
    json_end_object(json);
}

void sites_write(const struct sites *sites, struct json *json) {
    json_begin_array(json, "binaries");
    vec_each (binary, &sites->binaries) {
        json_begin_object(json, NULL);
        json_string(json, "path", binary->key.path);
        json_string(json, "name", binary->key.name);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_array(json, "frames");
    vec_each (frame, &sites->frames)
        write_frame(&frame->key, json);
    json_end_array(json);

    json_begin_object(json, "sites");
    PACK_COLUMN(json, "frame", &sites->all, item->frame);
    PACK_COLUMN(json, "file", &sites->all, item->file);
    PACK_COLUMN(json, "line", &sites->all, item->line);
    PACK_COLUMN(json, "instruction", &sites->all, item->instruction);
    PACK_COLUMN(json, "interpreter", &sites->all, item->is_interpreter);
    json_end_object(json);
}
