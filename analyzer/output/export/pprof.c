/* pprof's gzipped protocol buffer. Messages that follow one another read as one, with their
 * repeated fields joined, so each entry is packed as a profile of its own and nothing piles up. */
#define ZLIB_CONST
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "analysis/function_name.h"
#include "base/file.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "output/export/export.h"
#include "output/export/tagged_weights.h"
#include "pprof.pb-c.h"

enum { GZIP_WINDOW_BITS = 15 + 16, ZLIB_MEMORY_LEVEL = 8 };

struct pprof {
    const struct export_job *job;
    const struct profile *profile;
    z_stream zipper;
    struct buffer packed;
    struct string_pool strings;
    struct id_map function_ids; /* by function and file: pprof's have one file each */
    bool *written_locations, *written_objects;
    /* The values of a sample are its count, if there is CPU time, and then these metrics. */
    bool has_counts;
    ARRAY(enum metric) metrics;
};

static void zip(struct pprof *pprof, int flush)
{
    unsigned char zipped[16384];
    pprof->zipper.next_in = (const unsigned char *)pprof->packed.items;
    pprof->zipper.avail_in = (unsigned)pprof->packed.count;
    do {
        pprof->zipper.next_out = zipped;
        pprof->zipper.avail_out = sizeof zipped;
        deflate(&pprof->zipper, flush);
        fwrite(zipped, 1, sizeof zipped - pprof->zipper.avail_out, pprof->job->out);
    } while (!pprof->zipper.avail_out);
    pprof->packed.count = 0;
}

static void put(struct pprof *pprof, const Pprof__Profile *part)
{
    array_resize(&pprof->packed, pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, (uint8_t *)pprof->packed.items);
    zip(pprof, Z_NO_FLUSH);
}

#define PUT_ONE(pprof, field, pointer)              \
    do {                                            \
        Pprof__Profile part = PPROF__PROFILE__INIT; \
        part.n_##field = 1;                         \
        part.field = (typeof(part.field))(pointer); \
        put(pprof, &part);                          \
    } while (0)

static int64_t string_id(struct pprof *pprof, const char *text)
{
    size_t known = pprof->strings.strings.count;
    uint32_t id = string_pool_add(&pprof->strings, text);
    if (id == known) {
        struct buffer printable = {0};
        text_add_printable(&printable, text);
        ProtobufCBinaryData bytes = {printable.count, (uint8_t *)buffer_text(&printable)};
        PUT_ONE(pprof, strings, &bytes);
        buffer_free(&printable);
    }
    return id;
}

static uint64_t function_id(struct pprof *pprof, uint32_t function, uint32_t file)
{
    uint32_t id = id_map_get(&pprof->function_ids, id_map_key(function, file));
    if (id != NO_ID)
        return id;
    const struct profile *profile = pprof->profile;
    Pprof__Function message = PPROF__FUNCTION__INIT;
    message.id = pprof->function_ids.entries.count + 1;
    message.name = string_id(pprof, function_name(profile, function));
    message.file = string_id(pprof, file == NO_ID ? "" : profile->files.items[file]);
    if (file != NO_ID && profile->functions.items[function].file == file)
        message.first_line = profile->functions.items[function].line;
    PUT_ONE(pprof, functions, (Pprof__Function *[]){&message});
    id_map_put(&pprof->function_ids, id_map_key(function, file), (uint32_t)message.id);
    return message.id;
}

/* Readers name a binary by its path, and look for its code there. So a program that was run through
 * a link goes by that link only if it lies beside the file. */
static int64_t path_id(struct pprof *pprof, const struct profile_object *object)
{
    const char *path = object->record.path;
    char *link = memory_format("%.*s%s", (int)(file_base_name(path) - path), path, object->name);
    struct stat linked, file;
    bool is_same =
        stat(link, &linked) == 0 && stat(path, &file) == 0 && file_is_same(&linked, &file);
    int64_t id = string_id(pprof, is_same ? link : path);
    free(link);
    return id;
}

