#include "unit/testing.h"

#include "sampler/perf/perf_merge.h"

struct switch_record {
    struct perf_event_header header;
    uint64_t thread, time_ns, cpu;
};

enum { CAPACITY = 128 };

/* One ring, whose records are timed 1, 2, 3... */
struct rig {
    struct perf_event_mmap_page control;
    struct switch_record records[CAPACITY];
    uint64_t now_ns;
    struct perf_ring ring;
    struct perf_merge merge;
    int64_t gaps, gap_ns; /* that the reader was told of, and the time of the record before */
};

/* Like the kernel, it drops what does not fit. */
static void write_records(struct rig *rig, int count)
{
    for (; count--; rig->now_ns++) {
        uint64_t head = rig->control.data_head;
        if (head - rig->control.data_tail == sizeof rig->records)
            continue;
        rig->records[head / sizeof *rig->records % CAPACITY] = (struct switch_record){
            {PERF_RECORD_SWITCH, 0, sizeof *rig->records}, 1, rig->now_ns + 1};
        rig->control.data_head += sizeof *rig->records;
    }
}

static void read_records(struct rig *rig, int count)
{
    for (const struct merge_source *source; count-- && (source = perf_merge_next(&rig->merge));)
        if (merge_source_is_before_gap(source)) {
            rig->gaps++;
            rig->gap_ns = source->record.time_ns;
        }
}

/* The reader takes `read` of 50 records, is held up while `late` more come, and then goes on. */
static void assert_gap(int read, int late, int64_t gap_ns)
{
    static struct rig rig;
    rig = (struct rig){.ring = {.cpu = PERF_ANY_CPU,
                                .control = &rig.control,
                                .data = (uint8_t *)rig.records,
                                .size = sizeof rig.records}};
    array_push(&rig.merge.sources,
               (struct merge_source){.ring = &rig.ring, .role = PERF_ROLE_TASKS});
    write_records(&rig, 50);
    perf_merge_begin(&rig.merge, (int64_t)rig.now_ns);
    read_records(&rig, read);
    write_records(&rig, late);
    read_records(&rig, CAPACITY);
    perf_merge_begin(&rig.merge, (int64_t)rig.now_ns);
    read_records(&rig, 2 * CAPACITY);
    assert_int_equal(rig.gaps, gap_ns > 0);
    assert_int_equal(rig.gap_ns, gap_ns);
    assert_int_equal(rig.merge.may_have_filled[PERF_ROLE_TASKS], gap_ns > 0);
    perf_merge_free(&rig.merge);
}

TEST(a_ring_that_fills_during_a_pass_or_after_it_has_a_gap_after_its_last_record)
{
    assert_gap(0, 300, CAPACITY);
    assert_gap(11, 300, 10 + CAPACITY);
    assert_gap(51, 300, 50 + CAPACITY);
}

TEST(a_ring_that_never_fills_has_none_however_much_goes_through_it)
{
    assert_gap(45, 100, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_ring_that_fills_during_a_pass_or_after_it_has_a_gap_after_its_last_record),
        cmocka_unit_test(a_ring_that_never_fills_has_none_however_much_goes_through_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
