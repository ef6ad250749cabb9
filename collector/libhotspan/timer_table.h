/* The process's timers, deltas and probes by name. The table only grows, and uses no allocator, so
 * that signal handlers may create timers too. */
#pragma once

#include "experiment/records.h"

/* The id of an equal timer, counted from 1, or 0. Needs no lock. Names are cut to the limit. */
uint32_t timer_table_find(const struct timer_record *timer);
/* The new timer's id, or 0 if the table is full. It is not found until it is published.
 * One thread at a time. */
uint32_t timer_table_add(const struct timer_record *timer);
void timer_table_publish(uint32_t id);

uint32_t timer_table_last_id(void);
const struct timer_record *timer_table_get(uint32_t id);
