#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "symbols/source_name.h"

static void expect(const char *symbol, const char *function, const char *scope)
{
    struct string_pool pool = {0};
    struct source_name name = source_name_of_symbol(&pool, symbol);
    assert_string_equal(name.function, function);
    assert_string_equal(name.scope ? name.scope : "", scope);
    string_pool_free(&pool);
}

static void parts_and_copies_take_their_function_s_name(void **state)
{
    (void)state;
    expect("parse.cold", "parse", "");
    expect("parse.constprop.0.isra.0.cold", "parse", "");
    expect("parse.part.12", "parse", "");
    expect("parse.lto_priv.0", "parse", "");
    expect("parse.llvm.8231750912", "parse", "");
    expect("memcpy@@GLIBC_2.14", "memcpy", "");
    expect("_Z5parsePKc.cold", "parse", "(char const*)");
}

static void dots_that_are_part_of_a_name_stay(void **state)
{
    (void)state;
    expect("main.part", "main.part", "");
    expect("main.(*server).run.func1", "main.(*server).run.func1", "");
    expect("solve._omp_fn.0", "solve._omp_fn.0", "");
    expect("runtime.memmove.abi0", "runtime.memmove", "");
}

static void cxx_parameters_become_the_scope(void **state)
{
    (void)state;
    expect("_ZNK4shop4Cart5totalEi", "shop::Cart::total", "(int) const");
    expect("_Z7largestIiET_S0_S0_", "largest<int>", "(int, int)");
    expect("_ZN4shop4CartC2Ev", "shop::Cart::Cart", "()");
    expect("_Z4nameB5cxx11v", "name", "()");
}

static void rust_names_lose_their_hashes(void **state)
{
    (void)state;
    expect("_ZN4shop4cart5total17h923b87332a74f184E", "shop::cart::total", "");
    expect("_ZN4shop4cart5total17h923b87332a74f184E.llvm.77", "shop::cart::total", "");
    expect("_RNvNtCsgEmfK2I1SDS_4shop4cart5total", "shop::cart::total", "");
}

static void d_ocaml_and_pascal_names_have_dots(void **state)
{
    (void)state;
    expect("_D4shop4Cart5totalMFiZl", "shop.Cart.total", "(int)");
    expect("_D4shop__T5twiceTiZQjFNaNbNiNfiZi", "shop.twice!(int).twice", "(int)");
    expect("_Dmain", "D main", "");
    expect("_DYNAMIC", "_DYNAMIC", "");
    expect("camlShop__fib_81", "Shop.fib", "81");
    expect("camlStdlib__List.sort_512", "Stdlib.List.sort", "512");
    expect("camlShop$fib_81", "Shop.fib", "81");
    expect("camlShop__$2b$21_84", "Shop.+!", "84");
    expect("camlShop__entry", "Shop.entry", "");
    expect("caml_call_gc", "caml_call_gc", "");
    expect("P$SHOP$_$TCART_$__$$_TOTAL$LONGINT$$INT64", "SHOP.TCART.TOTAL", "LONGINT$$INT64");
    expect("SYSTEM_$$_FILLCHAR", "SYSTEM.FILLCHAR", "");
}

static void fortran_procedures_stand_under_their_module(void **state)
{
    (void)state;
    expect("__physics_MOD_solve", "physics::solve", "");
    expect("__BN_MOD_exp", "__BN_MOD_exp", "");
}

static void what_cannot_be_demangled_stays_as_it_is(void **state)
{
    (void)state;
    expect("_ZN4shop", "_ZN4shop", "");
    expect("_RUN", "_RUN", "");
    expect("", "", "");
}

static void a_long_template_is_demangled(void **state)
{
    (void)state;
    struct buffer symbol = {0}, expected = {0};
    buffer_add_text(&symbol, "_Z1fI");
    buffer_add_text(&expected, "f<");
    for (int i = 0; i < 300; i++) {
        buffer_format(&symbol, "7Type%03d", i);
        buffer_format(&expected, "%sType%03d", i ? ", " : "", i);
    }
    buffer_add_text(&symbol, "Evv");
    buffer_add_text(&expected, ">");
    expect(buffer_text(&symbol), buffer_text(&expected), "()");
    buffer_free(&symbol);
    buffer_free(&expected);
}

static void a_symbol_that_doubles_at_every_step_is_left_mangled(void **state)
{
    (void)state;
    struct buffer symbol = {0};
    buffer_add_text(&symbol, "_Z1fI1PIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_format(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
    buffer_add_text(&symbol, "Evv");
    expect(buffer_text(&symbol), buffer_text(&symbol), "");
    buffer_free(&symbol);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_and_copies_take_their_function_s_name),
        cmocka_unit_test(dots_that_are_part_of_a_name_stay),
        cmocka_unit_test(cxx_parameters_become_the_scope),
        cmocka_unit_test(rust_names_lose_their_hashes),
        cmocka_unit_test(d_ocaml_and_pascal_names_have_dots),
        cmocka_unit_test(fortran_procedures_stand_under_their_module),
        cmocka_unit_test(what_cannot_be_demangled_stays_as_it_is),
        cmocka_unit_test(a_long_template_is_demangled),
        cmocka_unit_test(a_symbol_that_doubles_at_every_step_is_left_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
