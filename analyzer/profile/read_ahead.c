#include "profile/read_ahead.h"

#include "base/worker.h"

/* Enough work to be worth starting a thread for. */
enum { BATCH_BLOCKS = 64, BATCH_RAW_BYTES = 256 << 10 };

struct read_batch {
    size_t count;
    enum block_loading loadings[BATCH_BLOCKS];
    struct loaded_block blocks[BATCH_BLOCKS];
};

struct read_ahead {
    struct stream_reader *reader;
    const struct block_places *places;
    size_t next_place;
    struct block_codec codec;
    struct read_batch batches[2];
    struct read_batch *current, *coming;
    size_t taken; /* of the current batch */
    pthread_t worker;
    bool has_worker;
};

struct read_ahead *read_ahead_create(struct stream_reader *reader,
                                     const struct block_places *places)
{
    struct read_ahead *ahead = memory_zeroed(1, sizeof *ahead);
    ahead->reader = reader;
    ahead->places = places;
    ahead->current = &ahead->batches[0];
    ahead->coming = &ahead->batches[1];
    return ahead;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
    if (ahead->has_worker)
        pthread_join(ahead->worker, NULL);
    for (size_t i = 0; i < COUNT_OF(ahead->batches); i++)
        for (size_t j = 0; j < BATCH_BLOCKS; j++)
            loaded_block_free(&ahead->batches[i].blocks[j]);
    block_codec_free(&ahead->codec);
    free(ahead);
}

static void *load_coming(void *context)
{
    struct read_ahead *ahead = context;
    struct read_batch *batch = ahead->coming;
    batch->count = 0;
    for (size_t bytes = 0; bytes < BATCH_RAW_BYTES && batch->count < BATCH_BLOCKS &&
                           ahead->next_place < ahead->places->count;
         batch->count++) {
        const struct block_place *place = &ahead->places->items[ahead->next_place++];
        batch->loadings[batch->count] =
            stream_reader_load(ahead->reader, place, &ahead->codec, &batch->blocks[batch->count]);
        bytes += place->header.raw_bytes;
    }
    return NULL;
}

enum block_loading read_ahead_next(struct read_ahead *ahead, const struct block_records **records)
{
    if (ahead->taken == ahead->current->count) {
        if (ahead->has_worker)
            pthread_join(ahead->worker, NULL);
        else
            load_coming(ahead);
        struct read_batch *spent = ahead->current;
        ahead->current = ahead->coming;
        ahead->coming = spent;
        ahead->taken = 0;
        ahead->has_worker = ahead->next_place < ahead->places->count && worker_count(2) == 2 &&
                            worker_start(&ahead->worker, load_coming, ahead);
    }
    *records = &ahead->current->blocks[ahead->taken].records;
    return ahead->current->loadings[ahead->taken++];
}
