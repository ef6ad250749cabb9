/* Writes a histogram in the GNU gmon format. */
#pragma once

#include <stdio.h>

#include "libhotspan/monitor/histogram.h"

/* Fails with the cause in errno. */
bool gmon_write(FILE *file, const struct histogram *histogram, uint32_t samples_per_second);
