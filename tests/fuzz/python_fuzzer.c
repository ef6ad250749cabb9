/* An interpreter's memory. After the version, each byte of the input becomes a word that points
 * into the same memory, so that chains, cycles and objects of the right type are easily hit. */
#include "fuzz/harness.h"
#include "target/runtimes/python/code_cache.h"
#include "target/runtimes/python/line_table.h"

enum { WORD_BYTES = 8, STACK_ADDRESS = 1024 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    struct python_layout layout = {8, 16, 24, 32, 9 + cursor_u8(&input) % 7};
    for (size_t field = 0; field < PYTHON_FIELD_COUNT; field++)
        layout.at[field] = (uint16_t)(field % 8 + field / 10) * WORD_BYTES;
    python_line_at(layout.minor, input, 1, (int64_t)size);

    struct thread_memory memory = {STACK_ADDRESS};
    array_push(&memory.pages, (struct memory_page){0});
    for (size_t i = 0; i < MEMORY_PAGE_BYTES / WORD_BYTES; i++) {
        uint64_t word = cursor_u8(&input) * WORD_BYTES;
        buffer_add(&memory.bytes, &word, sizeof word);
    }
    struct python_chain chain = {0};
    struct code_cache cache = {0};
    python_chain_read(&layout, &memory, &(struct python_thread){0}, &chain);
    chain.count = MIN(chain.count, 16);
    code_cache_prefetch(&layout, &memory, &chain);
    array_each (frame, &chain) {
        const struct python_code *code = code_cache_find(&cache, &layout, &memory, 0, frame->code);
        if (!code)
            continue;
        harness_touch(code->name);
        python_line_at(layout.minor, cursor_over(code->lines.items, code->lines.count), 1,
                       frame->offset);
    }
    code_cache_clear(&cache);
    array_free(&chain);
    thread_memory_free(&memory);
    return 0;
}
