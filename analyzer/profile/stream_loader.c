#include "profile/stream_loader.h"

#include <string.h>

#include "base/quantity.h"
#include "profile/read_ahead.h"
#include "profile/segment.h"

/* Unknown ids take memory, so there may be only as many as the stream's bytes could have defined.
 */
enum { UNKNOWN_IDS_ALLOWED = 1 << 20, MAX_NOTES = 256 };

struct stream_loader {
    struct stream_reader *reader;
    struct stream_account account;
    struct block_places places;
    bool joined;
    struct segment segment;
    struct block_header previous; /* all zero before the first block */
    bool in_gap;
    bool has_later_log; /* whose times are unknown until it is read, so nothing is skipped */
    bool may_grow;      /* an import may still be adding a later log */
    int64_t known_until_ns;
    uint64_t found_bytes;
    uint64_t earlier_counters[COUNTER_COUNT]; /* of the logs before this one */
};

struct stream_loader *stream_loader_create(struct stream_reader *reader)
{
    struct stream_loader *loader = memory_zeroed(1, sizeof *loader);
    loader->reader = reader;
    segment_begin(&loader->segment);
    return loader;
}

void stream_loader_destroy(struct stream_loader *loader)
{
    if (!loader)
        return;
    stream_reader_destroy(loader->reader);
    array_free(&loader->places);
    segment_free(&loader->segment);
    free(loader);
}

struct stream_account stream_loader_account(const struct stream_loader *loader)
{
    struct stream_account account = loader->account;
    account.stackless_samples = loader->segment.stackless_samples;
    account.nameless_events = loader->segment.nameless_events;
    account.found_bytes = loader->found_bytes;
    account.discarded_bytes = stream_reader_discarded_bytes(loader->reader);
    return account;
}

static struct profile_stream *stream_of(const struct stream_loader *loader, struct profile *profile)
{
    return &profile->streams.items[loader->segment.stream];
}

static void join(struct stream_loader *loader, struct profile *profile)
{
    struct block_codec codec = {0};
    struct loaded_block block = {0};
    struct stream_header header = {.rank = RECORD_NO_RANK, .sampler = "unknown"};
    array_each (place, &loader->places) {
        if (place->header.kind != BLOCK_RECORDS ||
            !(place->header.flags & BLOCK_HAS_STREAM_HEADER) ||
            stream_reader_load(loader->reader, place, &codec, &block) != BLOCK_LOADED ||
            !block.records.has_stream_header)
            continue;
        header = block.records.stream_header;
        if (profile->experiment)
            loader->segment.offset_ns =
                clock_anchor_distance_ns(&profile->experiment->zero, &header.zero);
        break;
    }
    loader->joined = true;
    loader->segment.stream = (uint32_t)profile->streams.count;
    array_push(&profile->streams,
               (struct profile_stream){catalog_stream_header(&profile->loader->catalog, &header)});
    loaded_block_free(&block);
    block_codec_free(&codec);
}

static void enter_gap(struct stream_loader *loader, struct profile *profile)
{
    segment_lose_states(&loader->segment, profile, loader->known_until_ns);
}

static void note_damage(struct stream_loader *loader, struct profile *profile, uint64_t samples)
{
    loader->account.damaged_places += !loader->in_gap;
    loader->account.missing_samples =
        MIN(loader->account.missing_samples + samples, BLOCK_MAX_COUNT);
    loader->in_gap = true;
    enter_gap(loader, profile);
}

/* Accounts for whatever lies between the previous block and this one. False for a repeat. */
static bool step_to(struct stream_loader *loader, struct profile *profile,
                    const struct block_header *header)
{
    const struct block_header *previous = &loader->previous;
    bool first = !previous->version;
    bool same_segment = header->segment == previous->segment;
    if (!first && (header->segment < previous->segment ||
                   (same_segment && header->number <= previous->number))) {
        note_damage(loader, profile, 0);
        return false;
    }
    uint64_t expected = previous->samples_before + previous->samples;
    uint64_t missing = header->samples_before > expected ? header->samples_before - expected : 0;
    bool blocks_missing = header->number != (same_segment && !first ? previous->number + 1 : 0);
    bool segments_missing = header->segment - previous->segment > (first ? 0 : 1);
    bool on_purpose =
        segments_missing && stream_of(loader, profile)->header.traits & STREAM_ROLLING;
    if (blocks_missing || (!on_purpose && (segments_missing || missing)))
        note_damage(loader, profile, on_purpose ? 0 : missing);
    else if (on_purpose)
        enter_gap(loader, profile);
    if (!same_segment)
        segment_begin(&loader->segment);
    loader->previous = *header;
    return true;
}

