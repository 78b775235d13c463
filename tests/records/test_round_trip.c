/* For random attrs and records in both byte orders, decoding what was encoded gives it back. */
#include "support/testing.h"

#include <errno.h>
#include <perch/codec.h>

#include "records/codec.h"
#include "records/fast_sample.h"

enum { ROUNDS = 300, LONGEST_LIST = 5, EVENT_ID = 77 };

struct maker {
    uint64_t seed;
    struct arena arena;
};

static uint64_t any(struct maker *maker) {
    return next_random(&maker->seed);
}

static size_t any_count(struct maker *maker) {
    return any(maker) % (LONGEST_LIST + 1);
}

static void *any_bytes(struct maker *maker, size_t size) {
    uint8_t *bytes = arena_alloc(&maker->arena, size + 1, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)any(maker);
    return bytes;
}

static const char *any_text(struct maker *maker, size_t longest) {
    size_t length = any(maker) % (longest + 1);
    char *text = any_bytes(maker, length);
    for (size_t i = 0; i < length; i++)
        text[i] |= 1;
    return text;
}

static struct attr any_attr(struct maker *maker) {
    struct attr attr = *(struct attr *)any_bytes(maker, sizeof attr);
    attr.size = sizeof attr;
    attr.sample_type &= (PERF_SAMPLE_MAX - 1) | SAMPLE_SERVER_PIDS;
    if (any(maker) % 2)
        attr.sample_type &= FAST_FIELDS;
    return attr;
}

/* Makes up a member of the first record, or else checks that the second has the same. Each type is
 * spelled out here by its members, apart from the layouts that are under test. */
struct pair {
    struct maker *maker;
    const struct attr *attr;
    perch_record *made;
    const perch_record *decoded;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are paths to members. */
#define VALUE(member, value)                                                                       \
    do {                                                                                           \
        if (pair->decoded)                                                                         \
            assert_int_equal(pair->decoded->member, pair->made->member);                           \
        else                                                                                       \
            memcpy((void *)&pair->made->member, &(__typeof__(pair->made->member)){value},          \
                   sizeof pair->made->member);                                                     \
    } while (0)
#define NUMBER(member) VALUE(member, any(pair->maker))
#define COUNT(member) VALUE(member, any_count(pair->maker))
#define TEXT(member, longest)                                                                      \
    (pair->decoded ? assert_string_equal(pair->decoded->member, pair->made->member)                \
                   : (void)(*(const char **)&pair->made->member = any_text(pair->maker, longest)))
#define ITEMS(member, count)                                                                       \
    (pair->decoded ? (void)0                                                                       \
                   : (void)(pair->made->member = arena_alloc(&pair->maker->arena, (count) + 1,     \
                                                             sizeof *pair->made->member)))
#define ARRAY(member, count)                                                                       \
    (pair->decoded ? assert_memory_equal(pair->decoded->member, pair->made->member,                \
                                         (count) * sizeof *pair->made->member)                     \
                   : (void)(pair->made->member =                                                   \
                                any_bytes(pair->maker, (count) * sizeof *pair->made->member)))
#define LIST(member, count_member)                                                                 \
    COUNT(count_member);                                                                           \
    ARRAY(member, pair->made->count_member)

static void task(struct pair *pair) {
    NUMBER(pid);
    NUMBER(tid);
}

static void identity(struct pair *pair, bool body_has_task) {
    uint64_t fields = pair->attr->sample_type;
    if (pair->decoded)
        assert_int_equal(pair->decoded->known,
                         known_fields(fields) | (body_has_task ? PERF_SAMPLE_TID : 0));
    if (fields & PERF_SAMPLE_TID && body_has_task) {
        NUMBER(running_pid);
        NUMBER(running_tid);
    } else if (fields & PERF_SAMPLE_TID) {
        task(pair);
    }
    if (fields & PERF_SAMPLE_TIME)
        NUMBER(time);
    if (fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER))
        VALUE(id, EVENT_ID);
    if (fields & PERF_SAMPLE_STREAM_ID)
        NUMBER(stream_id);
    if (fields & PERF_SAMPLE_CPU)
        NUMBER(cpu);
}