/* It is marked as having all that pprof would otherwise look for in the binary. */
static uint64_t mapping_id(struct pprof *pprof, uint32_t object)
{
    if (object == OBJECT_ID_NONE || pprof->written_objects[object])
        return object;
    pprof->written_objects[object] = true;
    Pprof__Mapping message = PPROF__MAPPING__INIT;
    message.id = object;
    message.path = path_id(pprof, &pprof->profile->objects.items[object]);
    message.build_id = string_id(pprof, pprof->profile->objects.items[object].record.build_id);
    message.has_functions = message.has_files = message.has_lines = message.has_inlines = true;
    PUT_ONE(pprof, mappings, (Pprof__Mapping *[]){&message});
    return object;
}

static void put_location(struct pprof *pprof, Pprof__Location *message,
                         const struct profile_frame *frames, size_t count)
{
    Pprof__Line *lines = memory_zeroed(count, sizeof *lines);
    message->lines = memory_zeroed(count, sizeof *message->lines);
    message->n_lines = count;
    for (size_t i = 0; i < count; i++) {
        pprof__line__init(message->lines[i] = &lines[i]);
        lines[i].function = function_id(pprof, frames[i].function, frames[i].file);
        lines[i].line = frames[i].line;
    }
    PUT_ONE(pprof, locations, &message);
    free(message->lines);
    free(lines);
}

/* `id` one past the profile's locations stands for unplaced waiting. */
static uint64_t location_id(struct pprof *pprof, size_t id)
{
    Pprof__Location message = PPROF__LOCATION__INIT;
    message.id = id + 1;
    if (pprof->written_locations[id])
        return message.id;
    pprof->written_locations[id] = true;
    if (id == pprof->profile->locations.count) {
        put_location(pprof, &message, &(struct profile_frame){FUNCTION_UNPLACED, NO_ID}, 1);
        return message.id;
    }
    const struct profile_location *location = &pprof->profile->locations.items[id];
    message.mapping = mapping_id(pprof, location->object);
    message.address = location->address;
    put_location(pprof, &message, &pprof->profile->frames.items[location->first_frame],
                 location->frame_count);
    return message.id;
}

static Pprof__Tag tag(struct pprof *pprof, const char *key, const char *text)
{
    Pprof__Tag message = PPROF__TAG__INIT;
    message.key = string_id(pprof, key);
    message.text = string_id(pprof, text);
    return message;
}

static void put_sample(struct pprof *pprof, enum metric metric, const struct tagged_weights *all,
                       const struct tagged_weight *weight)
{
    const struct profile *profile = pprof->profile;
    ARRAY(uint64_t) locations = {0};
    for (uint32_t stack = weight->stack; stack != STACK_EMPTY;
         stack = profile->stacks.items[stack].parent)
        array_push(&locations, location_id(pprof, profile->stacks.items[stack].location));
    if (!locations.count)
        array_push(&locations, location_id(pprof, profile->locations.count));
    ARRAY(Pprof__Tag) tags = {0};
    if (*profile->threads.items[weight->thread].name)
        array_push(&tags, tag(pprof, "thread", profile->threads.items[weight->thread].name));
    for (uint32_t set = weight->labels; set; set = all->label_sets.items[set].smaller)
        array_push(&tags, tag(pprof, "label",
                              profile->labels->items[all->label_sets.items[set].label].name));

    Pprof__Sample message = PPROF__SAMPLE__INIT;
    message.n_locations = locations.count;
    message.locations = locations.items;
    message.values = memory_zeroed(pprof->metrics.count + 1, sizeof *message.values);
    bool of_time = metric < METRIC_BUILTIN_COUNT;
    if (pprof->has_counts)
        message.values[message.n_values++] = of_time ? (int64_t)weight->sampled.count : 0;
    array_each (column, &pprof->metrics)
        message.values[message.n_values++] =
            *column == metric                  ? weight->sampled.value + weight->wait_ns
            : *column == METRIC_CPU && of_time ? weight->sampled.value
                                               : 0;
    message.tags = memory_zeroed(tags.count, sizeof *message.tags);
    array_each (one, &tags)
        message.tags[message.n_tags++] = one;
    PUT_ONE(pprof, samples, (Pprof__Sample *[]){&message});
    free(message.tags);
    free(message.values);
    array_free(&tags);
    array_free(&locations);
}

