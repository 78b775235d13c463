/* Exact counts on the real kernel. */
#include "kernel/live.h"

#include <linux/bpf.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static volatile uint32_t first, second;

/* Frees the list. */
static perch_counters *open_on(perch_events *events, const perch_target *target,
                               perch_event_options wishes) {
    wishes.size = sizeof wishes;
    perch_counters_options options = {sizeof options, &wishes};
    perch_counters *counters;
    int status = perch_counters_open(events, target, &options, &counters, &error);
    perch_events_free(events);
    assert_ok(status, error);
    return counters;
}

static perch_counters *start(perch_events *events) {
    return open_on(events, NULL, (perch_event_options){.start_enabled = true});
}

static perch_reading read_first(perch_counters *counters) {
    perch_reading reading;
    assert_ok(perch_counters_read(counters, &reading, 1, &error), error);
    return reading;
}

static void call_getppid(unsigned times) {
    for (unsigned i = 0; i < times; i++)
        syscall(SYS_getppid);
}

TEST(each_write_is_one_breakpoint_hit) {
    perch_counters *counters = start(watch(&first));
    write_to(&first, 1234);
    write_to(&second, 99);
    perch_reading reading = read_first(counters);
    assert_int_equal(reading.value, 1234);
    assert_int_equal(reading.accuracy, PERCH_EXACT);
    perch_counters_close(counters);
}

static void probed_function(void) {
    second++;
}

TEST(each_call_is_one_uprobe_hit) {
    need_uprobes();
    char program[4096] = "";
    assert_true(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    perch_events *events = new_events();
    perch_event_definition probe = {sizeof probe, PERCH_EVENT_UPROBE, .path = program,
                                    .function = "probed_function"};
    assert_ok(perch_events_add(events, &probe, &error), error);
    perch_counters *counters = start(events);
    void (*volatile call)(void) = probed_function;
    for (int i = 0; i < 321; i++)
        call();
    assert_int_equal(read_first(counters).value, 321);
    perch_counters_close(counters);
}

TEST(each_system_call_is_one_tracepoint_hit) {
    perch_counters *counters = start(parse("syscalls:sys_enter_getppid"));
    call_getppid(777);
    assert_int_equal(read_first(counters).value, 777);
    perch_counters_close(counters);
}

TEST(a_filter_picks_the_hits) {
    perch_counters *counters = start(parse("syscalls:sys_enter_close"));
    assert_int_equal(perch_counters_set_filter(counters, 0, "no_field == 1", &error), -EINVAL);
    assert_contains(error.message, "no_field == 1");
    assert_ok(perch_counters_set_filter(counters, 0, "fd == 9001", &error), error);
    for (int i = 0; i < 30; i++)
        close(9000 + i % 3);
    assert_int_equal(read_first(counters).value, 10);
    perch_counters_close(counters);
}

TEST(only_what_happens_while_enabled_counts) {
    perch_counters *counters = open_on(watch(&first), NULL, (perch_event_options){0});
    write_to(&first, 1);
    assert_int_equal(read_first(counters).accuracy, PERCH_NEVER_RAN);
    assert_ok(perch_counters_enable(counters, &error), error);
    write_to(&first, 20);
    assert_ok(perch_counters_disable(counters, &error), error);
    write_to(&first, 300);
    assert_ok(perch_counters_switch_own(true, &error), error);
    write_to(&first, 4000);
    assert_ok(perch_counters_switch_own(false, &error), error);
    write_to(&first, 5);
    assert_int_equal(read_first(counters).value, 4020);

    assert_ok(perch_counters_reset(counters, &error), error);
    assert_int_equal(read_first(counters).time_enabled, 0);
    assert_ok(perch_counters_enable(counters, &error), error);
    write_to(&first, 6);
    assert_int_equal(read_first(counters).value, 6);
    perch_counters_close(counters);
}

TEST(a_group_is_switched_and_read_as_one) {
    perch_events *events = watch(&first);
    add_watch(events, &second, true);
    assert_ok(perch_events_parse(events, "task-clock", &error), error);
    perch_counters *counters =
        open_on(events, NULL, (perch_event_options){.read_format = PERF_FORMAT_ID});
    write_to(&second, 1);
    assert_ok(perch_counters_enable(counters, &error), error);
    write_to(&first, 11);
    write_to(&second, 22);
    perch_reading readings[4];
    assert_ok(perch_counters_read(counters, readings, 3, &error), error);
    assert_int_equal(readings[0].value, 11);
    assert_int_equal(readings[1].value, 22);
    assert_int_equal(readings[0].time_running, readings[1].time_running);
    assert_true(readings[2].value > 0);
    assert_int_not_equal(perch_counters_id(counters, 0, 0), perch_counters_id(counters, 1, 0));
    assert_int_equal(perch_counters_read(counters, readings, 4, &error), -EINVAL);
    perch_counters_close(counters);
}

TEST(a_breakpoint_can_be_moved) {
    perch_counters *counters = start(watch(&first));
    write_to(&first, 3);
    perch_events *elsewhere = watch(&second);
    assert_ok(perch_counters_move_breakpoint(counters, 0, elsewhere, &error), error);
    perch_events_free(elsewhere);
    write_to(&first, 40);
    write_to(&second, 500);
    assert_int_equal(read_first(counters).value, 503);
    perch_counters_close(counters);
}

static void *write_seven(void *barrier) {
    if (barrier)
        pthread_barrier_wait(barrier);
    write_to(&first, 7);
    return NULL;
}

static uint64_t count_thread_and_child(perch_event_options options) {
    options.start_enabled = true;
    perch_counters *counters = open_on(watch(&first), NULL, options);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_seven, NULL), 0);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        write_to(&first, 100);
        _exit(0);
    }
    wait(NULL);
    uint64_t count = read_first(counters).value;
    assert_ok(perch_counters_reset(counters, &error), error);
    assert_int_equal(read_first(counters).value, 0);
    perch_counters_close(counters);
    return count;
}