#define READ_VALUES(body)                                                                          \
    uint64_t format = pair->attr->read_format;                                                     \
    VALUE(body->value_count, format &PERF_FORMAT_GROUP ? any_count(pair->maker) : 1);              \
    VALUE(body->time_enabled, format &PERF_FORMAT_TOTAL_TIME_ENABLED ? any(pair->maker) : 0);      \
    VALUE(body->time_running, format &PERF_FORMAT_TOTAL_TIME_RUNNING ? any(pair->maker) : 0);      \
    ITEMS(body->values, pair->made->body->value_count);                                            \
    for (size_t i = 0; i < pair->made->body->value_count; i++) {                                   \
        NUMBER(body->values[i].value);                                                             \
        VALUE(body->values[i].id, format &PERF_FORMAT_ID ? any(pair->maker) : 0);                  \
        VALUE(body->values[i].lost, format &FORMAT_LOST ? any(pair->maker) : 0);                   \
    }

#define REGISTERS(member, wanted)                                                                  \
    VALUE(sample->member.abi, any(pair->maker) % 3);                                               \
    VALUE(sample->member.mask, pair->made->sample->member.abi ? (wanted) : 0);                     \
    ARRAY(sample->member.values, __builtin_popcountll(pair->made->sample->member.mask))

#define FIELD(bit, member)                                                                         \
    VALUE(sample->member, pair->attr->sample_type &(bit) ? any(pair->maker) : 0)

static void sample_numbers(struct pair *pair) {
    FIELD(PERF_SAMPLE_IP, ip);
    FIELD(PERF_SAMPLE_ADDR, address);
    FIELD(PERF_SAMPLE_DATA_SRC, data_source);
    FIELD(PERF_SAMPLE_TRANSACTION, transaction);
    FIELD(PERF_SAMPLE_PHYS_ADDR, physical_address);
    FIELD(PERF_SAMPLE_CGROUP, cgroup);
    FIELD(PERF_SAMPLE_DATA_PAGE_SIZE, data_page_size);
    FIELD(PERF_SAMPLE_CODE_PAGE_SIZE, code_page_size);
    FIELD(PERF_SAMPLE_WEIGHT_STRUCT, weight2);
    FIELD(PERF_SAMPLE_WEIGHT_STRUCT, weight3);
    uint64_t fields = pair->attr->sample_type;
    VALUE(sample->period, fields & PERF_SAMPLE_PERIOD ? any(pair->maker) : pair->attr->period);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
        VALUE(sample->weight, (uint32_t)any(pair->maker));
    else
        FIELD(PERF_SAMPLE_WEIGHT, weight);
}

