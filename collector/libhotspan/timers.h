/* What the library's other interfaces need of timers beyond <hotspan.h>. */
#pragma once

#include <hotspan.h>
#include <stdbool.h>

/* A probe whose values are doubles. */
hotspan_probe *timers_create_real_probe(const char *name);
void timers_record_real(hotspan_probe *probe, double value);

/* False if the event was dropped. */
bool timers_try_probe(hotspan_probe *probe, int64_t value);
