/* What a recorder relies on: held files, growing JIT files and stored tables. And damaged ELF. */
#include "support/testing.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "binary/files.h"
#include "elf/symtab.h"

enum { EVERYTHING = NAME_INLINES | NAME_LINES, CODE = 0x10000 };

static char folder[] = "/tmp/perch-test-XXXXXX";
static int warning_count;

static void count_warning(void *context, const char *message) {
    (void)context;
    (void)message;
    warning_count++;
}

static struct binary_set *new_set(bool live) {
    static const perch_listener listener = {sizeof listener, .note = count_warning};
    warning_count = 0;
    return binary_set_new(&(struct binary_search){.live = live, .listener = &listener});
}

static struct binary *file_binary(struct binary_set *set, const char *path) {
    return binary_set_intern(set, &(struct binary_key){BINARY_FILE, path});
}

static struct place place_at(struct binary *binary, uint64_t offset, uint32_t version,
                             unsigned wants) {
    struct place place;
    assert_true(binary_name(binary, offset, version, wants, &place));
    return place;
}

static const char *name_at(struct binary *binary, uint64_t offset, uint64_t time) {
    struct place place = place_at(binary, offset, binary_version(binary, offset, time), 0);
    return place.frame_count ? place.frames[0].function : "";
}

static void write_file(const char *path, int mode, const void *bytes, size_t size) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | mode, 0600);
    assert_int_equal(file_write_all(fd, bytes, size), 0);
}

static void build_program(const char *flags) {
    char command[PATH_MAX];
    snprintf(command, sizeof command,
             "gcc -O2 -g %s '" TESTS_DIR "/programs/nested_inlines.c' -o program", flags);
    assert_int_equal(system(command), 0);
}

static uint64_t offset_of_mark(struct binary *binary) {
    const struct image *image = binary_image(binary);
    struct elf_table table = elf_table_open(image, ".symtab");
    uint64_t offset = 0;
    for (size_t i = 0; i < table.count; i++)
        if (text_equal(elf_table_get(&table, i).name, "mark"))
            image_vaddr_to_offset(image, elf_table_get(&table, i).value, &offset);
    assert_int_not_equal(offset, 0);
    return offset;
}

static void assert_same_place(struct place a, struct place b) {
    assert_int_equal(a.has_start, b.has_start);
    assert_int_equal(a.function_start, b.function_start);
    assert_int_equal(a.frame_count, b.frame_count);
    for (uint32_t i = 0; i < a.frame_count; i++) {
        assert_string_equal(a.frames[i].function, b.frames[i].function);
        assert_string_equal(a.frames[i].file ? a.frames[i].file : "",
                            b.frames[i].file ? b.frames[i].file : "");
        assert_int_equal(a.frames[i].line, b.frames[i].line);
    }
}

TEST(a_stored_table_names_as_its_binary_did) {
    build_program("");
    struct binary_set *set = new_set(false), *later_set = new_set(false);
    struct binary *binary = file_binary(set, "program");
    struct binary_hit hits[1024];
    uint64_t mark = offset_of_mark(binary);
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        hits[i] = (struct binary_hit){mark - COUNT_OF(hits) / 2 + i};
    struct name_table *table = binary_name_table(binary, hits, COUNT_OF(hits));
    unlink("program");

    assert_true(binary_set_add_table(later_set, table));
    struct binary *stored = file_binary(later_set, "program");
    assert_int_equal(place_at(stored, mark, 0, EVERYTHING).frame_count, 4);
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        for (unsigned wants = 0; wants <= EVERYTHING; wants++)
            assert_same_place(place_at(binary, hits[i].offset, 0, wants),
                              place_at(stored, hits[i].offset, 0, wants));

    struct binary_key other_build = {BINARY_FILE, "program", {1, {1}}};
    assert_string_equal(name_at(binary_set_intern(later_set, &other_build), mark, 0), "");
    binary_set_free(set);
    binary_set_free(later_set);
    name_table_free(table);
}

TEST(a_held_file_that_is_overwritten_is_no_longer_read) {
    build_program("");
    struct binary_set *set = new_set(true);
    struct binary *binary = file_binary(set, "program");
    uint64_t mark = offset_of_mark(binary);
    assert_string_equal(name_at(binary, mark, 0), "work");
    write_file("program", O_TRUNC, "", 0);
    assert_int_equal(place_at(binary, mark + 1, 0, EVERYTHING).frame_count, 0);
    binary_set_flush_warnings(set);
    assert_int_equal(warning_count, 1);
    binary_set_free(set);
}

static void shell(const char *command) {
    assert_int_equal(system(command), 0);
}

