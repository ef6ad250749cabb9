#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <zstd.h>

#include "base/memory.h"
#include "symbols/decompress.h"

#include <stdlib.h>

static void expect_zeros_to_unpack(size_t real_bytes, size_t claimed_bytes, bool unpacks)
{
    static char packed[1 << 14];
    char *zeros = memory_zeroed(real_bytes, 1);
    size_t packed_bytes = ZSTD_compress(packed, sizeof packed, zeros, real_bytes, 1);
    assert_false(ZSTD_isError(packed_bytes));
    char *unpacked = decompress_zstd(cursor_over(packed, packed_bytes), claimed_bytes);
    assert_int_equal(unpacked != NULL, unpacks);
    if (unpacked)
        assert_memory_equal(unpacked, zeros, real_bytes);
    free(unpacked);
    free(zeros);
}

static void a_section_must_have_the_size_that_it_claims(void **state)
{
    (void)state;
    expect_zeros_to_unpack(5000, 5000, true);
    expect_zeros_to_unpack(5000, 4999, false);
    expect_zeros_to_unpack(5000, 5001, false);
    expect_zeros_to_unpack(5000, SIZE_MAX, false);
}

static void a_tiny_section_cannot_swell_without_bound(void **state)
{
    (void)state;
    expect_zeros_to_unpack(1 << 20, 1 << 20, true);
    expect_zeros_to_unpack(2 << 20, 2 << 20, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_section_must_have_the_size_that_it_claims),
        cmocka_unit_test(a_tiny_section_cannot_swell_without_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
