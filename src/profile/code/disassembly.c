#include "profile/code/disassembly.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"

/* A small function may have been inlined in hundreds of places. */
enum { MINOR_BODY_DIVISOR = 100 };

struct binary_set *disassembly_new_binaries(const perch_input *input, struct image_cache *cache) {
    return binary_set_new(&(struct binary_search){
        .symfs = input->symfs,
        .kallsyms = input->kallsyms,
        .vmlinux = input->vmlinux,
        .debug_dirs = input->debug_dirs,
        .debuginfod = input->debuginfod,
        .listener = input->listener,
        .cache = cache,
    });
}

static const struct profile_frame *frame_at(const struct profile *profile, uint32_t node) {
    return &profile->frames.items[profile->nodes.items[node].key.frame];
}

/* Recursion counts once for each row. */
static void add_once(uint64_t *sum, const struct profile_row **last,
                     const struct profile_row *row) {
    *sum += *last == row ? 0 : row->weight;
    *last = row;
}

/* By a frame's key.code. The first stands for the frames that have none. */
struct body_sums {
    struct body body;
    const struct profile_row *last_total, *last_wanted;
};

static void add_to_bodies(struct disassembly *disassembly, const struct profile_row *row,
                          struct body_sums *all) {
    const struct profile *profile = disassembly->profile;
    bool is_sampled = true, is_in_function = false, is_own = false;
    all[frame_at(profile, row->key.node)->key.code].body.self += row->weight;
    for (uint32_t node = row->key.node; node != NO_ID;
         node = profile->nodes.items[node].key.parent) {
        const struct frame_key *frame = &frame_at(profile, node)->key;
        struct body_sums *sums = &all[frame->code];
        add_once(&sums->body.total, &sums->last_total, row);
        if (frame->label == disassembly->function) {
            add_once(&sums->body.wanted, &sums->last_wanted, row);
            is_in_function = true;
            is_own |= is_sampled;
        }
        is_sampled &= !!(frame->flags & FRAME_INLINE);
    }
    disassembly->total += is_in_function ? row->weight : 0;
    disassembly->self += is_own ? row->weight : 0;
}

static int costliest_first(const void *left, const void *right) {
    const struct body *a = left, *b = right;
    return a->wanted != b->wanted ? COMPARE(b->wanted, a->wanted)
                                  : COMPARE(a->origin->start, b->origin->start);
}

void disassembly_note_frame(struct body *body, const struct profile_frame *frame) {
    body->origin = frame->code;
    body->binary_name = frame->key.binary_name;
    body->last_offset = MAX(body->last_offset, frame->key.offset);
    if (!body->label || !(frame->key.flags & FRAME_INLINE))
        body->label = frame->key.label;
}

static bool find_bodies(struct disassembly *disassembly) {
    const struct profile *profile = disassembly->profile;
    AUTO_FREE struct body_sums *all = calloc(profile->codes.count + 1, sizeof *all);
    if (!all)
        return false;
    vec_each (frame, &profile->frames)
        disassembly_note_frame(&all[frame->key.code].body, frame);
    vec_each (row, &profile->rows)
        add_to_bodies(disassembly, row, all);
    for (size_t i = 1; i <= profile->codes.count; i++)
        if (all[i].last_wanted && !vec_push(&disassembly->bodies, all[i].body))
            return false;
    vec_sort(&disassembly->bodies, costliest_first);
    while (disassembly->bodies.count > 1 &&
           vec_last(&disassembly->bodies)->wanted < disassembly->total / MINOR_BODY_DIVISOR) {
        disassembly->bodies.count--;
        disassembly->minor_count++;
    }
    return true;
}

/* A recording without a wall clock was over by the time that its file was last written. */
static uint64_t end_of(const struct profile_origin *origin) {
    struct stat file;
    if (origin->has_wall_clock)
        return origin->last_time + (uint64_t)origin->wall_clock_offset;
    if (!origin->path || stat(origin->path, &file) < 0)
        return 0;
    return (uint64_t)file.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)file.st_mtim.tv_nsec;
}

uint64_t disassembly_recorded_by(const struct profile *profile) {
    uint64_t earliest = 0;
    vec_each (origin, &profile->origins) {
        uint64_t end = end_of(origin);
        earliest = end && (!earliest || end < earliest) ? end : earliest;
    }
    return earliest;
}