static Pprof__Quantity quantity_of(struct pprof *pprof, struct metric_record metric)
{
    Pprof__Quantity quantity = PPROF__QUANTITY__INIT;
    quantity.name = string_id(pprof, metric.name);
    quantity.unit = string_id(pprof, metric.unit);
    return quantity;
}

static void put_quantity(struct pprof *pprof, struct metric_record metric)
{
    Pprof__Quantity quantity = quantity_of(pprof, metric);
    PUT_ONE(pprof, quantities, (Pprof__Quantity *[]){&quantity});
}

/* Every metric goes in, and the chosen one is the default. Wall time must be asked for. */
static void put_quantities(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    enum metric chosen = pprof->job->metric;
    pprof->has_counts = profile_has_metric(profile, METRIC_CPU);
    if (pprof->has_counts)
        put_quantity(pprof, (struct metric_record){"samples", "count"});
    for (enum metric metric = METRIC_CPU; metric < profile->metrics.count; metric++) {
        if (metric == chosen || (metric != METRIC_WALL && profile_has_metric(profile, metric))) {
            array_push(&pprof->metrics, metric);
            put_quantity(pprof, profile->metrics.items[metric].record);
        }
    }
}

static void put_samples(struct pprof *pprof, enum metric metric)
{
    struct tagged_weights weights = tagged_weights_of(pprof->job->selection, metric);
    array_each (weight, &weights)
        put_sample(pprof, metric, &weights, weight);
    tagged_weights_free(&weights);
}

static void put_description(struct pprof *pprof)
{
    const struct profile_metric *metrics = pprof->profile->metrics.items;
    Pprof__Quantity period_quantity = quantity_of(pprof, metrics[METRIC_CPU].record);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.default_quantity = string_id(pprof, metrics[pprof->job->metric].record.name);
    part.period_quantity = pprof->has_counts ? &period_quantity : NULL;
    part.period = pprof->profile->period_ns;
    part.start_ns = pprof->profile->zero_wall_ns;
    part.duration_ns = pprof->profile->duration_ns;
    const char *filter = pprof->job->selection->filter;
    char *comment =
        memory_format("%s%s%s", pprof->profile->command, *filter ? ", in " : "", filter);
    part.n_comments = 1;
    part.comments = (int64_t[]){string_id(pprof, comment)};
    put(pprof, &part);
    free(comment);
}

static void *allocate(void *context, unsigned count, unsigned item_bytes)
{
    (void)context;
    return memory_zeroed(count, item_bytes);
}

void export_pprof(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    struct pprof pprof = {job, profile, .zipper.zalloc = allocate};
    deflateInit2(&pprof.zipper, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    pprof.written_locations = memory_zeroed(profile->locations.count + 1, sizeof(bool));
    pprof.written_objects = memory_zeroed(profile->objects.count, sizeof(bool));
    string_id(&pprof, "");
    put_quantities(&pprof);
    put_description(&pprof);
    /* Readers take the first mapping for the program. */
    mapping_id(&pprof, profile_program_object(profile));
    array_each (metric, &pprof.metrics)
        if (*metric != METRIC_CPU || job->metric != METRIC_WALL)
            put_samples(&pprof, *metric);
    zip(&pprof, Z_FINISH);

    array_free(&pprof.metrics);
    deflateEnd(&pprof.zipper);
    buffer_free(&pprof.packed);
    string_pool_free(&pprof.strings);
    id_map_free(&pprof.function_ids);
    free(pprof.written_locations);
    free(pprof.written_objects);
}
