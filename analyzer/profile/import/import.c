#include "profile/import/import.h"

#include <unistd.h>

#include "experiment/block.h"
#include "profile/import/formats.h"
#include "symbols/source_name.h"

/* A stream may follow a login banner, or be damaged at its start. */
enum { RECOGNISED_WITHIN_BYTES = 64 << 10 };

bool import_is_stream(int fd)
{
    char *start = memory_zeroed(RECOGNISED_WITHIN_BYTES, 1);
    ssize_t got = pread(fd, start, RECOGNISED_WITHIN_BYTES, 0);
    bool found = got > 0 && stream_copy_recognises(cursor_over(start, (size_t)got));
    free(start);
    return found;
}

bool import_conclude(struct stream_writer *writer, bool sound, int64_t end_ns,
                     const struct import_target *target, struct error *error)
{
    sound = sound && stream_writer_finish(writer, end_ns, ENDING_COMPLETE, error);
    stream_writer_destroy(writer);
    return sound &&
           (!target->accept || target->accept(target->context, &(struct clock_anchor){0}, error));
}

const char *import_name(struct import_names *names, const char *symbol)
{
    uint32_t id = string_pool_add(&names->symbols, symbol);
    if (id == names->of_symbols.count)
        array_push(&names->of_symbols, source_name_is_mangled(symbol) || strstr(symbol, "_MOD_")
                                           ? source_name_of_symbol(&names->kept, symbol).function
                                           : names->symbols.strings.items[id]);
    return names->of_symbols.items[id];
}

void import_names_free(struct import_names *names)
{
    string_pool_free(&names->symbols);
    string_pool_free(&names->kept);
    array_free(&names->of_symbols);
}

static bool begins_with(struct cursor start, const char *bytes)
{
    return cursor_left(&start) >= strlen(bytes) && memcmp(start.next, bytes, strlen(bytes)) == 0;
}

/* A live stream must be known as soon as its first block comes, however little that is. */
static struct cursor wait_for_start(struct import_input *input)
{
    struct cursor start = input_peek(input, 1);
    while (!input->ended && cursor_left(&start) < RECOGNISED_WITHIN_BYTES &&
           !stream_copy_recognises(start))
        start = input_peek(input, cursor_left(&start) + 1);
    return start;
}

static bool dispatch(struct import_input *input, const struct import_target *target,
                     struct error *error)
{
    const char *name = input->source->name;
    input_begin_unpacking(input);
    struct cursor start = wait_for_start(input);
    if (!input_check(input, error))
        return false;
    if (stream_copy_recognises(start))
        return stream_copy_import(input, target, error);
    if (gmon_recognises(start))
        return gmon_import(input, target, error);
    if (begins_with(start, BLOCK_MAGIC))
        return error_set(error,
                         "%s begins as a stream, but is cut short or damaged: there is no sound "
                         "block in its first 64 KiB; copy it again",
                         name);
    if (begins_with(start, "PERFILE2"))
        return perf_data_import(input, target, error);
    if (pprof_recognises(start))
        return pprof_import(input, target, error);
    if (begins_with(start, "\177ELF"))
        return error_set(
            error, "%s is a program and not an experiment; record it with `hotspan record -- %s`",
            name, name);
    input_begin_text(input);
    start = input_peek(input, RECOGNISED_WITHIN_BYTES);
    return (perf_script_recognises(start) ? perf_script_import : folded_import)(input, target,
                                                                                error);
}

bool import_run(const struct import_source *source, const struct import_target *target,
                struct error *error)
{
    struct import_input input = {.source = source};
    bool done = dispatch(&input, target, error);
    input_free(&input);
    return done;
}
