#include "libhotspan/monitor/histogram.h"

#include <link.h>
#include <sys/param.h>

#include "base/cursor.h"

static void find_build_id(struct cursor notes, struct histogram *text)
{
    while (cursor_left(&notes)) {
        uint32_t name_bytes = cursor_u32(&notes), value_bytes = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const void *name = cursor_bytes(&notes, roundup(name_bytes, 4));
        const void *value = cursor_bytes(&notes, roundup(value_bytes, 4));
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_bytes == 4 && !memcmp(name, "GNU", 4))
            memcpy(text->build_id, value, MIN(value_bytes, sizeof text->build_id));
    }
}

/* The first object is the program. */
static int find_text(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct histogram *text = context;
    *text = (struct histogram){.low = UINTPTR_MAX, .load_bias = object->dlpi_addr};
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            find_build_id(
                cursor_over((const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz),
                text);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        text->low = MIN(text->low, object->dlpi_addr + segment->p_vaddr);
        text->high = MAX(text->high, object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    return 1;
}

bool histogram_set_range(struct histogram *histogram, uintptr_t low, uintptr_t high)
{
    struct histogram text = {0};
    dl_iterate_phdr(find_text, &text);
    low = MAX(low, text.low);
    high = MIN(high, text.high);
    /* gprof counts addresses in pairs of bytes. */
    histogram->low = low - low % 2;
    histogram->high = high + high % 2;
    histogram->load_bias = text.load_bias;
    memcpy(histogram->build_id, text.build_id, sizeof text.build_id);
    return low < high;
}

static bool is_wide(const struct histogram *histogram)
{
    return histogram->highest_count > UINT16_MAX;
}

static uint32_t load(const struct histogram *histogram, size_t index)
{
    if (is_wide(histogram))
        return __atomic_load_n((volatile uint32_t *)histogram->counters + index, __ATOMIC_RELAXED);
    return __atomic_load_n((volatile uint16_t *)histogram->counters + index, __ATOMIC_RELAXED);
}

static bool replace(const struct histogram *histogram, size_t index, uint32_t old, uint32_t new)
{
    if (is_wide(histogram))
        return __sync_bool_compare_and_swap((volatile uint32_t *)histogram->counters + index, old,
                                            new);
    return __sync_bool_compare_and_swap((volatile uint16_t *)histogram->counters + index,
                                        (uint16_t)old, (uint16_t) new);
}

void histogram_add(const struct histogram *histogram, uintptr_t pc, uint32_t samples)
{
    if (pc < histogram->low || pc >= histogram->high)
        return;
    size_t index =
        (uint64_t)(pc - histogram->low) * histogram->count / (histogram->high - histogram->low);
    uint32_t old;
    do
        old = load(histogram, index);
    while (old < histogram->highest_count &&
           !replace(histogram, index, old, old + MIN(samples, histogram->highest_count - old)));
}

uint32_t histogram_read(const struct histogram *histogram, size_t index)
{
    uint32_t value = load(histogram, index);
    return value <= histogram->highest_count ? value : 0;
}

uint64_t histogram_offset_of(const struct histogram *histogram, size_t index)
{
    uint64_t scaled = (uint64_t)index * (histogram->high - histogram->low);
    return (scaled + histogram->count - 1) / histogram->count;
}
