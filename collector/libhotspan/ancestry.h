/* Finds the collectors that were attached to this process or to one of its ancestors, and so could
 * not put their address in its environment. Async-signal-safe. */
#pragma once

#include "timer_ring/ring_writer.h"

void ancestry_offer_ring(struct ring_writer *writer);
