/* pprof's protocol buffer, once it is unpacked. Each of its sample types becomes a metric. */
#include "profile/import/formats.h"

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, LAST_FIELD = 15, FIELDS_TO_BE_SURE = 8 };

/* It has no magic number. Its fields must be well formed as far as they go, and unlike text, it
 * holds the bytes 0 or 1. */
bool pprof_recognises(struct cursor start)
{
    static const unsigned fields_of_bytes = 0x7e | 1 << 11 | 1 << 13;
    bool is_binary =
        memchr(start.next, 0, cursor_left(&start)) || memchr(start.next, 1, cursor_left(&start));
    size_t fields = 0;
    while (cursor_left(&start)) {
        uint8_t tag = cursor_u8(&start);
        unsigned field = tag >> 3, wire = tag & 7;
        bool may_be_bytes = field <= LAST_FIELD && fields_of_bytes >> field & 1;
        if (!(wire == WIRE_BYTES ? may_be_bytes
                                 : wire == WIRE_NUMBER && field > 6 && field <= LAST_FIELD))
            return false;
        uint64_t number = cursor_varint(&start);
        cursor_bytes(&start, wire == WIRE_BYTES ? number : 0);
        fields += !start.failed;
    }
    return is_binary && fields >= (start.failed ? FIELDS_TO_BE_SURE : 3);
}

#ifdef HAVE_PPROF

#include "base/id_map.h"
#include "pprof.pb-c.h"

enum { MAX_FILE_BYTES = 512 << 20, MEMORY_PER_BYTE = 32, MEMORY_FOR_ANY = 16 << 20 };

/* One of a sample's values. */
struct pprof_column {
    const char *name, *unit;
    int64_t scale; /* to its metric's unit */
    enum metric metric;
    bool is_stored;
    size_t counted_in; /* the column that tells how many samples a value rests on, or SIZE_MAX */
    int64_t period;    /* of that column */
};

struct frame_range {
    size_t first, count;
};

struct pprof_reader {
    const Pprof__Profile *profile;
    const char *file_name;
    struct stream_writer *writer;
    struct import_names names;
    ARRAY(const char *) strings;
    ARRAY(struct pprof_column) columns;
    struct id_map mappings, functions, locations; /* places, by their ids */
    ARRAY(struct frame_record) frames;            /* of all locations */
    ARRAY(struct frame_range) ranges;             /* by location */
    ARRAY(struct frame_record) stack;
    double sum, samples;
    bool is_damaged;
};

static const char *text_of(struct pprof_reader *reader, int64_t index)
{
    bool known = (uint64_t)index < reader->strings.count;
    reader->is_damaged |= !known;
    return known ? reader->strings.items[index] : "";
}

static void read_tables(struct pprof_reader *reader)
{
    const Pprof__Profile *profile = reader->profile;
    for (size_t i = 0; i < profile->n_strings; i++) {
        ProtobufCBinaryData bytes = profile->strings[i];
        char *text = memory_substring(bytes.len ? (const char *)bytes.data : "", bytes.len);
        array_push(&reader->strings, string_pool_keep(&reader->names.kept, text));
        free(text);
    }
    for (uint32_t i = 0; i < profile->n_mappings; i++)
        id_map_put(&reader->mappings, profile->mappings[i]->id, i);
    for (uint32_t i = 0; i < profile->n_functions; i++)
        id_map_put(&reader->functions, profile->functions[i]->id, i);
    for (uint32_t i = 0; i < profile->n_locations; i++)
        id_map_put(&reader->locations, profile->locations[i]->id, i);
}

