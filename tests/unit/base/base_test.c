#include "unit/testing.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/id_map.h"
#include "base/options.h"
#include "base/quantity.h"
#include "base/suggestion.h"
#include "base/text.h"

#define REFUSED (-1)

struct parsing {
    const char *text;
    int64_t value;
};

static void check_parsings(bool (*parse)(const char *, int64_t *, struct error *),
                           const struct parsing *cases)
{
    for (; cases->text; cases++) {
        struct error error = {0};
        int64_t value = 0;
        if (!parse(cases->text, &value, &error)) {
            assert_int_equal(error.kind, ERROR_MALFORMED);
            value = REFUSED;
        }
        if (value != cases->value)
            fail_msg("\"%s\" gave %lld", cases->text, (long long)value);
    }
}

TEST(times_are_exact_to_the_nanosecond)
{
    check_parsings(quantity_parse_time,
                   (const struct parsing[]){{"150.25", 150250000000},
                                            {"75:20", 4520 * NS_PER_SECOND},
                                            {"02:10:05.5", 7805500000000},
                                            {"1000000.000000001999", 1000000000000001},
                                            {".5", 500000000},
                                            {"0:59.9999999999", 59999999999},
                                            {"1:60", REFUSED},
                                            {"1:60:00", REFUSED},
                                            {"1:2:3:4", REFUSED},
                                            {"1.5:00", REFUSED},
                                            {"1:", REFUSED},
                                            {"", REFUSED},
                                            {".", REFUSED},
                                            {"-1", REFUSED},
                                            {"1e3", REFUSED},
                                            {"5s", REFUSED},
                                            {"99999999999999999999", REFUSED},
                                            {"4611686018:00", REFUSED},
                                            {0}});
}

TEST(durations_and_sizes_take_units)
{
    check_parsings(quantity_parse_duration, (const struct parsing[]){{"20ms", 20000000},
                                                                     {"1.5 us", 1500},
                                                                     {"5m", 300 * NS_PER_SECOND},
                                                                     {"0.5h", 1800 * NS_PER_SECOND},
                                                                     {"1:30", 90 * NS_PER_SECOND},
                                                                     {"7", 7 * NS_PER_SECOND},
                                                                     {"ms", REFUSED},
                                                                     {"3 weeks", REFUSED},
                                                                     {"99999999d", REFUSED},
                                                                     {0}});
    check_parsings(quantity_parse_size, (const struct parsing[]){{"100", 100},
                                                                 {"1.5K", 1536},
                                                                 {"2MiB", 2 << 20},
                                                                 {"1gb", 1 << 30},
                                                                 {"1iB", REFUSED},
                                                                 {"M", REFUSED},
                                                                 {0}});
}

TEST(quantities_are_shown_as_people_write_them)
{
    assert_string_equal(quantity_time(150 * NS_PER_SECOND).text, "02:30");
    assert_string_equal(quantity_time(150250 * NS_PER_MS).text, "02:30.250");
    assert_string_equal(quantity_time(4520 * NS_PER_SECOND + 1).text, "01:15:20.000000001");
    assert_string_equal(quantity_duration(999).text, "999 ns");
    assert_string_equal(quantity_duration(999600).text, "1.00 ms");
    assert_string_equal(quantity_duration(-12345678).text, "-12.3 ms");
    assert_string_equal(quantity_size(3 << 19).text, "1.50 MiB");
    assert_string_equal(quantity_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

TEST(outside_text_cannot_steer_a_terminal)
{
    struct buffer out = {0};
    text_add_printable(&out, "a\033[2J\n\xff\xc2\x9b\xc0\xaf\xed\xa0\x80 \xe6\x97\xa5\xe6\x97");
    assert_string_equal(buffer_text(&out),
                        "a\\x1b[2J\\n\\xff\\u009b\\xc0\\xaf\\xed\\xa0\\x80 \xe6\x97\xa5\\xe6\\x97");
    buffer_free(&out);
}

TEST(a_cursor_stays_failed_after_reading_past_its_end)
{
    struct cursor cursor = cursor_over("\x7f\xe5\x8e\x26\x80", 5);
    assert_int_equal(cursor_sleb128(&cursor), -1);
    assert_int_equal(cursor_varint(&cursor), 624485);
    assert_false(cursor.failed);
    assert_string_equal(cursor_string(&cursor), "");
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
}

TEST(a_map_agrees_with_an_array)
{
    uint32_t model[300];
    memset(model, 0xff, sizeof model);
    struct id_map map = {0};
    uint64_t seed = 1;
    for (uint32_t step = 0; step < 50000; step++) {
        uint32_t key = random_below(&seed, COUNT_OF(model));
        assert_int_equal(id_map_get(&map, key), model[key]);
        model[key] = random_below(&seed, 2) ? step : NO_ID;
        if (model[key] == NO_ID)
            id_map_remove(&map, key);
        else
            id_map_put(&map, key, step);
    }
    id_map_free(&map);
}

static const char *suggest(const char *typed)
{
    static const char *const names[] = {"warmup", "load", "cooldown"};
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestion_offer(&suggestion, names[i]);
    return suggestion.best ? suggestion.best : "";
}

TEST(only_near_names_are_suggested)
{
    assert_string_equal(suggest("laod"), "load");
    assert_string_equal(suggest("WARM"), "warmup");
    assert_string_equal(suggest("index"), "");
}

TEST(options_take_values_in_every_usual_form)
{
    static const struct option_entry entries[] = {
        {1, 'o', "output", "EXP", ""}, {2, 'q', "quiet", NULL, ""}, {0}};
    static const struct usage usage = {.program = "tool", .options = entries};
    char *words[] = {"-qoa", "--output=b", "c", "-o", "-d", "--outptu", "--", "-q", NULL};
    struct option_parser parser = {.usage = &usage, .next = words};
    const struct parsing expected[] = {{NULL, 2},
                                       {"a", 1},
                                       {"b", 1},
                                       {"c", OPTIONS_OPERAND},
                                       {"-d", 1},
                                       {NULL, OPTIONS_FAILED},
                                       {NULL, OPTIONS_REST}};
    struct error error = {0};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(options_next(&parser, &error), expected[i].value);
        if (expected[i].text)
            assert_string_equal(parser.value, expected[i].text);
    }
    assert_string_equal(error.message, "unknown option --outptu; did you mean --output?");
    assert_string_equal(*parser.next, "-q");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_exact_to_the_nanosecond),
        cmocka_unit_test(durations_and_sizes_take_units),
        cmocka_unit_test(quantities_are_shown_as_people_write_them),
        cmocka_unit_test(outside_text_cannot_steer_a_terminal),
        cmocka_unit_test(a_cursor_stays_failed_after_reading_past_its_end),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(only_near_names_are_suggested),
        cmocka_unit_test(options_take_values_in_every_usual_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
