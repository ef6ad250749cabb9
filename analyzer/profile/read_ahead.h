/* Inside this folder: loads a stream's blocks in order, decoding the next batch of them on another
 * thread while the caller takes in this one. */
#pragma once

#include "experiment/stream_reader.h"

/* Until it is destroyed, the reader is this one's alone to load from, and the places must stay. */
struct read_ahead *read_ahead_create(struct stream_reader *reader,
                                     const struct block_places *places);
void read_ahead_destroy(struct read_ahead *ahead);

/* Loads the block of the next place. The records last until the next call. */
enum block_loading read_ahead_next(struct read_ahead *ahead, const struct block_records **records);
