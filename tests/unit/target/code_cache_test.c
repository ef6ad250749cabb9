#include "unit/testing.h"

#include <stddef.h>
#include <string.h>

#include "base/clock.h"
#include "target/runtimes/python/code_cache.h"

enum { CODE_TYPE = 0x10000, TEXT_TYPE = 0x20000, COMPACT_ASCII = 0x64 };

struct text {
    uint64_t references, type, length, hash, state;
    char characters[16];
};

/* An interpreter's memory, at address 0. */
struct heap {
    uint64_t references, type, name_address, file_address, zero;
    struct text name, file;
};

static const struct python_layout layout = {
    .code_type = CODE_TYPE,
    .text_type = TEXT_TYPE,
    .at = {[CODE_NAME] = offsetof(struct heap, name_address),
           [CODE_FILE] = offsetof(struct heap, file_address),
           [CODE_LINES] = offsetof(struct heap, zero),
           [CODE_FIRST_LINE] = offsetof(struct heap, zero),
           [TEXT_ASCII] = offsetof(struct text, characters)}};

/* What the cache says of a sample that finds a function of that name. No address ever changes. */
static const char *name_found(struct code_cache *cache, const char *name)
{
    struct heap heap = {1,
                        CODE_TYPE,
                        offsetof(struct heap, name),
                        offsetof(struct heap, file),
                        0,
                        {1, TEXT_TYPE, strlen(name), 0, COMPACT_ASCII},
                        {1, TEXT_TYPE, 4, 0, COMPACT_ASCII, "a.py"}};
    memcpy(heap.name.characters, name, strlen(name) + 1);
    struct thread_memory memory = {0};
    array_push(&memory.pages, (struct memory_page){0});
    buffer_add(&memory.bytes, &heap, sizeof heap);
    array_resize(&memory.bytes, MEMORY_PAGE_BYTES);
    const struct python_code *code = code_cache_find(cache, &layout, &memory, 0, 0);
    thread_memory_free(&memory);
    return code ? code->name : "";
}

TEST(a_function_that_takes_every_address_of_a_freed_one_has_its_own_name)
{
    struct code_cache cache = {0};
    assert_string_equal(name_found(&cache, "old"), "old");
    cache.codes.items[0].found_ns -= 60 * NS_PER_SECOND; /* no check is due for a while */
    assert_string_equal(name_found(&cache, "old"), "old");
    assert_string_equal(name_found(&cache, "new"), "new");
    code_cache_clear(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_that_takes_every_address_of_a_freed_one_has_its_own_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