/* Changes `victim` once the program has been opened, and its symbols or all its names read. */
static void check_change(const char *victim, const char *change, int stage, bool live) {
    char command[256];
    snprintf(command, sizeof command, "v=%s; %s", victim, change);
    shell("rm -f program*; cp -p old/* .");
    struct binary_set *set = new_set(live), *oracle = new_set(false);
    struct binary *binary = file_binary(set, "program");
    uint64_t mark = offset_of_mark(file_binary(oracle, "whole"));
    assert_non_null(binary_debug_image(binary));
    if (stage)
        place_at(binary, mark, 0, stage == 1 ? 0 : EVERYTHING);
    shell(command);

    struct place place = place_at(binary, mark, 0, EVERYTHING);
    binary_set_flush_warnings(set);
    for (uint32_t i = 0; i < place.frame_count; i++)
        assert_null(strstr(place.frames[i].function, "xx"));
    bool is_in_place = !strstr(change, "mv"), is_split = strstr(victim, "dwo");
    if (!is_in_place && !is_split)
        assert_int_equal(place.frame_count, 4);
    if (place.frame_count)
        assert_string_equal(place.frames[place.frame_count - 1].function, "work");
    else
        assert_int_equal(warning_count, 1);
    assert_in_range(warning_count, 0, 1);
    binary_set_free(set);
    binary_set_free(oracle);
}

/* The new build has the same layout and no build id, so that only its names differ. */
TEST(a_changed_file_gives_its_old_names_or_none) {
    shell(
        "mkdir old new; for d in old new; do (cd $d; test $d = new && f='-Dwork=woxx "
        "-Dmiddle=middxx'; gcc -O2 -g -gsplit-dwarf $f -c '" TESTS_DIR "/programs/"
        "nested_inlines.c' -fdebug-prefix-map=$PWD=. -o program.o; gcc -Wl,--build-id=none "
        "program.o -o whole; "
        "objcopy --only-keep-debug whole program.debug; "
        "objcopy -S --add-gnu-debuglink=program.debug whole program; touch -d 2001-01-01 *); done");
    const char *const victims[] = {"program", "program.debug", "program.dwo"};
    const char *const changes[] = {"cat new/$v >$v", "truncate -s 100 $v", "cp new/$v x; mv x $v"};
    for (unsigned i = 0; i < 3 * 3 * 3 * 2; i++)
        check_change(victims[i % 3], changes[i / 3 % 3], i / 9 % 3, i / 27);
}

static size_t count_descriptors(void) {
    size_t count = 0;
    DIR *listing = opendir("/proc/self/fd");
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/* Its pid is above the kernel's limit, so its process has ended. */
static struct binary *jit_binary(struct binary_set *set) {
    return binary_set_intern(set, &(struct binary_key){BINARY_JIT, "perf.map", .pid = INT_MAX});
}

TEST(a_deleted_perf_map_is_read_as_it_grows_and_takes_no_descriptor) {
    AUTO_CLOSE int fd = open("perf.map", O_WRONLY | O_CREAT, 0600);
    size_t descriptors = count_descriptors();
    struct binary_set *set = new_set(true);
    struct binary *binary = jit_binary(set);
    binary_hold(binary, INT_MAX, 0, 0);
    unlink("perf.map");
    for (unsigned ip = CODE; ip < CODE + 1000; ip++) {
        dprintf(fd, "%x 1 half", ip);
        assert_string_equal(name_at(binary, ip, 0), "half");
        dprintf(fd, " and whole\n");
        assert_string_equal(name_at(binary, ip, 0), "half and whole");
    }
    assert_int_equal(count_descriptors(), descriptors);
    binary_set_free(set);
}

TEST(a_perf_map_that_is_cut_or_rewritten_gives_no_piece_of_a_name) {
    shell("printf '1000 10 first\\n2000 10 second\\n' >perf.map");
    struct binary_set *set = new_set(true);
    struct binary *binary = jit_binary(set);
    binary_hold(binary, INT_MAX, 0, 0);
    shell("truncate -s 25 perf.map");
    assert_string_equal(name_at(binary, 0x1000, 0), "first");
    assert_string_equal(name_at(binary, 0x2000, 0), "");
    binary_set_flush_warnings(set);
    assert_int_equal(warning_count, 1);
    shell("printf '3000 10 named 4000 10 at some length\\n' >perf.map");
    assert_string_equal(name_at(binary, 0x3000, 0), "named 4000 10 at some length");
    assert_string_equal(name_at(binary, 0x4000, 0), "");
    /* The process is gone, so a new file of that name is a later one's. */
    shell("echo 5000 10 third >x; mv x perf.map");
    assert_string_equal(name_at(binary, 0x5000, NS_PER_SECOND), "");
    assert_string_equal(name_at(binary, 0x1000, NS_PER_SECOND), "first");
    binary_set_free(set);
}

static void append_load(uint64_t time, const char name[8]) {
    struct {
        uint32_t type, size;
        uint64_t time, process, address, start, length, serial;
        char name[8];
    } load = {0, sizeof load, time, .start = CODE, .length = 16};
    memcpy(load.name, name, sizeof load.name);
    write_file("jit.dump", O_APPEND, &load, sizeof load);
}

TEST(a_jitdump_that_is_overwritten_cut_or_replaced_keeps_its_names) {
    const uint32_t header[10] = {0x4a695444, 1, sizeof header};
    const char *const changes[] = {"cat other >jit.dump", "truncate -s 99 jit.dump",
                                   "mv other jit.dump"};
    write_file("jit.dump", O_TRUNC, header, sizeof header);
    for (int i = 0; i < 3; i++)
        append_load(100, "foreign");
    shell("mv jit.dump other");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        write_file("jit.dump", O_TRUNC, header, sizeof header);
        append_load(100, "earlier");
        append_load(200, "replace");
        struct binary_set *set = new_set(true);
        struct binary *binary = jit_binary(set);
        binary_add_jitdump(binary, "jit.dump");
        shell(changes[i]);
        assert_string_equal(name_at(binary, CODE, 150), "earlier");
        assert_string_equal(name_at(binary, CODE, NS_PER_SECOND), "replace");
        binary_set_free(set);
    }
}