static void sample_branches(struct pair *pair) {
    LIST(sample->branches, sample->branch_count);
    if (pair->attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        NUMBER(sample->branch_index);
    if (pair->attr->branch_sample_type & SAMPLE_BRANCH_COUNTERS)
        ARRAY(sample->branch_counters, pair->made->sample->branch_count);
}

static void sample(struct pair *pair) {
    uint64_t fields = pair->attr->sample_type;
    const perch_record_sample *made = pair->made->sample;
    identity(pair, false);
    sample_numbers(pair);
    if (fields & PERF_SAMPLE_READ) {
        READ_VALUES(sample);
    }
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        LIST(sample->chain, sample->chain_count);
        VALUE(sample->stack_id, made->chain_count ? 0 : any(pair->maker) % 2 * 12345);
    }
    if (fields & PERF_SAMPLE_RAW) {
        VALUE(sample->raw_size, any_count(pair->maker) * 8 + 4);
        ARRAY(sample->raw, made->raw_size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        sample_branches(pair);
    if (fields & PERF_SAMPLE_REGS_USER) {
        REGISTERS(user_registers, pair->attr->sample_regs_user);
    }
    if (fields & PERF_SAMPLE_REGS_INTR) {
        REGISTERS(interrupt_registers, pair->attr->sample_regs_intr);
    }
    if (fields & SAMPLE_SERVER_PIDS) {
        LIST(sample->server_pids, sample->server_pid_count);
    }
    if (fields & PERF_SAMPLE_STACK_USER) {
        VALUE(sample->stack_room, any_count(pair->maker) * 8);
        VALUE(sample->stack_size, any(pair->maker) % (made->stack_room + 1));
        ARRAY(sample->stack, made->stack_size);
    }
    if (fields & PERF_SAMPLE_AUX) {
        VALUE(sample->aux_size, any_count(pair->maker) * 8);
        ARRAY(sample->aux, made->aux_size);
    }
}

#define BUILD_ID(member, length)                                                                   \
    VALUE(member.size, length);                                                                    \
    for (size_t i = 0; i < sizeof pair->made->member.bytes; i++)                                   \
    VALUE(member.bytes[i], i < pair->made->member.size ? any(pair->maker) : 0)

static void mapping(struct pair *pair) {
    NUMBER(mmap->start);
    NUMBER(mmap->length);
    NUMBER(mmap->offset);
    TEXT(mmap->path, 40);
}

static void mapping2(struct pair *pair) {
    mapping(pair);
    NUMBER(mmap->protection);
    NUMBER(mmap->flags);
    if (pair->made->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        BUILD_ID(mmap->build_id, any(pair->maker) % 21);
        return;
    }
    NUMBER(mmap->major);
    NUMBER(mmap->minor);
    NUMBER(mmap->inode);
    NUMBER(mmap->inode_generation);
}

static void nothing(struct pair *pair) {
    (void)pair;
}

static void lost_samples(struct pair *pair) {
    NUMBER(lost->count);
}

static void lost(struct pair *pair) {
    NUMBER(lost->id);
    NUMBER(lost->count);
}

static void comm(struct pair *pair) {
    TEXT(comm->name, 15);
}

static void fork_or_exit(struct pair *pair) {
    NUMBER(task->parent_pid);
    NUMBER(task->parent_tid);
    NUMBER(task->time);
}

static void throttle(struct pair *pair) {
    NUMBER(throttle->time);
    NUMBER(throttle->id);
    NUMBER(throttle->stream_id);
}

static void read_values(struct pair *pair) {
    READ_VALUES(read);
}

static void aux(struct pair *pair) {
    NUMBER(aux->offset);
    NUMBER(aux->size);
    NUMBER(aux->flags);
}

static void switch_cpu_wide(struct pair *pair) {
    NUMBER(context_switch->other_pid);
    NUMBER(context_switch->other_tid);
}

static void namespaces(struct pair *pair) {
    LIST(namespaces->items, namespaces->count);
}

static void ksymbol(struct pair *pair) {
    NUMBER(ksymbol->start);
    NUMBER(ksymbol->length);
    NUMBER(ksymbol->kind);
    NUMBER(ksymbol->flags);
    TEXT(ksymbol->name, 40);
}

static void bpf(struct pair *pair) {
    NUMBER(bpf->kind);
    NUMBER(bpf->flags);
    NUMBER(bpf->program_id);
    ARRAY(bpf->tag, 8);
}

static void cgroup(struct pair *pair) {
    NUMBER(cgroup->id);
    TEXT(cgroup->path, 40);
}

static void text_poke(struct pair *pair) {
    NUMBER(text_poke->ip);
    LIST(text_poke->old_bytes, text_poke->old_size);
    LIST(text_poke->new_bytes, text_poke->new_size);
}

static void aux_output(struct pair *pair) {
    NUMBER(aux_output->hardware_id);
}

static void deferred(struct pair *pair) {
    NUMBER(deferred->cookie);
    LIST(deferred->chain, deferred->chain_count);
}

static void header_attr(struct pair *pair) {
    enum { SIZE = sizeof(struct attr) };
    if (pair->decoded) {
        assert_memory_equal(pair->decoded->attr->attr, pair->made->attr->attr, SIZE);
    } else {
        struct perf_event_attr *attr = any_bytes(pair->maker, SIZE);
        attr->size = SIZE;
        pair->made->attr->attr = attr;
    }
    LIST(attr->ids, attr->id_count);
}

static void event_type(struct pair *pair) {
    NUMBER(event_type->config);
    TEXT(event_type->name, 63);
}

static void payload(struct pair *pair) {
    LIST(payload, payload_size);
}

static void build_id(struct pair *pair) {
    NUMBER(build_id->pid);
    BUILD_ID(build_id->id, pair->made->misc & MISC_BUILD_ID_SIZE ? any(pair->maker) % 21 : 20);
    TEXT(build_id->path, 40);
}

static void id_index(struct pair *pair) {
    LIST(id_index->entries, id_index->count);
    const perch_record_id_index *made = pair->made->id_index;
    VALUE(id_index->has_guests, made->count && any(pair->maker) % 2);
    for (size_t i = 0; !made->has_guests && i < made->count; i++) {
        VALUE(id_index->entries[i].machine_pid, 0);
        VALUE(id_index->entries[i].vcpu, 0);
    }
}

static void auxtrace_info(struct pair *pair) {
    NUMBER(auxtrace_info->kind);
    LIST(auxtrace_info->words, auxtrace_info->word_count);
}

static void auxtrace(struct pair *pair) {
    NUMBER(auxtrace->offset);
    NUMBER(auxtrace->reference);
    NUMBER(auxtrace->index);
    NUMBER(auxtrace->tid);
    NUMBER(auxtrace->cpu);
    NUMBER(auxtrace->pid);
    payload(pair);
}

static void auxtrace_error(struct pair *pair) {
    NUMBER(auxtrace_error->kind);
    NUMBER(auxtrace_error->code);
    NUMBER(auxtrace_error->cpu);
    NUMBER(auxtrace_error->pid);
    NUMBER(auxtrace_error->tid);
    NUMBER(auxtrace_error->ip);
    TEXT(auxtrace_error->message, 64);
    VALUE(auxtrace_error->version, any(pair->maker) % 3);
    if (pair->made->auxtrace_error->version >= 1)
        NUMBER(auxtrace_error->time);
    if (pair->made->auxtrace_error->version >= 2) {
        NUMBER(auxtrace_error->machine_pid);
        NUMBER(auxtrace_error->vcpu);
    }
}

static void thread_map(struct pair *pair) {
    COUNT(thread_map->count);
    ITEMS(thread_map->threads, pair->made->thread_map->count);
    for (size_t i = 0; i < pair->made->thread_map->count; i++) {
        NUMBER(thread_map->threads[i].tid);
        TEXT(thread_map->threads[i].name, 16);
    }
}

#define CPUS(member, count_member)                                                                 \
    COUNT(count_member);                                                                           \
    ITEMS(member, pair->made->count_member);                                                       \
    for (size_t i = 0; i < pair->made->count_member; i++)                                          \
    VALUE(member[i], (int32_t)(any(pair->maker) % 9) * 1000 - 1)

/* NOLINTEND(bugprone-macro-parentheses) */

static void cpu_map(struct pair *pair) {
    CPUS(cpu_map->cpus, cpu_map->count);
}

static void stat_config(struct pair *pair) {
    LIST(stat_config->settings, stat_config->count);
}

static void stat_values(struct pair *pair) {
    NUMBER(stat->id);
    NUMBER(stat->cpu_index);
    NUMBER(stat->thread_index);
    NUMBER(stat->value);
    NUMBER(stat->time_enabled);
    NUMBER(stat->time_running);
}

static void stat_round(struct pair *pair) {
    NUMBER(stat_round->kind);
    NUMBER(stat_round->time);
}

static void event_update(struct pair *pair) {
    NUMBER(event_update->id);
    VALUE(event_update->kind, any(pair->maker) % 5);
    uint64_t kind = pair->made->event_update->kind;
    if (kind == PERCH_UPDATE_UNIT || kind == PERCH_UPDATE_NAME) {
        TEXT(event_update->text, 40);
    } else if (kind == PERCH_UPDATE_SCALE) {
        VALUE(event_update->scale, (uint32_t)any(pair->maker));
    } else if (kind == PERCH_UPDATE_CPUS) {
        CPUS(event_update->cpus, event_update->cpu_count);
    } else {
        LIST(event_update->bytes, event_update->size);
    }
}

static void time_conv(struct pair *pair) {
    NUMBER(time_conv->shift);
    NUMBER(time_conv->multiplier);
    NUMBER(time_conv->zero);
    NUMBER(time_conv->cycles);
    NUMBER(time_conv->mask);
    NUMBER(time_conv->has_zero);
    NUMBER(time_conv->is_short);
}

static void data(struct pair *pair) {
    LIST(data->bytes, data->size);
}

static void feature(struct pair *pair) {
    NUMBER(data->feature);
    data(pair);
}

static void bpf_metadata(struct pair *pair) {
    TEXT(bpf_metadata->program, 512);
    COUNT(bpf_metadata->count);
    ITEMS(bpf_metadata->notes, pair->made->bpf_metadata->count);
    for (size_t i = 0; i < pair->made->bpf_metadata->count; i++) {
        TEXT(bpf_metadata->notes[i].key, 64);
        TEXT(bpf_metadata->notes[i].value, 256);
    }
}

static void schedstat(struct pair *pair) {
    bool is_cpu = pair->made->type == PERCH_RECORD_SCHEDSTAT_CPU;
    NUMBER(schedstat->time);
    NUMBER(schedstat->cpu);
    NUMBER(schedstat->version);
    VALUE(schedstat->domain, is_cpu ? 0 : any(pair->maker));
    VALUE(schedstat->count, is_cpu ? 9 : any_count(pair->maker));
    ITEMS(schedstat->counters, pair->made->schedstat->count);
    for (size_t i = 0; i < pair->made->schedstat->count; i++)
        VALUE(schedstat->counters[i], any(pair->maker) >> (is_cpu && i >= 6 ? 0 : 32));
}

static const struct type {
    void (*members)(struct pair *pair);
    bool has_task;
} types[] = {
    [1] = {mapping, true},
    {lost},
    {comm, true},
    {fork_or_exit, true},
    {throttle},
    {throttle},
    {fork_or_exit, true},
    {read_values, true},
    {sample},
    {mapping2, true},
    {aux},
    {nothing, true},
    {lost_samples},
    {nothing},
    {switch_cpu_wide},
    {namespaces, true},
    {ksymbol},
    {bpf},
    {cgroup},
    {text_poke},
    {aux_output},
    {deferred},
    [64] = {header_attr},
    {event_type},
    {payload},
    {build_id},
    {nothing},
    {id_index},
    {auxtrace_info},
    {auxtrace},
    {auxtrace_error},
    {thread_map},
    {cpu_map},
    {stat_config},
    {stat_values},
    {stat_round},
    {event_update},
    {time_conv},
    {feature},
    {data},
    {nothing},
    {data},
    {bpf_metadata},
    {schedstat},
    {schedstat},
};

static void all_members(struct pair *pair) {
    uint32_t type = pair->made->type;
    NUMBER(misc);
    types[type].members(pair);
    if (types[type].has_task)
        task(pair);
    if (type != PERF_RECORD_SAMPLE && type < 64 && pair->attr->flags & ATTR_SAMPLE_ID_ALL)
        identity(pair, types[type].has_task);
}

/* A record that is cut anywhere is refused or read as a shorter one, but never past its end. */
static void cut_everywhere(const perch_event *event, const uint8_t *bytes, size_t size,
                           bool big_endian) {
    struct event_list events = {0};
    assert_non_null(event_list_add(&events, &event->attr, NULL));
    struct decoder *decoder = decoder_new(&events, big_endian);
    for (size_t kept = 1; kept < size; kept += 3) {
        AUTO_FREE uint8_t *cut = memcpy(malloc(kept), bytes, kept);
        perch_record *record;
        int status = record_decode(decoder, cut, kept, &record, NULL);
        assert_true(status == -EBADMSG || (status == 0 && kept >= RECORD_HEADER_SIZE));
    }
    decoder_free(decoder);
    event_list_free(&events);
}

static void assert_same_description(const perch_record *a, const perch_record *b) {
    AUTO_FREE char *first = NULL;
    AUTO_FREE char *second = NULL;
    assert_int_equal(perch_record_describe(a, PERCH_JSON_LINE, &first, NULL), 0);
    assert_int_equal(perch_record_describe(b, PERCH_JSON_LINE, &second, NULL), 0);
    assert_string_equal(first, second);
}

static void round_trip(struct maker *maker, uint32_t type, bool big_endian) {
    static _Alignas(8) uint8_t buffer[RECORD_MAX_SIZE];
    struct attr attr = any_attr(maker);
    _Alignas(8) uint8_t host_attr[sizeof attr];
    assert_true(attr_to_bytes(&attr, host_attr, sizeof attr, HOST_BIG_ENDIAN));
    perch_error error;
    perch_decoder *decoder;
    const perch_event *event;
    assert_ok(perch_decoder_new(big_endian, &decoder, &error), error);
    assert_ok(perch_decoder_add_event(decoder, "made", host_attr, NULL, 0, &event, &error), error);

    struct pair pair = {maker, &attr};
    assert_ok(perch_record_new(type, event, &pair.made, &error), error);
    pair.made->big_endian = big_endian;
    all_members(&pair);

    uint8_t *bytes = buffer + any(maker) % 2; /* hiperf's records are not aligned */
    size_t size, position = 0;
    perch_record *decoded, *copy;
    assert_ok(perch_record_encode(pair.made, big_endian, bytes, sizeof buffer - 1, &size, &error),
              error);
    assert_int_equal(perch_decoder_next(decoder, bytes, size, &position, &decoded, &error), 1);
    assert_int_equal(position, size);
    pair.decoded = decoded;
    all_members(&pair);

    assert_ok(perch_record_copy(decoded, &copy, &error), error);
    assert_same_description(decoded, copy);
    if (any(maker) % 8 == 0)
        cut_everywhere(event, bytes, decoded->size, big_endian);
    memset(bytes, 0, size);
    pair.decoded = copy;
    all_members(&pair);

    perch_record_free(copy);
    perch_record_free(pair.made);
    perch_decoder_free(decoder);
    arena_reset(&maker->arena);
}

TEST(every_type_comes_back) {
    struct maker maker = {1};
    assert_null(perch_record_type_name(COUNT_OF(types)));
    for (uint32_t type = 0; type < COUNT_OF(types); type++) {
        assert_int_equal(types[type].members != NULL, perch_record_type_name(type) != NULL);
        assert_true(layout_find(type)->body_size <= sizeof(perch_record_sample));
        int rounds = type == PERF_RECORD_SAMPLE ? 20 * ROUNDS : ROUNDS;
        for (int i = 0; types[type].members && i < rounds; i++)
            round_trip(&maker, type, i % 2);
    }
    arena_free(&maker.arena);
}

TEST(attrs_come_back_at_every_size) {
    struct maker maker = {2};
    for (uint32_t size = PERF_ATTR_SIZE_VER0; size <= 200; size += 4) {
        for (int i = 0; i < 20; i++) {
            struct attr attr = any_attr(&maker), decoded;
            AUTO_OUT struct out out = {.big_endian = i % 2};
            attr_encode(&attr, &out, size);
            struct cursor cursor = cursor_over(out.bytes, out.size, out.big_endian);
            attr_decode(&cursor, &decoded);
            assert_false(cursor.failed || cursor_left(&cursor));

            attr.size = size;
            if (size < sizeof attr && size % 8 == 0)
                memset((char *)&attr + size, 0, sizeof attr - size);
            assert_memory_equal(&decoded, &attr,
                                size % 8 ? MIN(size - 4, sizeof attr) : sizeof attr);
        }
    }
    arena_free(&maker.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_comes_back),
        cmocka_unit_test(attrs_come_back_at_every_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
