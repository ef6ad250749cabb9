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
    SECTION_BRANCH_STEPS = 8,
    SECTION_BRANCH_IDS = 9,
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
    SECTION_ESTIMATED_LANES = 27,
    SECTION_METRICS = 28,
    SECTION_METRIC_SAMPLE_METRICS = 29,
    SECTION_METRIC_SAMPLE_LANES = 30,
    SECTION_METRIC_SAMPLE_TIMES = 31,
    SECTION_METRIC_SAMPLE_STACKS = 32,
    SECTION_METRIC_SAMPLE_WEIGHTS = 33,
    SECTION_LOCATION_SOURCES = 34,
    SECTION_OBJECT_NAMES = 35,
    SECTION_PROCESSES = 36,
    SECTION_WAIT_OBJECTS = 40,
    SECTION_WAKE_LATENCIES = 41,
    SECTION_COUNT,
};

/* The tables that a segment builds up. Ids count from 0 (stacks from ROOT_COUNT) in each segment.
 */
enum segment_table { TABLE_OBJECTS, TABLE_TIMERS, TABLE_LOCATIONS, TABLE_STACKS, TABLE_COUNT };

/* How a branch gives each of its locations. The same chain of calls turns up under many parents,
 * above all in interpreters, so a branch may repeat the locations of earlier stacks. */
enum branch_step {
    STEP_NEW = 0,       /* the block's next new location */
    STEP_KNOWN = 1,     /* a location's id follows */
    STEP_COPY = 2,      /* that of the stack whose id follows */
    STEP_COPY_NEXT = 3, /* that of the stack after the one last copied */
    STEP_LAST = 4,      /* added to a branch's last step */
};

enum {
    /* A coarse lane counts its samples' times in units of 2^9 nanoseconds. */
    COARSE_SHIFT = 9,
    SEGMENT_MAX_IDS = 1 << 22, /* in any one table */
    /* A state is stored below its lane, in this many bits. */
    STATE_BITS = 3,
    STATE_CARRIED_OVER = 1 << 2, /* repeated at a segment's start; no change happened then */
};