TEST(code_that_is_listed_late_is_stored_by_time) {
    const uint32_t header[10] = {0x4a695444, 1, sizeof header};
    write_file("jit.dump", O_TRUNC, header, sizeof header);
    struct binary_set *set = new_set(true), *later_set = new_set(false);
    struct binary *binary = jit_binary(set);
    binary_add_jitdump(binary, "jit.dump");
    struct binary_hit hit = {CODE, binary_version(binary, CODE, 250)};
    append_load(100, "earlier");
    append_load(200, "replace");
    struct name_table *table = binary_name_table(binary, &hit, 1);
    unlink("jit.dump");

    assert_true(binary_set_add_table(later_set, table));
    assert_string_equal(name_at(jit_binary(later_set), CODE, 150), "earlier");
    assert_string_equal(name_at(jit_binary(later_set), CODE, 250), "replace");
    binary_set_free(set);
    binary_set_free(later_set);
    name_table_free(table);
}

/* Returns whether the mark still has its four frames. */
static bool name_damaged_copy(const struct out *whole, uint64_t mark, uint64_t *seed) {
    AUTO_FREE uint8_t *copy = memcpy(malloc(whole->size), whole->bytes, whole->size);
    /* Most of the file is padding, in which damage would test nothing. */
    for (int flips = 0; flips < 6;) {
        size_t at = next_random(seed) % whole->size;
        flips += copy[at] != 0;
        copy[at] = copy[at] ? (uint8_t)next_random(seed) : 0;
    }
    write_file("damaged", 0, copy, whole->size);

    struct binary_set *set = new_set(false);
    struct binary *binary = file_binary(set, "damaged");
    for (uint64_t offset = mark - 512; offset < mark + 64; offset += 16) {
        struct place place = place_at(binary, offset, 0, EVERYTHING);
        for (uint32_t i = 0; i < place.frame_count; i++)
            assert_non_null(place.frames[i].function);
    }
    bool is_whole = place_at(binary, mark, 0, EVERYTHING).frame_count == 4;
    binary_set_flush_warnings(set);
    assert_in_range(warning_count, 0, 1);
    binary_set_free(set);
    return is_whole;
}

TEST(damaged_files_cost_at_most_their_names_and_one_warning) {
    enum { COPIES = 1000 };
    const char *const builds[] = {"-gdwarf-4", "-gdwarf-5", "-x c++ -flto"};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        build_program(builds[i]);
        struct binary_set *set = new_set(false);
        uint64_t mark = offset_of_mark(file_binary(set, "program"));
        binary_set_free(set);
        AUTO_OUT struct out whole = out_to_memory();
        assert_int_equal(file_read("program", SIZE_MAX, &whole), 0);
        int whole_count = 0;
        for (int copy = 0; copy < COPIES; copy++)
            whole_count += name_damaged_copy(&whole, mark, &seed);
        assert_in_range(whole_count, 1, COPIES - 1);
    }
}

static int enter_folder(void **state) {
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state) {
    (void)state;
    unlink("program");
    unlink("damaged");
    return rmdir(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_table_names_as_its_binary_did),
        cmocka_unit_test(a_held_file_that_is_overwritten_is_no_longer_read),
        cmocka_unit_test(a_deleted_perf_map_is_read_as_it_grows_and_takes_no_descriptor),
        cmocka_unit_test(a_changed_file_gives_its_old_names_or_none),
        cmocka_unit_test(a_perf_map_that_is_cut_or_rewritten_gives_no_piece_of_a_name),
        cmocka_unit_test(a_jitdump_that_is_overwritten_cut_or_replaced_keeps_its_names),
        cmocka_unit_test(code_that_is_listed_late_is_stored_by_time),
        cmocka_unit_test(damaged_files_cost_at_most_their_names_and_one_warning),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