static struct pprof_column column_of(struct pprof_reader *reader, const Pprof__Quantity *quantity)
{
    static const struct {
        const char *given, *unit;
        int64_t scale;
    } units[] = {
        {"microseconds", "nanoseconds", NS_PER_US},
        {"milliseconds", "nanoseconds", NS_PER_MS},
        {"seconds", "nanoseconds", NS_PER_SECOND},
        {"ns", "nanoseconds", 1},
        {"kilobytes", "bytes", 1 << 10},
        {"megabytes", "bytes", 1 << 20},
        {"", "count", 1},
    };
    struct pprof_column column = {text_of(reader, quantity ? quantity->name : 0),
                                  text_of(reader, quantity ? quantity->unit : 0), 1,
                                  .counted_in = SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(column.unit, units[i].given) == 0) {
            column.unit = units[i].unit;
            column.scale = units[i].scale;
        }
    }
    return column;
}

static bool is_cpu_time(const struct pprof_column *column)
{
    return strcmp(column->name, "cpu") == 0 && strcmp(column->unit, "nanoseconds") == 0;
}

static struct pprof_column *find_column(const struct pprof_reader *reader, const char *name)
{
    array_each (column, &reader->columns)
        if (strcmp(column->name, name) == 0)
            return column;
    return NULL;
}

/* How many samples a value rests on tells how noisy it is. CPU time has a column for that. In a
 * heap profile it follows from the bytes, which come after the objects that they belong to. */
static void find_counts(struct pprof_reader *reader, const struct pprof_column *period)
{
    struct pprof_column *samples = find_column(reader, "samples");
    size_t in_period_unit = SIZE_MAX;
    for (size_t i = 2 * reader->columns.count; i-- > 0;) {
        struct pprof_column *column = &reader->columns.items[i % reader->columns.count];
        if (reader->profile->period > 0 && strcmp(column->unit, period->unit) == 0 &&
            column->scale == period->scale)
            in_period_unit = i % reader->columns.count;
        bool is_counted = samples && (is_cpu_time(column) || column == samples);
        column->counted_in =
            is_counted ? (size_t)(samples - reader->columns.items) : in_period_unit;
        column->period = is_counted ? 1 : reader->profile->period;
    }
}

static void add_metric(struct pprof_reader *reader, struct pprof_column *column)
{
    column->is_stored = true;
    if (!is_cpu_time(column))
        column->metric = stream_writer_metric(reader->writer,
                                              &(struct metric_record){column->name, column->unit});
}

static bool read_columns(struct pprof_reader *reader, struct error *error)
{
    const Pprof__Profile *profile = reader->profile;
    if (!profile->n_quantities || profile->n_quantities > RECORD_MAX_METRICS)
        return error_set(error, "%s has %zu sample types, where 1 to 1,024 can be read",
                         reader->file_name, profile->n_quantities);
    for (size_t i = 0; i < profile->n_quantities; i++) {
        struct pprof_column column = column_of(reader, profile->quantities[i]);
        if (find_column(reader, column.name))
            return error_set(error, "%s has two sample types called \"%.80s\"", reader->file_name,
                             column.name);
        array_push(&reader->columns, column);
    }
    return true;
}

static void begin_stream(struct pprof_reader *reader, const struct import_target *target)
{
    const Pprof__Profile *profile = reader->profile;
    struct pprof_column period = column_of(reader, profile->period_quantity);
    find_counts(reader, &period);
    const struct pprof_column *cpu = find_column(reader, "cpu");
    bool has_cpu_time = cpu && is_cpu_time(cpu);
    bool has_period = is_cpu_time(&period) && profile->period > 0 &&
                      profile->period <= 60 * NS_PER_SECOND / period.scale;
    struct stream_header header = {
        .zero.wall_ns = MAX(profile->start_ns, 0),
        .period_ns = !has_cpu_time ? 0
                     : has_period  ? profile->period * period.scale
                                   : ASSUMED_PERIOD_NS,
        .rank = RECORD_NO_RANK,
        .traits = STREAM_TIMELESS | (has_cpu_time ? 0 : STREAM_NO_CPU_TIME),
        .sampler = "pprof",
        .command = text_of(reader, profile->n_mappings ? profile->mappings[0]->path : 0),
    };
    reader->writer = stream_writer_create(&header, target->sink, 0);
    /* The first metric is the default, which for pprof is the one named, or else the last. */
    struct pprof_column *chosen = find_column(reader, text_of(reader, profile->default_quantity));
    if (!has_cpu_time)
        add_metric(reader, chosen ? chosen : array_last(&reader->columns));
    array_each (column, &reader->columns)
        if (!has_cpu_time || strcmp(column->name, "samples") != 0)
            add_metric(reader, column);
}

