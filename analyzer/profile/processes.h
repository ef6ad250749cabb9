/* Inside this folder: the table of processes, from a stream's records of them and from its threads.
 */
#pragma once

#include "profile/loader.h"

/* The process that has that pid now, which is added if there is none. */
uint32_t processes_latest(struct profile *profile, uint32_t stream, int32_t pid);
/* The record's times are the profile's. */
void processes_add_record(struct profile *profile, uint32_t stream,
                          const struct process_record *record);
/* After a refresh: names each process and its program. */
void processes_settle(struct profile *profile);
void processes_free(struct profile *profile);