static int read_bodies(struct disassembly *disassembly, perch_error *error) {
    uint64_t recorded_by = disassembly_recorded_by(disassembly->profile);
    perch_error first = {0}, cause;
    bool has_code = false;
    vec_each (body, &disassembly->bodies) {
        int status =
            body_read(body, disassembly->binaries, recorded_by, &disassembly->arena, &cause);
        has_code |= status == 0;
        if (status == 0)
            continue;
        first = first.code ? first : cause;
        if (status == -ENOMEM ||
            !(body->problem = arena_format(&disassembly->arena, "%s", cause.message)))
            return fail_memory(error);
    }
    if (has_code)
        return 0;
    return fail(error, first.code ? first.reason : PERCH_NOT_FOUND, "cannot disassemble %s: %s",
                disassembly->function,
                first.code ? first.message : "the profile does not say where its code is");
}

/* Where a frame lies. */
struct site {
    struct body *body;
    struct body_instruction *instruction;
    bool is_after_call; /* the frame's address is the last byte of the instruction */
    bool is_misplaced;  /* or else, it is not the first */
};

struct call_sum {
    struct call_sum_key {
        struct body_instruction *instruction;
        const char *callee;
    } key;
    uint64_t weight;
};

struct charger {
    struct site *sites;   /* by frame */
    struct map last_rows; /* by instruction */
    TABLE(struct call_sum) calls;
};

static void charger_free(struct charger *charger) {
    free(charger->sites);
    map_free(&charger->last_rows);
    table_free(&charger->calls);
}

static struct site site_of(const struct disassembly *disassembly,
                           const struct profile_frame *frame) {
    vec_each (body, &disassembly->bodies) {
        if (body->origin != frame->code || body->problem)
            continue;
        uint64_t distance = frame->key.offset - body->origin->start;
        struct body_instruction *found = body_at(body, distance);
        uint64_t byte = found ? body->instructions.items[0].vaddr + distance - found->vaddr : 0;
        bool is_after_call = byte && found->kind == INSTRUCTION_CALL && byte + 1 == found->size;
        return (struct site){body, found, is_after_call, !found || (byte && !is_after_call)};
    }
    return (struct site){0};
}

static bool charge_call(struct charger *charger, const struct site *site, const char *callee,
                        uint64_t weight) {
    if (!callee || !site->is_after_call)
        return true;
    struct call_sum_key key = {site->instruction, callee};
    uint32_t id = table_intern(&charger->calls, &key);
    if (id != NO_ID)
        charger->calls.items[id].weight += weight;
    return id != NO_ID;
}

static bool charge_row(struct charger *charger, const struct profile *profile,
                       const struct profile_row *row) {
    const struct profile_node *nodes = profile->nodes.items;
    const struct site *leaf = &charger->sites[nodes[row->key.node].key.frame];
    if (leaf->instruction)
        leaf->instruction->self += row->weight;
    if (leaf->is_misplaced)
        leaf->body->misplaced += row->weight;
    const char *callee = NULL;
    for (uint32_t node = row->key.node; node != NO_ID; node = nodes[node].key.parent) {
        const struct frame_key *frame = profile_frame_of(profile, node);
        const struct site *site = &charger->sites[nodes[node].key.frame];
        uintptr_t key = (uintptr_t)site->instruction;
        if (key && map_get_pointer(&charger->last_rows, key) != row) {
            site->instruction->total += row->weight;
            if (!map_put_pointer(&charger->last_rows, key, row) ||
                !charge_call(charger, site, callee, row->weight))
                return false;
        }
        callee = frame->flags & FRAME_INLINE ? callee : frame->label;
    }
    return true;
}

static int heaviest_first(const void *left, const void *right) {
    const struct call_sum *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : strcmp(a->key.callee, b->key.callee);
}

static bool charge_instructions(struct disassembly *disassembly) {
    const struct profile *profile = disassembly->profile;
    CLEANUP(charger_free)
    struct charger charger = {calloc(profile->frames.count, sizeof(struct site))};
    if (!charger.sites)
        return false;
    for (size_t i = 0; i < profile->frames.count; i++)
        charger.sites[i] = site_of(disassembly, &profile->frames.items[i]);
    vec_each (row, &profile->rows)
        if (!charge_row(&charger, profile, row))
            return false;
    vec_sort(&charger.calls, heaviest_first);
    vec_each (call, &charger.calls) {
        if (call->key.instruction->sampled_callee)
            call->key.instruction->has_other_callees = true;
        else
            call->key.instruction->sampled_callee = call->key.callee;
    }
    return true;
}

int disassembly_read(struct disassembly *disassembly, perch_error *error) {
    int status = find_bodies(disassembly) ? read_bodies(disassembly, error) : fail_memory(error);
    return status < 0 || charge_instructions(disassembly) ? status : fail_memory(error);
}

void disassembly_free(struct disassembly *disassembly) {
    vec_each (body, &disassembly->bodies)
        vec_free(&body->instructions);
    vec_free(&disassembly->bodies);
    arena_free(&disassembly->arena);
}
