/* The stream on its way to standard output. A slow reader never holds the collector up: what it
 * has not yet taken waits here. */
#pragma once

#include <poll.h>

#include "base/buffer.h"

struct outlet {
    int fd;
    struct buffer waiting;
    size_t sent;
};

/* Takes standard output over, and points descriptor 1 at standard error. */
bool outlet_open(struct outlet *outlet, struct error *error);
void outlet_close(struct outlet *outlet);

bool outlet_write(struct outlet *outlet, const void *bytes, size_t length, struct error *error);
/* Sends what the reader has room for. */
bool outlet_push(struct outlet *outlet, struct error *error);
/* What to wait for before pushing again; its descriptor is -1 if nothing waits. */
struct pollfd outlet_poll(const struct outlet *outlet);
