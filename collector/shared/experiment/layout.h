/* The names inside an experiment that more than one file of this folder must agree on. */
#pragma once

#define LAYOUT_METADATA "experiment"
#define LAYOUT_STREAMS "streams"
#define LAYOUT_STATUS "status"
#define LAYOUT_PART_SUFFIX ".blocks"
#define LAYOUT_PART_FORMAT "%06u" LAYOUT_PART_SUFFIX

/* What a status file may hold; otherwise it is empty. */
#define STATUS_ENDED "ended "      /* followed by the time */
#define STATUS_UNLOCKED "unlocked" /* the file system has no locks; the file is touched instead */