/* A location with no lines is left to be named from its binary, as a recorded one is. */
static void add_location(struct pprof_reader *reader, const Pprof__Location *location)
{
    const Pprof__Profile *profile = reader->profile;
    uint32_t place = id_map_get(&reader->mappings, location->mapping);
    const Pprof__Mapping *mapping = place == NO_ID ? NULL : profile->mappings[place];
    struct object_record object = {OBJECT_NAMED, mapping ? text_of(reader, mapping->path) : ""};
    object.path = *object.path ? object.path : "[unknown]";
    struct frame_record frame = {.address = location->address};
    if (strncmp(object.path, "[kernel", strlen("[kernel")) == 0) {
        object = (struct object_record){OBJECT_KERNEL, "[kernel]"};
    } else if (!location->n_lines && mapping && *object.path == '/') {
        const char *build_id = text_of(reader, mapping->build_id);
        object.kind = OBJECT_ELF_OFFSETS;
        object.build_id = build_id[strspn(build_id, "0123456789abcdef")] ? "" : build_id;
        frame.address += mapping->file_offset - mapping->start;
    }
    frame.object = stream_writer_object(reader->writer, &object);
    array_push(&reader->ranges,
               (struct frame_range){reader->frames.count, MAX(location->n_lines, 1)});
    if (!location->n_lines)
        array_push(&reader->frames, frame);
    for (size_t i = 0; i < location->n_lines; i++) {
        place = id_map_get(&reader->functions, location->lines[i]->function);
        reader->is_damaged |= place == NO_ID;
        if (place == NO_ID)
            return;
        const Pprof__Function *function = profile->functions[place];
        const char *name = text_of(reader, function->name ? function->name : function->symbol);
        const char *file = text_of(reader, function->file);
        int64_t line = location->lines[i]->line;
        array_push(&reader->frames,
                   (struct frame_record){frame.object, *file ? (uint32_t)function->first_line : 0,
                                         *name ? import_name(&reader->names, name) : NULL,
                                         *file ? file : NULL,
                                         line > 0 && line <= INT32_MAX ? (uint32_t)line : 0});
    }
}

static struct stack_record stack_of(struct pprof_reader *reader, const Pprof__Sample *sample)
{
    reader->stack.count = 0;
    for (size_t i = 0; i < sample->n_locations && reader->stack.count <= RECORD_MAX_DEPTH; i++) {
        uint32_t place = id_map_get(&reader->locations, sample->locations[i]);
        reader->is_damaged |= place == NO_ID;
        struct frame_range range =
            place == NO_ID ? (struct frame_range){0} : reader->ranges.items[place];
        for (size_t j = 0; j < MIN(range.count, (size_t)RECORD_MAX_DEPTH + 1); j++)
            array_push(&reader->stack, reader->frames.items[range.first + j]);
    }
    return (struct stack_record){reader->stack.items, (uint32_t)reader->stack.count};
}

