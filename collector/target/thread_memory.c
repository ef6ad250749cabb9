#include "target/thread_memory.h"

#include <string.h>

#include "proc/proc.h"

enum { MAX_PAGES = 4096, MAX_MISSED = 16 };

void thread_memory_reset(struct thread_memory *memory, int32_t live_tid)
{
    memory->pages.count = memory->bytes.count = memory->missed.count = memory->latest = 0;
    memory->live_tid = live_tid;
    memory->stack_bytes = 0;
    memory->recipe.follow = NULL;
}

void thread_memory_free(struct thread_memory *memory)
{
    array_free(&memory->pages);
    buffer_free(&memory->bytes);
    array_free(&memory->missed);
}

size_t thread_memory_fetch(struct thread_memory *memory, int32_t tid, uint64_t address,
                           size_t count)
{
    struct buffer *bytes = &memory->bytes;
    address = memory_page_of(address);
    count = MIN(count, MAX_PAGES - memory->pages.count);
    array_reserve(bytes, bytes->count + count * MEMORY_PAGE_BYTES + 1);
    count = proc_read_memory(tid, address, bytes->items + bytes->count, count * MEMORY_PAGE_BYTES) /
            MEMORY_PAGE_BYTES;
    bytes->count += count * MEMORY_PAGE_BYTES;
    for (size_t i = 0; i < count; i++)
        array_push(&memory->pages, (struct memory_page){address + i * MEMORY_PAGE_BYTES});
    return count;
}

/* Makes it the latest. Reads mostly go upwards, so the search begins where the last one ended. */
static bool find_page(struct thread_memory *memory, uint64_t page, bool for_stack)
{
    size_t count = memory->pages.count;
    for (size_t tried = 0, at = memory->latest; tried < count;
         tried++, at = at + 1 < count ? at + 1 : 0)
        if (memory->pages.items[at].address == page) {
            memory->latest = at;
            return true;
        }
    if (memory->live_tid && thread_memory_fetch(memory, memory->live_tid, page, 1 + for_stack)) {
        memory->latest = count;
        return true;
    }
    if (for_stack && memory->missed.count < MAX_MISSED &&
        (!memory->missed.count || *array_last(&memory->missed) != page))
        array_push(&memory->missed, page);
    return false;
}

static bool read_pages(struct thread_memory *memory, uint64_t address, void *out, size_t length,
                       bool for_stack)
{
    for (size_t done = 0, part; done < length; done += part) {
        size_t offset = (address + done) % MEMORY_PAGE_BYTES;
        if (!find_page(memory, memory_page_of(address + done), for_stack))
            return false;
        part = MIN(length - done, MEMORY_PAGE_BYTES - offset);
        memory->pages.items[memory->latest].used |= for_stack;
        memcpy((char *)out + done,
               memory->bytes.items + memory->latest * MEMORY_PAGE_BYTES + offset, part);
    }
    return true;
}

bool thread_memory_read(struct thread_memory *memory, uint64_t address, void *out, size_t length)
{
    return read_pages(memory, address, out, length, true);
}

bool thread_memory_peek(struct thread_memory *memory, uint64_t address, void *out, size_t length)
{
    uint64_t offset = address - memory->stack_address;
    if (offset >= memory->stack_bytes || length > memory->stack_bytes - offset)
        return read_pages(memory, address, out, length, false);
    memcpy(out, memory->stack + offset, length);
    return true;
}
