#include "support/testing.h"

#include "machine/machine.h"
#include "records/abi.h"
#include "records/codec.h"

static int set_up(void **state) {
    struct machine *machine = *state = calloc(1, sizeof *machine);
    machine->binaries = binary_set_new(&(struct binary_search){0});
    return 0;
}

static int tear_down(void **state) {
    struct machine *machine = *state;
    machine_free(machine);
    binary_set_free(machine->binaries);
    free(machine);
    return 0;
}

static void map(struct machine *machine, int32_t pid, const char *path, uint64_t start,
                uint64_t end, uint64_t offset) {
    perch_record_mmap mmap = {start, end - start, offset, path};
    perch_record record = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, .pid = pid, .tid = pid,
                           .mmap = &mmap};
    assert_true(machine_apply_mmap(machine, &record, NULL));
}

static void map_data(struct machine *machine, const char *path) {
    perch_record_mmap mmap = {0x1000, 0x1000, 0, path};
    perch_record record = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA,
                           .pid = 1, .tid = 1, .mmap = &mmap};
    assert_true(machine_apply_mmap(machine, &record, NULL));
}

static void task(struct machine *machine, uint32_t type, int32_t pid, int32_t tid, int32_t parent) {
    perch_record_task body = {.parent_pid = parent, .parent_tid = parent};
    assert_true(
        machine_apply_task(machine, &(perch_record){type, .pid = pid, .tid = tid, .task = &body}));
}

static void exec(struct machine *machine, int32_t pid, const char *name) {
    perch_record_comm comm = {name};
    perch_record record = {PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, .pid = pid, .tid = pid,
                           .comm = &comm};
    assert_true(machine_apply_task(machine, &record));
}

static const struct space *space_of(struct machine *machine, int32_t pid) {
    return &machine_thread(machine, pid, pid)->process->maps->space;
}

static void assert_mapped(const struct space *space, uint64_t ip, const char *path,
                          uint64_t offset) {
    const struct mapping *mapping = space_find(space, ip);
    assert_non_null(mapping);
    assert_string_equal(mapping->binary->key.path, path);
    assert_int_equal(mapping_offset(mapping, ip), offset);
}

TEST(a_mapping_splits_the_one_under_it) {
    map(*state, 1, "/a", 0x1000, 0x9000, 0x100000);
    uint32_t id = space_of(*state, 1)->id;
    map(*state, 1, "/c", 0x9000, 0xa000, 0);
    assert_int_equal(space_of(*state, 1)->id, id);
    map(*state, 1, "/b", 0x3000, 0x4000, 0);
    const struct space *space = space_of(*state, 1);
    assert_int_not_equal(space->id, id);
    assert_mapped(space, 0x2fff, "/a", 0x101fff);
    assert_mapped(space, 0x3000, "/b", 0);
    assert_mapped(space, 0x4000, "/a", 0x103000);
    assert_null(space_find(space, 0xa000));
}

TEST(a_space_keeps_its_id_while_only_data_changes) {
    map_data(*state, "/a");
    uint32_t id = space_of(*state, 1)->id;
    map_data(*state, "/b");
    assert_int_equal(space_of(*state, 1)->id, id);
    assert_mapped(space_of(*state, 1), 0x1000, "/b", 0);

    map(*state, 1, "/code", 0x1000, 0x2000, 0);
    uint32_t with_code = space_of(*state, 1)->id;
    assert_int_not_equal(with_code, id);
    map_data(*state, "/c");
    assert_int_not_equal(space_of(*state, 1)->id, with_code);
}

TEST(random_mappings_agree_with_a_page_table) {
    enum { PAGES = 64 };
    static const char *const paths[] = {"/a", "/b", "/c"};
    const char *path_of[PAGES] = {0};
    uint64_t offset_of[PAGES], seed = 1;
    for (int step = 0; step < 500; step++) {
        uint64_t start = next_random(&seed) % PAGES, end = start + 1 + next_random(&seed) % 9;
        uint64_t offset = next_random(&seed) % 4;
        end = MIN(end, PAGES);
        map(*state, 1, paths[step % 3], start, end, offset);
        for (uint64_t page = start; page < end; page++) {
            path_of[page] = paths[step % 3];
            offset_of[page] = offset + page - start;
        }
        for (uint64_t page = 0; page < PAGES; page++)
            if (path_of[page])
                assert_mapped(space_of(*state, 1), page, path_of[page], offset_of[page]);
    }
}

TEST(fork_copies_and_exec_clears) {
    exec(*state, 1, "parent");
    map(*state, 1, "/a", 0x1000, 0x2000, 0);
    task(*state, PERF_RECORD_FORK, 2, 2, 1);
    map(*state, 1, "/b", 0x2000, 0x3000, 0);
    assert_string_equal(machine_thread(*state, 2, 2)->comm, "parent");
    assert_mapped(space_of(*state, 2), 0x1000, "/a", 0);
    assert_null(space_find(space_of(*state, 2), 0x2000));
    exec(*state, 2, "child");
    assert_null(space_find(space_of(*state, 2), 0x1000));
    assert_mapped(space_of(*state, 1), 0x1000, "/a", 0);
}

