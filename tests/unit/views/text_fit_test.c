#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/function_name.h"
#include "views/text_fit.h"

#define GROW "void std::vector<std::pair<int, long>, A<int> >::grow<int const&>(It<int>, int) const"

#define RUST "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop::{{closure}}"

struct fitting {
    size_t (*fit)(struct buffer *, const char *, size_t);
    const char *text;
    size_t width;
    const char *fitted;
};

static void check(const char *locale, const struct fitting *cases, size_t count)
{
    assert_non_null(setlocale(LC_CTYPE, locale));
    for (size_t i = 0; i < count; i++) {
        struct buffer out = {0};
        size_t width = cases[i].fit(&out, cases[i].text, cases[i].width);
        assert_string_equal(buffer_text(&out), cases[i].fitted);
        assert_int_equal(width, text_fit_width(cases[i].fitted));
        buffer_free(&out);
    }
}

static void a_function_gives_up_its_least_telling_parts_first(void **state)
{
    (void)state;
    const struct fitting cases[] = {
        {text_fit_function, GROW, 100, GROW},
        {text_fit_function, GROW, 80,
         "void std::vector<std::pair<…>, A<…> >::grow<int const&>(It<int>, int) const"},
        {text_fit_function, GROW, 60, "void std::vector<…>::grow<…>(It<…>, int) const"},
        {text_fit_function, GROW, 30, "std::vector<…>::grow<…>(…)"},
        {text_fit_function, GROW, 20, "std::vector::grow"},
        {text_fit_function, GROW, 15, "…::vector::grow"},
        {text_fit_function, GROW, 8, "…::grow"},
        {text_fit_function, RUST, 40, "<Vec as Drop>::drop::{{closure}}"},
        {text_fit_function, RUST, 30, "…::drop::{{closure}}"},
        {text_fit_function, "core::slice::<impl core::cmp::Ord for [a::B]>::cmp", 32,
         "…::<impl Ord for [B]>::cmp"},
        {text_fit_function, "core::ptr::drop_in_place::<alloc::string::String>", 30,
         "core::ptr::drop_in_place"},
        {text_fit_command, "/usr/bin/cc -O2 -D A=1 main.c -o main", 36,
         "cc -O2 -D A=1 main.c -o main"},
        {text_fit_command, "/usr/bin/cc -O2 -D A=1 main.c -o main", 15, "cc … main.c -o…"},
        {text_fit_function, "price.<locals>.<genexpr>", 24, "price.<locals>.<genexpr>"},
        {text_fit_function, "price.<locals>.<genexpr>", 23, "price.<genexpr>"},
        {text_fit_function, "postgres+0x472280", 14, "post…+0x472280"},
        {text_fit_function, "postgres+0x472280", 12, "postgres+0x…"},
        {text_fit_function, GROW, 3, "gr…"},
        {text_fit_function, "__memmove_avx_unaligned_erms", 12, "__memmove_a…"},
    };
    check("C.UTF-8", cases, COUNT_OF(cases));
}

static void text_is_measured_in_columns_and_made_harmless(void **state)
{
    (void)state;
    const struct fitting cases[] = {
        {text_fit_start, "日本語です", 10, "日本語です"},
        {text_fit_start, "日本語です", 6, "日本…"},
        {text_fit_end, "/usr/src/日本.c", 6, "…本.c"},
        {text_fit_start, "a\033[2J\n\xff", 40, "a\\x1b[2J\\n\\xff"},
        {text_fit_start, "abc", 0, ""},
    };
    check("C.UTF-8", cases, COUNT_OF(cases));
}

static void other_locales_get_ascii(void **state)
{
    (void)state;
    const struct fitting cases[] = {
        {text_fit_start, "café", 20, "caf\\u00e9"},
        {text_fit_end, "/usr/src/main.c", 8, "..main.c"},
        {text_fit_function, GROW, 30, "std::vector<..>::grow<..>(..)"},
    };
    check("C", cases, COUNT_OF(cases));
}

static void no_width_is_ever_exceeded(void **state)
{
    (void)state;
    const char *names[] = {GROW, "名前::空間<型>::関数(引数)", "a<<<((::::", "::", "operator<"};
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (size_t width = 0; width < 100; width++) {
            struct buffer out = {0};
            size_t taken = text_fit_function(&out, names[i], width);
            assert_int_equal(taken, text_fit_width(buffer_text(&out)));
            assert_true(taken <= width);
            buffer_free(&out);
        }
    }
}

static void a_bare_name_keeps_operators_and_other_languages_whole(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {GROW, "std::vector::grow"},
        {"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<"},
        {"Map<K>::operator[](K const&)", "Map::operator[]"},
        {"Less<int>::operator()(int, int) const", "Less::operator()"},
        {"Pointer<T>::operator->", "Pointer::operator->"},
        {"operator new(unsigned long)", "operator new"},
        {"(anonymous namespace)::parse(char*)", "(anonymous namespace)::parse"},
        {"run(int)::{lambda(int)#1}::operator()(int) const", "run::{lambda#1}::operator()"},
        {"<alloc::vec::Vec<T> as Drop>::drop", "<alloc::vec::Vec as Drop>::drop"},
        {"main.(*Server).Serve", "main.(*Server).Serve"},
        {"[unknown in libc.so.6]", "[unknown in libc.so.6]"},
        {"open<(unbalanced", "open<(unbalanced"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        function_add_bare_name(&out, cases[i][0]);
        assert_string_equal(buffer_text(&out), cases[i][1]);
        buffer_free(&out);
    }
}

static void wrapping_breaks_at_spaces_and_within_long_words(void **state)
{
    (void)state;
    struct buffer out = {0};
    text_fit_wrap(&out, "one two three abcdefghij", 8, 2);
    assert_string_equal(buffer_text(&out), "one two\n  three\n  abcdef\n  ghij\n");
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_gives_up_its_least_telling_parts_first),
        cmocka_unit_test(text_is_measured_in_columns_and_made_harmless),
        cmocka_unit_test(other_locales_get_ascii),
        cmocka_unit_test(no_width_is_ever_exceeded),
        cmocka_unit_test(a_bare_name_keeps_operators_and_other_languages_whole),
        cmocka_unit_test(wrapping_breaks_at_spaces_and_within_long_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