static bool add_sample(struct pprof_reader *reader, const Pprof__Sample *sample,
                       struct error *error)
{
    struct stack_record stack = stack_of(reader, sample);
    reader->is_damaged |= sample->n_values != reader->columns.count;
    for (size_t i = 0; i < sample->n_values && !reader->is_damaged; i++) {
        const struct pprof_column *column = &reader->columns.items[i];
        int64_t value = sample->values[i];
        if (value < 0)
            return error_set(error,
                             "%s has negative values, as a difference of two profiles does; open "
                             "one of the two, with the other as --base-experiment",
                             reader->file_name);
        if (!value || !column->is_stored)
            continue;
        int64_t count = column->counted_in == SIZE_MAX
                            ? 1
                            : sample->values[column->counted_in] / column->period;
        count = MAX(count, column->metric != METRIC_CPU || column->period != 1);
        reader->sum += (double)value * (double)column->scale;
        reader->samples += (double)count;
        if (reader->sum > IMPORT_MAX_SUM || reader->samples > IMPORT_MAX_SAMPLES)
            return error_set(
                error,
                "%s has values that add up to more than 10^18, or more than a trillion samples",
                reader->file_name);
        value *= column->scale;
        stream_writer_sample(reader->writer, &(struct sample_record){.cpu = RECORD_NO_CPU,
                                                                     .samples = (uint64_t)count,
                                                                     .cpu_ns = value,
                                                                     .stack = stack,
                                                                     .metric = column->metric,
                                                                     .value = value});
    }
    return true;
}

static bool refuse_damage(const char *name, struct error *error)
{
    return error_set(
        error, "%s begins as a pprof profile, but is cut short or damaged; copy it again", name);
}

static bool read_profile(struct pprof_reader *reader, const struct import_target *target,
                         struct error *error)
{
    const Pprof__Profile *profile = reader->profile;
    read_tables(reader);
    if (!read_columns(reader, error))
        return reader->is_damaged && refuse_damage(reader->file_name, error);
    begin_stream(reader, target);
    for (size_t i = 0; i < profile->n_locations; i++)
        add_location(reader, profile->locations[i]);
    bool sound = true;
    for (size_t i = 0; sound && !reader->is_damaged && i < profile->n_samples; i++)
        sound = add_sample(reader, profile->samples[i], error);
    sound = sound && (!reader->is_damaged || refuse_damage(reader->file_name, error));
    return import_conclude(reader->writer, sound, 0, target, error);
}

/* Two bytes can stand for a whole message, so the memory is held to what real files need. */
static void *allocate(void *context, size_t bytes)
{
    size_t *allowance = context;
    if (bytes > *allowance)
        return NULL;
    *allowance -= bytes;
    return malloc(bytes);
}

static void release(void *context, void *bytes)
{
    (void)context;
    free(bytes);
}

bool pprof_import(struct import_input *input, const struct import_target *target,
                  struct error *error)
{
    const char *name = input->source->name;
    struct cursor bytes = input_peek(input, (size_t)MAX_FILE_BYTES + 1);
    if (!input_check(input, error))
        return false;
    if (cursor_left(&bytes) > MAX_FILE_BYTES)
        return error_set(error, "%s is a pprof profile of more than 512 MiB, which is the limit",
                         name);
    size_t allowance = MEMORY_FOR_ANY + MEMORY_PER_BYTE * cursor_left(&bytes);
    ProtobufCAllocator allocator = {allocate, release, &allowance};
    Pprof__Profile *profile = pprof__profile__unpack(&allocator, cursor_left(&bytes), bytes.next);
    if (!profile)
        return refuse_damage(name, error);
    struct pprof_reader reader = {profile, name};
    bool done = read_profile(&reader, target, error);
    import_names_free(&reader.names);
    array_free(&reader.strings);
    array_free(&reader.columns);
    id_map_free(&reader.mappings);
    id_map_free(&reader.functions);
    id_map_free(&reader.locations);
    array_free(&reader.frames);
    array_free(&reader.ranges);
    array_free(&reader.stack);
    pprof__profile__free_unpacked(profile, &allocator);
    return done;
}

#else

bool pprof_import(struct import_input *input, const struct import_target *target,
                  struct error *error)
{
    (void)target;
    return error_set(error,
                     "%s is a pprof profile, and this hotspan was built without them; build it "
                     "with -Dpprof=enabled",
                     input->source->name);
}

#endif