TEST(inheritance_follows_threads_and_children_as_asked) {
    assert_int_equal(count_thread_and_child((perch_event_options){0}), 0);
    assert_int_equal(count_thread_and_child((perch_event_options){.inherit = true}), 107);
    assert_int_equal(count_thread_and_child((perch_event_options){.inherit_threads = true}), 7);
}

/* A thread that has been joined stays listed for a moment. */
static void wait_until_alone(void) {
    struct stat tasks;
    while (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3)
        usleep(1000);
}

TEST(a_process_is_all_its_threads) {
    wait_until_alone();
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_seven, &barrier), 0);
    perch_target target = {sizeof target, .pid = getpid()};
    perch_counters *counters =
        open_on(watch(&first), &target, (perch_event_options){.start_enabled = true});
    write_to(&first, 30);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);

    assert_int_equal(read_first(counters).value, 37);
    assert_null(perch_counters_place(counters, 2));
    for (size_t place = 0; place < 2; place++) {
        perch_reading reading;
        assert_ok(perch_counters_read_place(counters, place, &reading, 1, &error), error);
        assert_int_equal(reading.value,
                         perch_counters_place(counters, place)->tid == getpid() ? 30 : 7);
    }
    assert_false(perch_counters_target_ended(counters));
    perch_counters_close(counters);
}

TEST(a_workload_is_counted_from_its_exec) {
    const char *argv[] = {"env", "-i", "/bin/sh", "-c", "/bin/true; /bin/true; exit 42", NULL};
    perch_events *events = parse("syscalls:sys_enter_exit_group");
    perch_target target = {sizeof target};
    assert_ok(perch_workload_open(argv, NULL, &target.workload, &error), error);
    perch_counters *counters =
        open_on(events, &target, (perch_event_options){.inherit = true, .enable_on_exec = true});
    assert_false(perch_counters_target_ended(counters));
    assert_ok(perch_workload_start(target.workload, &error), error);
    int exit_status;
    assert_int_equal(perch_workload_wait(target.workload, -1, &exit_status, &error), 1);
    assert_int_equal(exit_status, 42);
    assert_true(perch_counters_target_ended(counters));
    assert_int_equal(read_first(counters).value, 3);
    perch_counters_close(counters);
    perch_workload_close(target.workload);
}

