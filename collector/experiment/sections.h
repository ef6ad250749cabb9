/* The sections of a block's payload, shared by its encoder and decoder. Each is a tag, a length
 * and bytes; a reader skips tags that it does not know. Records of one kind are spread over
 * several sections, a field in each, because like values pack better side by side. */
#pragma once

enum section {
    SECTION_STREAM_HEADER = 0,
    SECTION_FIRST_IDS = 1,
    SECTION_OBJECTS = 2,
    SECTION_TIMERS = 3,
    SECTION_LOCATION_OBJECTS = 4,
    SECTION_LOCATION_ADDRESSES = 5,
    SECTION_LOCATION_NAMES = 6,
    SECTION_BRANCH_PARENTS = 7,
    SECTION_BRANCH_LENGTHS = 8,
    SECTION_BRANCH_LOCATIONS = 9,
    SECTION_LANES = 10,
    SECTION_THREAD_NAMES = 11,
    SECTION_SAMPLE_LANES = 12,
    SECTION_SAMPLE_TIMES = 13,
    SECTION_SAMPLE_STACKS = 14,
    SECTION_STATE_LANES = 15,
    SECTION_STATE_TIMES = 16,
    SECTION_WAITS = 17,
    SECTION_EVENT_TIMERS = 18,
    SECTION_EVENT_LANES = 19,
    SECTION_EVENT_FLAGS = 20,
    SECTION_EVENT_STARTS = 21,
    SECTION_EVENT_LENGTHS = 22,
    SECTION_EVENT_VALUES = 23,
    SECTION_CALLS = 24,
    SECTION_COUNTERS = 25,
    SECTION_NOTES = 26,
    SECTION_COUNT,
};

/* The tables that a segment builds up. Ids count from 0 (stacks from ROOT_COUNT) in each segment.
 */
enum segment_table { TABLE_OBJECTS, TABLE_TIMERS, TABLE_LOCATIONS, TABLE_STACKS, TABLE_COUNT };

enum {
    SEGMENT_MAX_IDS = 1 << 22, /* in any one table */
    /* A state is stored below its lane, in this many bits. */
    STATE_BITS = 3,
    STATE_CARRIED_OVER = 1 << 2, /* repeated at a segment's start; no change happened then */
};
