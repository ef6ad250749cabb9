/* Takes what a parser accepted on through the views and exports, where odd values do their harm. */
#pragma once

#include "experiment/labels/label_model.h"
#include "query/selection.h"

/* The bits of `choices` pick the options and the format. */
void viewing_show(const struct selection *selection, const char *view_name, unsigned choices);
/* Every view and one export, under a filter that `choices` picks too. */
void viewing_show_all(const struct profile *profile, unsigned choices);

/* A small sound profile with waits, timers and the labels `load` and `req`. It is never closed. */
struct profile *viewing_example(void);
