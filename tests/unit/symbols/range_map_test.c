#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "symbols/range_map.h"

static uint32_t id_at(const struct range_map *map, uint64_t address)
{
    const struct range_entry *entry = range_map_find(map, address);
    return entry ? entry->id : NO_ID;
}

static void the_inner_of_nested_ranges_wins_and_gaps_belong_to_none(void **state)
{
    (void)state;
    struct range_map map = {0};
    range_map_add(&map, 300, 310, 3);
    range_map_add(&map, 120, 130, 2);
    range_map_add(&map, 100, 200, 1);
    range_map_seal(&map);
    assert_int_equal(id_at(&map, 99), NO_ID);
    assert_int_equal(id_at(&map, 100), 1);
    assert_int_equal(id_at(&map, 129), 2);
    assert_int_equal(id_at(&map, 130), 1);
    assert_int_equal(id_at(&map, 200), NO_ID);
    assert_int_equal(id_at(&map, 309), 3);
    assert_int_equal(id_at(&map, UINT64_MAX), NO_ID);
    array_free(&map);
}

static void of_equal_ranges_the_lowest_id_wins(void **state)
{
    (void)state;
    struct range_map map = {0};
    range_map_add(&map, 10, 20, 7);
    range_map_add(&map, 10, 20, 4);
    range_map_add(&map, 10, 20, 9);
    range_map_add(&map, 10, 10, 0);
    range_map_seal(&map);
    assert_int_equal(id_at(&map, 10), 4);
    array_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_inner_of_nested_ranges_wins_and_gaps_belong_to_none),
        cmocka_unit_test(of_equal_ranges_the_lowest_id_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
