#include "libhotspan/timer_table.h"

#include <string.h>

#include "base/hash_index.h"
#include "timer_ring/layout.h"

enum { SLOTS = 2 * RING_MAX_TIMERS };

static struct {
    _Atomic uint16_t slots[SLOTS];
    struct timer_record timers[RING_MAX_TIMERS];
    char text[RING_TEXT_BYTES];
    size_t text_bytes;
    uint32_t last_id;
} table;

/* The slot that holds the timer, or the empty one where it belongs. */
static _Atomic uint16_t *slot_of(const struct timer_record *timer, uint32_t *id)
{
    size_t length = strnlen(timer->name, RING_MAX_NAME_BYTES);
    for (uint32_t position = hash_bytes(timer->name, length);; position++) {
        _Atomic uint16_t *slot = &table.slots[position % SLOTS];
        *id = atomic_load_explicit(slot, memory_order_acquire);
        const struct timer_record *other = &table.timers[*id];
        if (!*id || (other->kind == timer->kind && other->units == timer->units &&
                     strncmp(other->name, timer->name, RING_MAX_NAME_BYTES) == 0))
            return slot;
    }
}

uint32_t timer_table_find(const struct timer_record *timer)
{
    uint32_t id;
    slot_of(timer, &id);
    return id;
}

uint32_t timer_table_add(const struct timer_record *timer)
{
    size_t length = strnlen(timer->name, RING_MAX_NAME_BYTES);
    if (table.last_id == RING_MAX_TIMERS - 1 || length >= sizeof table.text - table.text_bytes)
        return 0;
    char *name = memcpy(table.text + table.text_bytes, timer->name, length);
    table.text_bytes += length + 1;
    table.timers[++table.last_id] = (struct timer_record){name, timer->kind, timer->units};
    return table.last_id;
}

void timer_table_publish(uint32_t id)
{
    uint32_t none;
    atomic_store_explicit(slot_of(&table.timers[id], &none), (uint16_t)id, memory_order_release);
}

uint32_t timer_table_last_id(void)
{
    return table.last_id;
}

const struct timer_record *timer_table_get(uint32_t id)
{
    return &table.timers[id];
}