/* A program that returns 0, which tells the kernel to drop the hit. */
static int load_dropping_program(void) {
    const struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV | BPF_K}, {BPF_JMP | BPF_EXIT}};
    union bpf_attr program;
    memset(&program, 0, sizeof program);
    program.prog_type = BPF_PROG_TYPE_TRACEPOINT;
    program.insn_cnt = COUNT_OF(code);
    program.insns = (uintptr_t)code;
    program.license = (uintptr_t) "MIT";
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof program);
}

TEST(a_bpf_program_runs_at_each_hit) {
    AUTO_CLOSE int program = load_dropping_program();
    if (program < 0)
        skip_because("cannot load a BPF program: %s", strerror(errno));
    perch_counters *counters = start(parse("syscalls:sys_enter_getpgid"));
    uint32_t id = 0;
    assert_int_equal(perch_counters_query_bpf(counters, 0, &id, 1, &error), 0);
    syscall(SYS_getpgid, 0);
    assert_ok(perch_counters_attach_bpf(counters, 0, program, &error), error);
    syscall(SYS_getpgid, 0);
    assert_int_equal(read_first(counters).value, 1);
    assert_int_equal(perch_counters_query_bpf(counters, 0, &id, 1, &error), 1);
    assert_int_not_equal(id, 0);
    perch_counters_close(counters);
}

TEST(members_count_again_after_the_thread_was_switched_off) {
    perch_events *events = watch(&first);
    add_watch(events, &second, true);
    perch_counters *counters = start(events);
    assert_ok(perch_counters_switch_own(false, &error), error);
    assert_ok(perch_counters_enable(counters, &error), error);
    write_to(&second, 200);
    perch_reading readings[2];
    assert_ok(perch_counters_read(counters, readings, 2, &error), error);
    assert_int_equal(readings[1].value, 200);
    perch_counters_close(counters);
}

TEST(the_descriptor_is_the_kernels) {
    perch_counters *counters = start(watch(&first));
    write_to(&first, 12);
    uint64_t words[3];
    assert_int_equal(read(perch_counters_fd(counters, 0, 0), words, sizeof words), sizeof words);
    assert_int_equal(words[0], 12);
    assert_int_equal(perch_counters_fd(counters, 1, 0), -1);
    perch_counters_close(counters);
}

TEST(a_breakpoint_moves_after_an_exec_and_a_new_period) {
    perch_workload *workload;
    assert_ok(perch_workload_open((const char *[]){"sleep", "60", NULL}, NULL, &workload, &error),
              error);
    perch_target target = {sizeof target, workload};
    perch_counters *counters =
        open_on(watch(&first), &target, (perch_event_options){.period = 5, .enable_on_exec = true});
    assert_ok(perch_workload_start(workload, &error), error);
    while (!read_first(counters).time_enabled)
        usleep(1000);
    perch_events *elsewhere = watch(&second);
    int changed = perch_counters_set_period(counters, 0, 7, &error);
    int moved = perch_counters_move_breakpoint(counters, 0, elsewhere, &error);
    int exit_status;
    kill(perch_workload_pid(workload), SIGKILL);
    perch_workload_wait(workload, -1, &exit_status, NULL);
    assert_ok(MIN(changed, moved), error);
    perch_events_free(elsewhere);
    perch_counters_close(counters);
    perch_workload_close(workload);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_write_is_one_breakpoint_hit),
        cmocka_unit_test(each_call_is_one_uprobe_hit),
        cmocka_unit_test(each_system_call_is_one_tracepoint_hit),
        cmocka_unit_test(a_filter_picks_the_hits),
        cmocka_unit_test(only_what_happens_while_enabled_counts),
        cmocka_unit_test(a_group_is_switched_and_read_as_one),
        cmocka_unit_test(a_breakpoint_can_be_moved),
        cmocka_unit_test(inheritance_follows_threads_and_children_as_asked),
        cmocka_unit_test(a_process_is_all_its_threads),
        cmocka_unit_test(a_workload_is_counted_from_its_exec),
        cmocka_unit_test(a_bpf_program_runs_at_each_hit),
        cmocka_unit_test(members_count_again_after_the_thread_was_switched_off),
        cmocka_unit_test(the_descriptor_is_the_kernels),
        cmocka_unit_test(a_breakpoint_moves_after_an_exec_and_a_new_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
