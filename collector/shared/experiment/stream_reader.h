/* Finds the blocks of a stored stream, which may be growing, cut or damaged, and loads those that
 * are asked for. Finding reads headers alone, so skipping a block costs next to nothing. */
#pragma once

#include "base/folder.h"
#include "experiment/block_decoder.h"
#include "experiment/experiment.h"

struct block_place {
    struct block_header header;
    uint32_t part;
    int64_t offset;
};

struct block_places {
    ARRAY_OF(struct block_place);
};

/* Adds the names of the experiment's streams. */
void stream_reader_list(const struct experiment *experiment, struct folder_names *names);

/* A stream of an experiment, which must outlive the reader. */
struct stream_reader *stream_reader_create(const struct experiment *experiment, const char *name);
/* A stream in one seekable file. The reader takes over `fd`. */
struct stream_reader *stream_reader_create_on_file(int fd);
void stream_reader_destroy(struct stream_reader *reader);

bool stream_reader_is_recording(const struct stream_reader *reader);
/* Adds the whole blocks that have appeared since the last call, in order, passing over damage.
 * Fails if a part cannot be read or is of a newer version. */
bool stream_reader_find(struct stream_reader *reader, struct block_places *places,
                        struct error *error);
/* How far the search has come, in bytes over all parts. */
uint64_t stream_reader_bytes(const struct stream_reader *reader);
/* How many of those bytes were in parts that have since been removed, as --keep does. */
uint64_t stream_reader_discarded_bytes(const struct stream_reader *reader);

/* A block's records, and the bytes that they point into. A zeroed one is ready. */
struct loaded_block {
    struct block_records records;
    struct buffer stored, payload;
};

enum block_loading { BLOCK_LOADED, BLOCK_DAMAGED, BLOCK_DISCARDED /* by --keep, meanwhile */ };

enum block_loading stream_reader_load(struct stream_reader *reader, const struct block_place *place,
                                      struct block_codec *codec, struct loaded_block *block);
void loaded_block_free(struct loaded_block *block);
/* Gives back the reader's descriptor until it is next used; a job may have thousands of ranks. */
void stream_reader_rest(struct stream_reader *reader);
