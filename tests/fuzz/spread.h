/* A stream spread out, so that a fuzzer can change it: no checksums, compression or lengths.
 *
 *     two bytes of choices for the views
 *     for each block:    SPREAD_BLOCK, then as varints whether it is to be damaged, its flags,
 *                        segment, number, first and last time, samples before it, and samples
 *     for each section:  SPREAD_SECTION, a byte for the tag, the contents */
#pragma once

#define SPREAD_BLOCK "\xf0#B"
#define SPREAD_SECTION "\xf1#"