/* Whether the block's weights, added to all before it, still fit the sums that views make. */
static bool fits_sums(struct profile *profile, const struct block_records *records)
{
    int64_t cpu_ns = profile->loader->cpu_ns;
    array_each (sample, &records->samples)
        if ((cpu_ns += records->lanes.items[sample->lane].cpu_ns) > QUANTITY_MAX_NS / 4)
            return false;
    int64_t other_values = profile->loader->other_values;
    array_each (sample, &records->metric_samples)
        if ((other_values += sample->value) > QUANTITY_MAX_NS / 4)
            return false;
    profile->loader->cpu_ns = cpu_ns;
    profile->loader->other_values = other_values;
    return true;
}

static bool fits_metrics(const struct profile *profile, const struct block_records *records)
{
    const struct string_pool *known = &profile->loader->metric_names;
    size_t count = known->strings.count;
    array_each (metric, &records->metrics)
        count += string_pool_find(known, metric->name) == NO_ID;
    return count <= RECORD_MAX_METRICS;
}

static void take_remarks(struct stream_loader *loader, struct profile *profile,
                         const struct block_records *records)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        loader->account.counters[i] =
            MAX(loader->account.counters[i], loader->earlier_counters[i] + records->counters[i]);
    struct string_pool *notes = &profile->loader->recorded_notes;
    array_each (note, &records->notes)
        if (notes->strings.count < MAX_NOTES)
            string_pool_add(notes, *note);
}

static void read_block(struct stream_loader *loader, struct profile *profile,
                       const struct block_place *place, enum block_loading loading,
                       const struct block_records *records)
{
    uint64_t unknown_limit =
        UNKNOWN_IDS_ALLOWED / profile->streams.count + loader->found_bytes * BLOCK_MAX_RATIO;
    if (loading == BLOCK_DISCARDED) {
        enter_gap(loader, profile);
    } else if (loading == BLOCK_LOADED && fits_metrics(profile, records) &&
               fits_sums(profile, records) &&
               segment_add(&loader->segment, profile, records, unknown_limit)) {
        take_remarks(loader, profile, records);
        loader->account.samples += place->header.samples;
        loader->known_until_ns = segment_time_ns(&loader->segment, place->header.last_ns);
        loader->in_gap = false;
    } else {
        note_damage(loader, profile, place->header.samples);
    }
}

/* A program may log several times to one file. A later log goes on the same stream after a gap. */
static bool begin_later_log(struct stream_loader *loader, struct profile *profile,
                            const struct block_records *records)
{
    if (!records || !records->has_stream_header)
        return false;
    const struct clock_anchor *zero =
        profile->experiment ? &profile->experiment->zero : &stream_of(loader, profile)->header.zero;
    int64_t offset_ns = clock_anchor_distance_ns(zero, &records->stream_header.zero);
    if (offset_ns <= loader->segment.offset_ns)
        return false;
    enter_gap(loader, profile);
    segment_begin(&loader->segment);
    loader->segment.offset_ns = offset_ns;
    loader->previous = (struct block_header){0};
    loader->account.cut_short |= !loader->account.ended;
    memcpy(loader->earlier_counters, loader->account.counters, sizeof loader->earlier_counters);
    return true;
}

/* With no `ahead` the block is skipped, which leaves a gap as a discarded one does. */
static void take_block(struct stream_loader *loader, struct profile *profile,
                       const struct block_place *place, struct read_ahead *ahead)
{
    const struct block_header *header = &place->header;
    const struct block_records *records = NULL;
    enum block_loading loading = ahead ? read_ahead_next(ahead, &records) : BLOCK_DISCARDED;
    if (loader->previous.version && !loader->account.sequel_offset && !header->segment &&
        !header->number &&
        !begin_later_log(loader, profile, loading == BLOCK_LOADED ? records : NULL) &&
        loader->account.ended)
        loader->account.sequel_offset = place->offset;
    if (loader->account.sequel_offset || !step_to(loader, profile, header))
        return;
    if (!ahead)
        loader->account.samples += header->samples;
    if (header->kind == BLOCK_RECORDS)
        read_block(loader, profile, place, loading, records);
    struct profile_stream *stream = stream_of(loader, profile);
    loader_note_span_change(profile, stream->end_ns);
    stream->end_ns = MAX(stream->end_ns, segment_time_ns(&loader->segment, header->last_ns));
    loader->account.ended = header->flags & BLOCK_ENDS_STREAM;
    loader->account.cut_short |= (bool)(header->flags & BLOCK_CUT_SHORT);
}

