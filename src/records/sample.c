/* The layout of a sample, and of the id trailer that repeats some of its fields. */
#include "records/layout.h"
#include "records/parts.h"

enum { WEIGHT2_SHIFT = 32, WEIGHT3_SHIFT = 48 };

static void walk_identifier(struct walk *walk, uint64_t fields) {
    if (fields & PERF_SAMPLE_IDENTIFIER)
        walk_number(walk, fields & PERF_SAMPLE_ID ? NULL : "id", walk->record->id, DECIMAL);
}

static void walk_ids_and_cpu(struct walk *walk, uint64_t fields) {
    if (fields & PERF_SAMPLE_ID)
        walk_member(walk, walk->record, id, DECIMAL);
    if (fields & PERF_SAMPLE_STREAM_ID)
        walk_member(walk, walk->record, stream_id, DECIMAL);
    if (fields & PERF_SAMPLE_CPU) {
        walk_member(walk, walk->record, cpu, DECIMAL);
        walk_value(walk, NULL, 0, sizeof(uint32_t), DECIMAL);
    }
}

void walk_trailer(struct walk *walk) {
    uint64_t fields = walk->attr->sample_type;
    if (walk->direction == DECODING) {
        /* Writers pad names in different ways, and some of the records that they make up have no
         * trailer at all. */
        size_t size =
            __builtin_popcountll(fields & (IDENTITY_FIELDS | PERF_SAMPLE_IDENTIFIER)) * WORD_SIZE;
        if (size > cursor_left(&walk->cursor))
            return;
        cursor_seek(&walk->cursor, walk->cursor.size - size);
    }
    if (fields & PERF_SAMPLE_TID && walk->has_task) {
        walk_member(walk, walk->record, running_pid, SIGNED);
        walk_member(walk, walk->record, running_tid, SIGNED);
    } else if (fields & PERF_SAMPLE_TID) {
        walk_task(walk);
    }
    if (fields & PERF_SAMPLE_TIME)
        walk_member(walk, walk->record, time, DECIMAL);
    walk_ids_and_cpu(walk, fields);
    walk_identifier(walk, fields);
    walk_set(walk, walk->record->known, walk->record->known | known_fields(fields));
}

