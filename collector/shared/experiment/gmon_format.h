/* The GNU gmon format, which monitor() writes and the importer reads. musl has no header for it.
 * A file is the magic, a 32-bit version and spare bytes, then records that each begin with a tag.
 */
#pragma once

#define GMON_MAGIC "gmon"

enum { GMON_VERSION = 1, GMON_SPARE_OFFSET = 8, GMON_HEADER_BYTES = 20 };
enum { GMON_TAG_TIME_HIST, GMON_TAG_CG_ARC, GMON_TAG_BB_COUNT };