/* Decides on the segment whose first block is at `from`, and returns where the next begins. The
 * last is always read: it has the final counters and notes, and may grow. So are all of a stream
 * without CPU time, whose samples the blocks' headers do not count. */
static size_t choose_segment(const struct stream_loader *loader, const struct profile *profile,
                             size_t from, bool *wanted)
{
    const struct block_place *places = loader->places.items;
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = 0;
    size_t to = from;
    for (; to < loader->places.count && places[to].header.segment == places[from].header.segment;
         to++) {
        first_ns = MIN(first_ns, places[to].header.first_ns);
        last_ns = MAX(last_ns, places[to].header.last_ns);
    }
    const struct profile_options *options = &profile->loader->options;
    *wanted =
        !options->wanted || loader->has_later_log || to == loader->places.count ||
        profile->streams.items[loader->segment.stream].header.traits & STREAM_NO_CPU_TIME ||
        options->wanted(options->context, profile, segment_time_ns(&loader->segment, first_ns),
                        segment_time_ns(&loader->segment, last_ns));
    return to;
}

static bool take_blocks(struct stream_loader *loader, struct profile *profile,
                        struct progress *progress, struct error *error)
{
    if (!loader->joined)
        join(loader, profile);
    for (size_t i = 1; i < loader->places.count; i++)
        loader->has_later_log |=
            !loader->places.items[i].header.segment && !loader->places.items[i].header.number;
    struct block_places wanted = {0};
    for (size_t from = 0, to = 0; from < loader->places.count; from = to) {
        bool is_wanted;
        to = choose_segment(loader, profile, from, &is_wanted);
        for (size_t i = from; is_wanted && i < to; i++)
            array_push(&wanted, loader->places.items[i]);
    }
    struct read_ahead *ahead = read_ahead_create(loader->reader, &wanted);
    size_t taken = 0;
    for (size_t read = 0; taken < loader->places.count &&
                          progress_report(progress, "Reading samples", read, wanted.count);
         taken++) {
        const struct block_place *place = &loader->places.items[taken];
        bool is_wanted = read < wanted.count && wanted.items[read].part == place->part &&
                         wanted.items[read].offset == place->offset;
        take_block(loader, profile, place, is_wanted ? ahead : NULL);
        read += is_wanted;
    }
    read_ahead_destroy(ahead);
    array_free(&wanted);
    /* After an interruption, the next refresh goes on from here. */
    loader->places.count -= taken;
    memmove(loader->places.items, loader->places.items + taken,
            loader->places.count * sizeof *loader->places.items);
    return !loader->places.count || loader_interrupted(error);
}

bool stream_loader_catch_up(struct stream_loader *loader, struct profile *profile, bool *changed,
                            struct progress *progress, struct error *error)
{
    if (loader->account.ended && !loader->may_grow)
        return true;
    /* Asked first: what a collector wrote before it went is then sure to be found. */
    bool was_recording = loader->account.recording;
    bool recording = stream_reader_is_recording(loader->reader);
    loader->may_grow = recording;
    bool done = stream_reader_find(loader->reader, &loader->places, error);
    loader->found_bytes = stream_reader_bytes(loader->reader);
    *changed |= loader->places.count || recording != was_recording;
    done = done && (!loader->places.count || take_blocks(loader, profile, progress, error));
    stream_reader_rest(loader->reader);

    struct stream_account *account = &loader->account;
    account->recording = recording && !account->ended;
    if (loader->joined) {
        stream_of(loader, profile)->recording = account->recording;
        stream_of(loader, profile)->complete =
            account->ended && !account->cut_short && !account->damaged_places;
    }
    return done;
}
