#include "binary/machine_code.h"

#include <sys/stat.h>

#include "base/error.h"
#include "binary/elf_names.h"
#include "binary/jit.h"
#include "binary/members.h"
#include "elf/demangle.h"
#include "elf/got.h"

struct code_origin code_origin_of(struct binary *binary, uint64_t start, uint32_t version) {
    const struct name_table *stored = binary->own->stored;
    /* The id of whatever file lies at the path now would prove nothing. */
    struct code_origin origin = {binary->key, binary->key.build_id, start};
    origin.author = binary->own->set->search.author;
    if (!origin.build_id.size && stored)
        origin.build_id = stored->key.build_id;
    if (version)
        jit_describe(binary, version, &origin);
    return origin;
}

bool code_origin_equal(const struct code_origin *a, const struct code_origin *b) {
    return a->start == b->start && a->time == b->time && binary_key_equal(&a->binary, &b->binary) &&
           perch_build_id_equal(&a->build_id, &b->build_id);
}

uint64_t code_origin_hash(const struct code_origin *origin) {
    return hash_word(hash_word(binary_key_hash(&origin->binary), origin->start), origin->time);
}

static int fail_without_image(struct binary *binary, perch_error *error) {
    const struct warning *warning = binary->cached->warning;
    if (binary->cached->out_of_memory)
        return fail_memory(error);
    if (binary->key.kind == BINARY_KERNEL)
        return fail(error, PERCH_NOT_FOUND,
                    "the kernel's code is read from the vmlinux of the recorded build; install its "
                    "debug package, or name it with --vmlinux");
    const char *cause = !warning                                 ? "is missing"
                        : warning->problem == BINARY_OTHER_BUILD ? "is not the build that ran"
                        : warning->problem == BINARY_FORBIDDEN
                            ? "is not open to both this user and the recording's owner"
                            : "is not a sound ELF file";
    return fail(error, PERCH_NOT_FOUND,
                "%s %s; name a folder with the recorded build with --symfs, or try --debuginfod",
                binary->key.path, cause);
}

/* An inode proves little: a linker that replaces its output often gets the old number again. */
static bool may_be_rebuilt(const struct machine_code *code) {
    struct stat status;
    return !code->origin->build_id.size && code->binary->key.kind == BINARY_FILE &&
           code->recorded_by && stat(code->image->path, &status) == 0 &&
           (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec >
               code->recorded_by;
}

static int find_in_image(struct machine_code *code, perch_error *error) {
    enum { LONGEST_FUNCTION = 16 << 20 };
    struct binary *binary = code->binary;
    const struct image *image = code->image = binary_image(binary);
    if (!image)
        return fail_without_image(binary, error);
    if (!image_is_intact(image))
        return fail(error, PERCH_NOT_FOUND, "%s has been overwritten", image->path);
    if (may_be_rebuilt(code))
        return fail(error, PERCH_NOT_FOUND,
                    "%s is newer than the recording, which has no build id to check it by",
                    image->path);
    uint64_t start = code->origin->start;
    binary = code->binary = binary_member(binary, &start);
    if (!(image = code->image = binary_image(binary)))
        return fail_without_image(binary, error);
    if (elf_vaddr(binary, start, &code->vaddr))
        code->bytes = image_range(image, code->vaddr, LONGEST_FUNCTION);
    code->machine = image->machine;
    if (binary->cached->out_of_memory)
        return fail_memory(error);
    return cursor_left(&code->bytes)
               ? 0
               : fail(error, PERCH_NOT_FOUND, "%s has no code at that address", image->path);
}

static int find_in_jitdump(struct machine_code *code, perch_error *error) {
    const char *path = code->origin->jitdump;
    if (!path)
        return fail(error, PERCH_NOT_FOUND,
                    "a perf map holds no code; have the runtime write a jitdump, as Node.js does "
                    "with --perf-prof");
    if (!code->binary->own->set->search.live)
        binary_add_jitdump(code->binary, path);
    if (!jit_read_code(code))
        return fail_memory(error);
    return code->bytes.size
               ? 0
               : fail(error, PERCH_NOT_FOUND,
                      "%s is missing, cannot be read, or lacks the code that ran", path);
}

int machine_code_find(struct binary_set *set, struct machine_code *code, perch_error *error) {
    struct binary_key key = code->origin->binary;
    /* A live set holds the files that run, under the keys that it knows. Any other serves
     * many recordings, and searches with the rights of this one's owner. */
    if (!set->search.live) {
        key.build_id = code->origin->build_id;
        set->search.author = code->origin->author;
    }
    if (key.kind == BINARY_MODULE)
        return fail(error, PERCH_NOT_FOUND, "the code of kernel modules is not read");
    if (!(code->binary = binary_set_intern(set, &key)))
        return fail_memory(error);
    return key.kind == BINARY_JIT ? find_in_jitdump(code, error) : find_in_image(code, error);
}

void machine_code_free(struct machine_code *code) {
    out_free(&code->copy);
}

static bool find_offset(const struct machine_code *code, uint64_t vaddr, uint64_t *offset) {
    if (code->binary->key.kind == BINARY_FILE)
        return image_vaddr_to_offset(code->image, vaddr, offset);
    *offset = code->image ? vaddr - code->vaddr + code->origin->start : vaddr;
    return true;
}

bool machine_code_name(const struct machine_code *code, uint64_t vaddr, struct arena *arena,
                       struct code_target *target) {
    uint64_t offset;
    struct place place = {0};
    if (find_offset(code, vaddr, &offset) &&
        !binary_name(code->binary, offset, binary_version(code->binary, offset, code->origin->time),
                     0, &place))
        return false;
    if (!place.frame_count)
        return true;
    target->function = arena_format(arena, "%s", place.frames[place.frame_count - 1].function);
    target->distance = place.has_start ? offset - place.function_start : 0;
    return target->function;
}

bool machine_code_name_slot(const struct machine_code *code, uint64_t slot, struct arena *arena,
                            struct code_target *target) {
    struct got_entry entry;
    if (!code->image || !got_find(code->image, slot, &entry))
        return true;
    if (!entry.import[0])
        return machine_code_name(code, entry.vaddr, arena, target);
    struct demangled buffer;
    target->function = arena_format(arena, "%s", demangle(entry.import, &buffer));
    return target->function;
}