static void walk_times(struct walk *walk, uint64_t *time_enabled, uint64_t *time_running) {
    if (walk->attr->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        walk_number(walk, "time_enabled", *time_enabled, DECIMAL);
    if (walk->attr->read_format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        walk_number(walk, "time_running", *time_running, DECIMAL);
}

void walk_read_values(struct walk *walk, uint64_t *time_enabled, uint64_t *time_running,
                      const perch_read_value **values, size_t *count) {
    uint64_t format = walk->attr->read_format;
    if (format & PERF_FORMAT_GROUP) {
        walk_count(walk, count, WORD_SIZE, WORD_SIZE);
        walk_times(walk, time_enabled, time_running);
    } else {
        walk_set(walk, *count, 1);
        if (*count != 1)
            walk->problem = "its event has no group, so it takes exactly one counter value";
    }

    walk_each (item, walk, "values", *values, *count) {
        walk_member(walk, item, value, DECIMAL);
        if (!(format & PERF_FORMAT_GROUP))
            walk_times(walk, time_enabled, time_running);
        if (format & PERF_FORMAT_ID)
            walk_member(walk, item, id, DECIMAL);
        if (format & FORMAT_LOST)
            walk_member(walk, item, lost, DECIMAL);
    }
}

/* Bytes after their size. An encoder pads them to the next word, and counts the padding in. */
static void walk_sized_bytes(struct walk *walk, const char *name, const uint8_t **bytes,
                             size_t *size, size_t width) {
    size_t padded = align_up(width + *size, WORD_SIZE) - width;
    walk_count(walk, &padded, width, 1);
    walk_set(walk, *size, padded);
    walk_bytes(walk, name, bytes, *size);
    walk_padding(walk, padded - *size);
}

static void walk_parts(struct walk *walk, const char *name, uint64_t word, enum part_set set) {
    if (walk->direction == DESCRIBING)
        describe_parts(walk->describer, name, word, set);
}

static void walk_branches(struct walk *walk, perch_record_sample *sample) {
    static const uint8_t flag_widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 0};
    walk_count(walk, &sample->branch_count, WORD_SIZE, sizeof(perch_branch));
    if (walk->attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        walk_member(walk, sample, branch_index, SIGNED);
    walk_each (branch, walk, "branches", sample->branches, sample->branch_count) {
        walk_member(walk, branch, from, HEX);
        walk_member(walk, branch, to, HEX);
        walk_bit_fields(walk, "flags", (uint64_t *)&branch->flags, flag_widths);
        walk_parts(walk, NULL, branch->flags, BRANCH_PARTS);
    }
    if (walk->attr->branch_sample_type & SAMPLE_BRANCH_COUNTERS)
        walk_words(walk, "branch_counters", &sample->branch_counters, sample->branch_count, HEX);
}

/* Vector registers and then predicate registers, each kind with a count and a length in words. */
static void skip_simd_registers(struct cursor *cursor) {
    uint64_t words = 0;
    for (int kind = 0; kind < 2; kind++) {
        uint64_t count = (uint16_t)cursor_u64(cursor);
        words += count * (uint16_t)cursor_u64(cursor);
    }
    cursor_skip(cursor, words * WORD_SIZE);
}

static void walk_registers(struct walk *walk, const char *name, perch_registers *registers,
                           uint64_t mask) {
    walk_begin_group(walk, name);
    walk_member(walk, registers, abi, DECIMAL);
    if (registers->abi) {
        walk_set(walk, registers->mask, mask);
        if (walk->direction == DESCRIBING)
            describe_number(walk->describer, "mask", registers->mask, HEX);
        if (registers->mask == mask)
            walk_words(walk, "values", &registers->values, __builtin_popcountll(mask), HEX);
        else
            walk->problem = "its registers are not those that its event samples";
    }
    if (walk->direction == DECODING && registers->abi & SAMPLE_REGS_ABI_SIMD) {
        skip_simd_registers(&walk->cursor);
        registers->abi &= ~SAMPLE_REGS_ABI_SIMD;
    }
    walk_end_group(walk);
}

/* An unwinder reads a stack as words, so those are what changes byte order. */
static void encode_swapped_stack(struct out *out, const perch_record_sample *sample) {
    struct cursor stack = cursor_over(sample->stack, sample->stack_size, !out->big_endian);
    bool is_32_bit = sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_32;
    while (!is_32_bit && cursor_left(&stack) >= sizeof(uint64_t))
        out_u64(out, cursor_u64(&stack));
    while (cursor_left(&stack) >= sizeof(uint32_t))
        out_u32(out, cursor_u32(&stack));
    out_bytes(out, stack.bytes + stack.at, cursor_left(&stack));
}

static void walk_stack(struct walk *walk, perch_record_sample *sample) {
    uint64_t wanted = MAX(sample->stack_room, align_up(sample->stack_size, WORD_SIZE));
    size_t room = walk_expect(walk, walk_value(walk, "stack_room", wanted, WORD_SIZE, DECIMAL), 1);
    if (!room)
        return;
    size_t filled = walk->direction == DECODING ? room : sample->stack_size;
    if (walk->direction == ENCODING && walk->out->big_endian != walk->record->big_endian)
        encode_swapped_stack(walk->out, sample);
    else
        walk_bytes(walk, "stack", &sample->stack, filled);
    walk_padding(walk, room - filled);
    uint64_t size = walk_value(walk, "stack_size", sample->stack_size, WORD_SIZE, DECIMAL);
    walk_set(walk, sample->stack_room, room);
    walk_set(walk, sample->stack_size, MIN(size, room));
}

/* The three weights make the same word in either byte order. */
static void walk_weights(struct walk *walk, perch_record_sample *sample) {
    uint64_t word = (uint32_t)sample->weight | (uint64_t)sample->weight2 << WEIGHT2_SHIFT |
                    (uint64_t)sample->weight3 << WEIGHT3_SHIFT;
    word = walk_value(walk, NULL, word, WORD_SIZE, DECIMAL);
    walk_set(walk, sample->weight, (uint32_t)word);
    walk_set(walk, sample->weight2, (uint16_t)(word >> WEIGHT2_SHIFT));
    walk_set(walk, sample->weight3, (uint16_t)(word >> WEIGHT3_SHIFT));
    if (walk->direction == DESCRIBING) {
        walk_member(walk, sample, weight, DECIMAL);
        walk_member(walk, sample, weight2, DECIMAL);
        walk_member(walk, sample, weight3, DECIMAL);
    }
}

static void walk_later_fields(struct walk *walk, perch_record_sample *sample, uint64_t fields) {
    if (fields & PERF_SAMPLE_RAW)
        walk_sized_bytes(walk, "raw", &sample->raw, &sample->raw_size, sizeof(uint32_t));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        walk_branches(walk, sample);
    if (fields & PERF_SAMPLE_REGS_USER)
        walk_registers(walk, "user_registers", &sample->user_registers,
                       walk->attr->sample_regs_user);
    if (fields & SAMPLE_SERVER_PIDS) {
        walk_count(walk, &sample->server_pid_count, WORD_SIZE, WORD_SIZE);
        walk_words(walk, "server_pids", &sample->server_pids, sample->server_pid_count, DECIMAL);
    }
    if (fields & PERF_SAMPLE_STACK_USER)
        walk_stack(walk, sample);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
        walk_weights(walk, sample);
    else if (fields & PERF_SAMPLE_WEIGHT)
        walk_member(walk, sample, weight, DECIMAL);
    if (fields & PERF_SAMPLE_DATA_SRC) {
        walk_member(walk, sample, data_source, HEX);
        walk_parts(walk, "memory", sample->data_source, MEMORY_PARTS);
    }
    if (fields & PERF_SAMPLE_TRANSACTION) {
        walk_member(walk, sample, transaction, HEX);
        walk_parts(walk, "abort", sample->transaction, TRANSACTION_PARTS);
    }
    if (fields & PERF_SAMPLE_REGS_INTR)
        walk_registers(walk, "interrupt_registers", &sample->interrupt_registers,
                       walk->attr->sample_regs_intr);
    if (fields & PERF_SAMPLE_PHYS_ADDR)
        walk_member(walk, sample, physical_address, HEX);
    if (fields & PERF_SAMPLE_CGROUP)
        walk_member(walk, sample, cgroup, DECIMAL);
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
        walk_member(walk, sample, data_page_size, DECIMAL);
    if (fields & PERF_SAMPLE_CODE_PAGE_SIZE)
        walk_member(walk, sample, code_page_size, DECIMAL);
    if (fields & PERF_SAMPLE_AUX)
        walk_sized_bytes(walk, "aux", &sample->aux, &sample->aux_size, WORD_SIZE);
}

/* No bit of sample_type announces hiperf's stack id: it is a last word after an empty chain. */
static bool has_stack_id(const struct walk *walk, const perch_record_sample *sample) {
    if (sample->chain_count || !(walk->attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return false;
    return walk->direction == DECODING ? cursor_left(&walk->cursor) == WORD_SIZE
                                       : sample->stack_id != 0;
}

void walk_sample(struct walk *walk) {
    perch_record_sample *sample = walk->record->sample;
    uint64_t fields = walk->attr->sample_type;
    walk_set(walk, sample->fields, fields);
    walk_set(walk, walk->record->known, walk->record->known | known_fields(fields));

    walk_identifier(walk, fields);
    if (fields & PERF_SAMPLE_IP)
        walk_member(walk, sample, ip, HEX);
    if (fields & PERF_SAMPLE_TID)
        walk_task(walk);
    if (fields & PERF_SAMPLE_TIME)
        walk_member(walk, walk->record, time, DECIMAL);
    if (fields & PERF_SAMPLE_ADDR)
        walk_member(walk, sample, address, HEX);
    walk_ids_and_cpu(walk, fields);
    if (fields & PERF_SAMPLE_PERIOD)
        walk_member(walk, sample, period, DECIMAL);
    else
        walk_set(walk, sample->period, walk->attr->period);
    if (fields & PERF_SAMPLE_READ)
        walk_read_values(walk, &sample->time_enabled, &sample->time_running, &sample->values,
                         &sample->value_count);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        walk_count(walk, &sample->chain_count, WORD_SIZE, WORD_SIZE);
        walk_words(walk, "chain", &sample->chain, sample->chain_count, HEX);
    }
    walk_later_fields(walk, sample, fields);
    if (has_stack_id(walk, sample))
        walk_member(walk, sample, stack_id, HEX);
}
