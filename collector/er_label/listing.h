/* A label as `er_label --list` shows it. */
#pragma once

#include <stdio.h>

#include "experiment/labels/label_set.h"

void listing_print(const struct label *label, FILE *out);
