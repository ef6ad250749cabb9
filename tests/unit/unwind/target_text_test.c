#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>

#include "proc/proc.h"
#include "target/maps_text.h"
#include "target/name_table.h"
#include "target/syscall_text.h"

static const char *name_at(const struct name_table *table, uint64_t address)
{
    uint64_t start;
    const char *name = name_table_find(table, address, &start);
    return name ? name : "(none)";
}

static void maps_lines_keep_spaces_and_newlines_in_paths(void **state)
{
    (void)state;
    char text[] = "55d0-55e0 r-xp 00002000 fe:01 4711      /opt/my app\\012x (deleted)\n"
                  "nonsense\n"
                  "7f00-7f80 rw-p 00000000 00:00 0\n";
    char *rest = text;
    struct target_mapping mapping;
    bool executable;
    assert_true(maps_text_next(&rest, &mapping, &executable) && executable);
    assert_int_equal(mapping.start, 0x55d0);
    assert_int_equal(mapping.length, 0x10);
    assert_int_equal(mapping.file_offset, 0x2000);
    assert_int_equal(mapping.device_major, 0xfe);
    assert_int_equal(mapping.inode, 4711);
    assert_string_equal(mapping.path, "/opt/my app\nx (deleted)");
    assert_true(maps_text_next(&rest, &mapping, &executable) && !executable);
    assert_string_equal(mapping.path, "");
    assert_false(maps_text_next(&rest, &mapping, &executable));
}

static void a_syscall_file_gives_registers_only_for_a_blocked_thread(void **state)
{
    (void)state;
    struct registers registers;
    assert_true(syscall_text_parse("0 0x3 0x4 0x5 0x6 0x7 0x8 0x7ffc10 0x401000\n", &registers));
    assert_int_equal(registers.values[REGISTER_DI], 3);
    assert_int_equal(registers.values[REGISTER_SP], 0x7ffc10);
    assert_int_equal(registers.values[REGISTER_IP], 0x401000);
    assert_false(registers.known & REGISTER_BIT(REGISTER_FP));
    assert_true(syscall_text_parse("-1 0x7ffc20 0x402000\n", &registers));
    assert_int_equal(registers.known, REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP));
    assert_false(syscall_text_parse("running\n", &registers));
    assert_false(syscall_text_parse("-1 0x0 0x0\n", &registers));
}

static void a_name_cannot_pose_as_a_field(void **state)
{
    (void)state;
    assert_string_equal(proc_stat_field("7 (a) R 1 (b) S 42", 4), "42");
    assert_string_equal(proc_status_field("Name:\tUid: 0\nUid:\t1000", "Uid"), "1000");
    assert_string_equal(proc_status_field("Name:\tx\n", "Uid"), "");
}

static void a_perf_map_is_read_in_whole_lines(void **state)
{
    (void)state;
    static const char text[] = "1000 20 JS:*work app.js:3\n"
                               "not a line\n"
                               "0x2000 0x1F Interpreter\n"
                               "3000 10 unfini";
    struct name_table table = {0};
    assert_int_equal(name_table_add_perf_map(&table, text, strlen(text)),
                     strstr(text, "3000") - text);
    assert_string_equal(name_at(&table, 0x101f), "JS:*work app.js:3");
    assert_string_equal(name_at(&table, 0x1020), "(none)");
    assert_string_equal(name_at(&table, 0x201e), "Interpreter");
    assert_string_equal(name_at(&table, 0x3000), "(none)");
    name_table_free(&table);
}

static void code_that_replaces_other_code_takes_its_place_in_bounded_memory(void **state)
{
    (void)state;
    struct name_table table = {0};
    name_table_add(&table, 0x100, 0x10, "lasting", SIZE_MAX);
    for (int count = 0; count < 100000; count++) {
        char name[32];
        snprintf(name, sizeof name, "version %d", count);
        name_table_add(&table, 0x1000 + (uint64_t)count % 3, 0x100, name, sizeof name);
        name_table_settle(&table);
        assert_string_equal(name_at(&table, 0x1080), name);
    }
    assert_string_equal(name_at(&table, 0x100), "lasting");
    assert_true(table.entries.count < 100 && table.text.count < 500000);
    name_table_free(&table);
}

static void kernel_functions_reach_to_the_next(void **state)
{
    (void)state;
    static const char text[] = "ffffffff81000100 t second\n"
                               "ffffffff81000000 T first\n"
                               "ffffffff81000180 D some_data\n"
                               "0000000000000000 T hidden\n"
                               "ffffffffc0000000 t in_module\t[ext4]\n";
    struct name_table table = {0};
    name_table_add_kallsyms(&table, text, strlen(text));
    assert_string_equal(name_at(&table, 0xffffffff810000ff), "first");
    assert_string_equal(name_at(&table, 0xffffffff81000190), "second");
    assert_string_equal(name_at(&table, 0xffffffffb0000000), "(none)");
    assert_string_equal(name_at(&table, 0xffffffffc0000010), "in_module");
    assert_string_equal(name_at(&table, 0x10), "(none)");
    name_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_lines_keep_spaces_and_newlines_in_paths),
        cmocka_unit_test(a_syscall_file_gives_registers_only_for_a_blocked_thread),
        cmocka_unit_test(a_name_cannot_pose_as_a_field),
        cmocka_unit_test(a_perf_map_is_read_in_whole_lines),
        cmocka_unit_test(code_that_replaces_other_code_takes_its_place_in_bounded_memory),
        cmocka_unit_test(kernel_functions_reach_to_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