TEST(a_reused_pid_starts_afresh) {
    exec(*state, 1, "shell");
    task(*state, PERF_RECORD_FORK, 2, 2, 1);
    map(*state, 2, "//anon", 0x1000, 0x2000, 0);
    const struct binary *old = space_find(space_of(*state, 2), 0x1000)->binary;
    task(*state, PERF_RECORD_EXIT, 2, 2, 1);
    task(*state, PERF_RECORD_FORK, 2, 2, 1);
    assert_null(space_find(space_of(*state, 2), 0x1000));
    map(*state, 2, "//anon", 0x1000, 0x2000, 0);
    assert_ptr_not_equal(space_find(space_of(*state, 2), 0x1000)->binary, old);
}

TEST(the_dead_are_dropped_but_a_surviving_thread_keeps_its_maps) {
    struct machine *machine = *state;
    map(machine, 1, "/a", 0x1000, 0x2000, 0);
    task(machine, PERF_RECORD_FORK, 1, 2, 1);
    task(machine, PERF_RECORD_EXIT, 1, 1, 0);
    for (int32_t pid = 10; pid < 5000; pid++) {
        task(machine, PERF_RECORD_FORK, pid, pid, 1);
        task(machine, PERF_RECORD_EXIT, pid, pid, 1);
    }
    assert_in_range(machine->threads.count, 1, EXITED_THREADS_KEPT + 1);
    assert_mapped(&machine_thread(machine, 1, 2)->process->maps->space, 0x1000, "/a", 0);
}

TEST(moved_text_keeps_its_file) {
    map(*state, 1, "/program", 0x1000, 0x3000, 0x1000);
    map(*state, 1, "/library", 0x8000, 0x9000, 0);
    map(*state, 1, "//anon", 0x2000, 0x9000, 0x2000);
    assert_mapped(space_of(*state, 1), 0x2000, "/program", 0x2000);
    assert_mapped(space_of(*state, 1), 0x3000, "/tmp/perf-1.map", 0x3000);
    assert_mapped(space_of(*state, 1), 0x8000, "/tmp/perf-1.map", 0x8000);

    map(*state, 2, "/anon_hugepage (deleted)", 0x200000, 0x400000, 0);
    map(*state, 2, "/program", 0x400000, 0x500000, 0x200000);
    assert_mapped(space_of(*state, 2), 0x200010, "/program", 0x10);
}

/* Replaces the machine by the one that its records make. Returns their number. */
static size_t replay(void **state) {
    struct event_list events = {0};
    AUTO_OUT struct out records = out_to_memory();
    struct announcer announcer = {event_list_add(&events, &(struct attr){0}, NULL), &records};
    void *next;
    set_up(&next);
    assert_true(machine_announce(*state, &announcer, next));
    struct decoder *decoder = decoder_new(&events, HOST_BIG_ENDIAN);
    size_t count = 0, position = 0;
    for (perch_record *record; next_record_of(&records, &position, decoder, &record, NULL) > 0;
         count++)
        assert_true(machine_apply(next, record, NULL));
    decoder_free(decoder);
    event_list_free(&events);
    tear_down(state);
    *state = next;
    return count;
}

TEST(its_records_make_the_same_machine_again_and_again) {
    map(*state, KERNEL_PID, "[kernel.kallsyms]_stext", 0xf000, 0xff00, 0xf000);
    map(*state, KERNEL_PID, "[ext4]", 0xff00, 0xffff, 0);
    perch_record_ksymbol symbol = {0xe000, 16, .name = "bpf_prog"};
    assert_true(
        machine_apply(*state, &(perch_record){PERF_RECORD_KSYMBOL, .ksymbol = &symbol}, NULL));
    exec(*state, 1, "server");
    map(*state, 1, "/program", 0x8000, 0x9000, 0);
    map(*state, 1, "/library", 0x2000, 0x3000, 0x5000);
    map(*state, 1, "//anon", 0x1000, 0x2000, 0); /* just where the library's start would be */
    task(*state, PERF_RECORD_FORK, 1, 2, 1);
    task(*state, PERF_RECORD_EXIT, 1, 1, 0);
    task(*state, PERF_RECORD_FORK, 3, 3, 2);
    task(*state, PERF_RECORD_EXIT, 3, 3, 2);
    for (int round = 0; round < 300; round++)
        assert_int_equal(replay(state), 7);

    struct machine *machine = *state;
    const struct thread *thread = machine_find_thread(machine, 2);
    assert_int_equal(machine->threads.count, 1);
    assert_string_equal(thread->comm, "server");
    assert_string_equal(thread->process->program->key.path, "/program");
    assert_mapped(&thread->process->maps->space, 0x1000, "/tmp/perf-1.map", 0x1000);
    assert_mapped(&thread->process->maps->space, 0x2000, "/library", 0x5000);
    assert_mapped(&machine->modules->space, 0xff01, "[ext4]", 1);
    assert_int_equal(machine->kernel->key.anchor_ip, 0xf000);
}

#define MACHINE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_mapping_splits_the_one_under_it),
        MACHINE_TEST(a_space_keeps_its_id_while_only_data_changes),
        MACHINE_TEST(random_mappings_agree_with_a_page_table),
        MACHINE_TEST(fork_copies_and_exec_clears),
        MACHINE_TEST(a_reused_pid_starts_afresh),
        MACHINE_TEST(the_dead_are_dropped_but_a_surviving_thread_keeps_its_maps),
        MACHINE_TEST(moved_text_keeps_its_file),
        MACHINE_TEST(its_records_make_the_same_machine_again_and_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
