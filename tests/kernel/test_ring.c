/* A made-up ring stands in for the hardware that writes to an AUX buffer. */
#include "support/testing.h"

#include "kernel/ring.h"

enum { SIZE = 64 };

struct made_ring {
    struct perf_event_mmap_page page;
    _Alignas(uint64_t) uint8_t data[SIZE];
    uint8_t aux[SIZE];
    struct ring ring;
};

static void set_up(struct made_ring *made) {
    memset(made, 0, sizeof *made);
    made->ring = (struct ring){&made->page, made->data, made->aux, SIZE, SIZE};
}

/* As the hardware would, while there is room. Each byte holds its own position. */
static void write_trace(struct made_ring *made, size_t size) {
    struct perf_event_mmap_page *page = &made->page;
    for (; size && page->aux_head - page->aux_tail < SIZE; size--, page->aux_head++)
        made->aux[page->aux_head % SIZE] = (uint8_t)page->aux_head;
}

TEST(a_trace_comes_whole_in_chunks_of_a_limited_size) {
    struct made_ring made;
    set_up(&made);
    uint64_t seed = 1, position = 0;
    for (int round = 0; round < 500; round++) {
        write_trace(&made, next_random(&seed) % (2 * SIZE));
        size_t limit = 1 + next_random(&seed) % SIZE;
        for (perch_aux_chunk chunk; ring_take_aux(&made.ring, limit, &chunk);) {
            assert_in_range(chunk.size, 1, limit);
            assert_int_equal(chunk.offset, position);
            write_trace(&made, 1); /* it must not reach a chunk that is lent */
            for (size_t i = 0; i < chunk.size; i++)
                assert_int_equal(chunk.bytes[i], (uint8_t)position++);
            if (next_random(&seed) % 4 == 0)
                break;
        }
    }
    assert_true(position > 100 * SIZE);
}

static void write_record(struct made_ring *made, uint16_t stated_size, size_t size) {
    struct perf_event_header header = {.size = stated_size};
    memcpy(made->data + made->page.data_head % SIZE, &header, sizeof header);
    made->page.data_head += size;
}

TEST(a_record_is_copied_only_when_it_wraps) {
    static uint8_t spare[RECORD_MAX_SIZE];
    struct made_ring made;
    set_up(&made);
    size_t size;
    write_record(&made, 40, 40);
    assert_true(ring_refresh(&made.ring));
    assert_ptr_equal(ring_take(&made.ring, spare, &size), made.data);
    assert_int_equal(made.page.data_tail, 0);
    assert_false(ring_refresh(&made.ring));
    assert_int_equal(made.page.data_tail, 40);

    write_record(&made, 40, 40);
    assert_true(ring_refresh(&made.ring));
    assert_ptr_equal(ring_take(&made.ring, spare, &size), spare);
    assert_memory_equal(spare, made.data + 40, 24);
    assert_memory_equal(spare + 24, made.data, 16);
}

TEST(a_broken_header_is_passed_over) {
    struct made_ring made;
    set_up(&made);
    for (uint16_t stated = 0; stated <= 24; stated += 24) {
        write_record(&made, stated, 16);
        assert_true(ring_refresh(&made.ring));
        assert_null(ring_take(&made.ring, NULL, &(size_t){0}));
        assert_false(ring_refresh(&made.ring));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_comes_whole_in_chunks_of_a_limited_size),
        cmocka_unit_test(a_record_is_copied_only_when_it_wraps),
        cmocka_unit_test(a_broken_header_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
