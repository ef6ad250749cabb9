/* GNU gmon files: mon.out from monitor(), and gmon.out from `gcc -pg`. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "experiment/gmon_format.h"
#include "profile/import/formats.h"
#include "symbols/elf_file.h"

enum { MAX_FILE_BYTES = 1 << 30, MAX_POINTS_IN_BIN = 16, DEFAULT_RATE = 100 };

struct gmon {
    const struct import_input *input;
    const struct elf_file *program;
    size_t address_bytes;
    struct stream_writer *writer;
    uint32_t object;
    uint64_t widest_bin;
};

struct gmon_histogram {
    uint64_t low, high;
    uint32_t bins, rate;
};

bool gmon_recognises(struct cursor start)
{
    const void *magic = cursor_bytes(&start, strlen(GMON_MAGIC));
    return magic && memcmp(magic, GMON_MAGIC, strlen(GMON_MAGIC)) == 0 &&
           cursor_u32(&start) == GMON_VERSION;
}

static struct gmon_histogram take_histogram(const struct gmon *gmon, struct cursor *cursor)
{
    struct gmon_histogram histogram = {.low = cursor_unsigned(cursor, gmon->address_bytes)};
    histogram.high = cursor_unsigned(cursor, gmon->address_bytes);
    histogram.bins = cursor_u32(cursor);
    histogram.rate = cursor_u32(cursor);
    cursor_bytes(cursor, 16); /* the name of the unit, which is always seconds */
    if (histogram.low >= histogram.high || !histogram.rate || histogram.rate > NS_PER_SECOND)
        cursor_fail(cursor);
    return histogram;
}

/* A wide bin may cover several functions, so its samples are spread over it, as gprof does. */
static void add_bin(struct gmon *gmon, uint64_t start, uint64_t width, uint64_t count,
                    int64_t period_ns)
{
    uint64_t points = MIN(MIN(count, width / 8 + 1), MAX_POINTS_IN_BIN);
    for (uint64_t point = 0; point < points; point++) {
        uint64_t samples = count * (point + 1) / points - count * point / points;
        struct frame_record frame = {gmon->object, start + width * (2 * point + 1) / (2 * points)};
        stream_writer_sample(gmon->writer,
                             &(struct sample_record){.cpu = RECORD_NO_CPU,
                                                     .samples = samples,
                                                     .cpu_ns = (int64_t)samples * period_ns,
                                                     .stack = {&frame, 1}});
    }
    gmon->widest_bin = MAX(gmon->widest_bin, width);
}

static bool add_histogram(struct gmon *gmon, struct cursor *cursor, struct error *error)
{
    struct gmon_histogram histogram = take_histogram(gmon, cursor);
    struct cursor bins = cursor_slice(cursor, UINT64_C(2) * histogram.bins);
    if (cursor->failed)
        return true;
    unsigned __int128 span = histogram.high - histogram.low;
    for (uint64_t bin = 0; bin < histogram.bins; bin++) {
        uint64_t count = cursor_u16(&bins);
        if (!count)
            continue;
        uint64_t start = histogram.low + (uint64_t)(span * bin / histogram.bins);
        uint64_t end = histogram.low + (uint64_t)(span * (bin + 1) / histogram.bins);
        struct cursor first = elf_file_loaded_bytes(gmon->program, start);
        struct cursor last = elf_file_loaded_bytes(gmon->program, end - 1);
        if (!cursor_left(&first) && !cursor_left(&last))
            return error_set(
                error,
                "%s has samples at 0x%" PRIx64
                ", where %s has no code; give the program that wrote it with --program",
                gmon->input->source->name, start, gmon->input->source->program);
        add_bin(gmon, start, end - start, count, NS_PER_SECOND / histogram.rate);
    }
    return true;
}

static bool refuse_program(const struct gmon *gmon, struct error *error)
{
    return error_set(error,
                     "%s was not written by this build of %s; give the program that wrote it with "
                     "--program, or run this one again",
                     gmon->input->source->name, gmon->input->source->program);
}

/* monitor() puts the start of the program's build id in the header's spare bytes. */
static bool check_build_id(const struct gmon *gmon, struct cursor file, struct error *error)
{
    cursor_bytes(&file, GMON_SPARE_OFFSET);
    struct build_id written =
        build_id_from_bytes(cursor_slice(&file, GMON_HEADER_BYTES - GMON_SPARE_OFFSET));
    const char *own = gmon->program->build_id.text;
    return !written.text[strspn(written.text, "0")] ||
           (*own && strncmp(written.text, own, MIN(strlen(own), strlen(written.text))) == 0) ||
           refuse_program(gmon, error);
}

/* An arc ends where the callee's call of mcount returns: after `call rel32`, `call *disp32`
 * or `call *reg`. */
static bool follows_call(const struct gmon *gmon, uint64_t address)
{
    struct cursor direct = elf_file_loaded_bytes(gmon->program, address - 5);
    struct cursor indirect = elf_file_loaded_bytes(gmon->program, address - 6);
    struct cursor by_register = elf_file_loaded_bytes(gmon->program, address - 2);
    unsigned machine = gmon->program->header.e_machine;
    return (machine != EM_X86_64 && machine != EM_386) || cursor_u8(&direct) == 0xe8 ||
           cursor_u8(&indirect) == 0xff || cursor_u8(&by_register) == 0xff;
}

static bool add_arc(struct gmon *gmon, struct cursor *cursor, struct error *error)
{
    struct frame_record frames[2] = {{gmon->object}, {gmon->object}};
    frames[1].address = cursor_unsigned(cursor, gmon->address_bytes);
    frames[0].address = cursor_unsigned(cursor, gmon->address_bytes);
    stream_writer_calls(gmon->writer, frames, cursor_u32(cursor));
    return cursor->failed || follows_call(gmon, frames[0].address) || refuse_program(gmon, error);
}

static bool add_records(struct gmon *gmon, struct cursor file, struct error *error)
{
    struct cursor cursor = file;
    cursor_bytes(&cursor, GMON_HEADER_BYTES);
    size_t offset = 0;
    while (cursor_left(&cursor)) {
        offset = (size_t)(cursor.next - file.next);
        uint8_t tag = cursor_u8(&cursor);
        if (tag == GMON_TAG_BB_COUNT)
            cursor_bytes(&cursor, (uint64_t)cursor_u32(&cursor) * 2 * gmon->address_bytes);
        else if (tag != GMON_TAG_TIME_HIST && tag != GMON_TAG_CG_ARC)
            cursor_fail(&cursor);
        else if (!(tag == GMON_TAG_CG_ARC ? add_arc : add_histogram)(gmon, &cursor, error))
            return false;
    }
    return !cursor.failed ||
           error_set(error,
                     "%s is cut short or damaged in the record at byte %zu, or %s did not write it",
                     gmon->input->source->name, offset, gmon->input->source->program);
}

static int64_t first_period_ns(const struct gmon *gmon, struct cursor cursor)
{
    cursor_bytes(&cursor, GMON_HEADER_BYTES);
    uint32_t rate =
        cursor_u8(&cursor) == GMON_TAG_TIME_HIST ? take_histogram(gmon, &cursor).rate : 0;
    return NS_PER_SECOND / (rate && !cursor.failed ? rate : DEFAULT_RATE);
}

static void add_notes(const struct gmon *gmon)
{
    struct stat written;
    if (fstat(gmon->input->source->fd, &written) == 0 && S_ISREG(written.st_mode) &&
        gmon->program->status.st_mtime > written.st_mtime)
        stream_writer_note(gmon->writer, "The program is newer than this file; if it was rebuilt, "
                                         "the names are wrong. Run it again.");
    if (gmon->widest_bin > 16)
        stream_writer_note(gmon->writer, "The histogram's bins are wide, which blurs lines and "
                                         "small functions; give monitor() a larger buffer.");
}

static bool offer_program(const struct object_record *object, const struct import_target *target,
                          struct error *error)
{
    int fd = target->archive ? file_open_regular(AT_FDCWD, object->path) : -1;
    bool done = fd < 0 || target->archive(target->context, object, fd, error);
    if (fd >= 0)
        close(fd);
    return done;
}

static bool import_with(struct import_input *input, const struct elf_file *program,
                        const struct import_target *target, struct error *error)
{
    struct cursor file = input_peek(input, MAX_FILE_BYTES);
    if (!input->ended)
        return error_set(error, "%s is larger than 1 GiB, which no histogram should be",
                         input->source->name);
    struct gmon gmon = {input, program, program->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8};
    struct stream_header header = {.period_ns = first_period_ns(&gmon, file),
                                   .rank = RECORD_NO_RANK,
                                   .traits = STREAM_TIMELESS | STREAM_FLAT,
                                   .sampler = "gmon",
                                   .command = input->source->program};
    gmon.writer = stream_writer_create(&header, target->sink, 0);
    const struct timespec *modified = &program->status.st_mtim;
    struct object_record object = {OBJECT_ELF, program->path, program->build_id.text,
                                   program->status.st_size,
                                   modified->tv_sec * NS_PER_SECOND + modified->tv_nsec};
    gmon.object = stream_writer_object(gmon.writer, &object);
    bool sound = input_check(input, error) && check_build_id(&gmon, file, error) &&
                 add_records(&gmon, file, error) && offer_program(&object, target, error);
    add_notes(&gmon);
    return import_conclude(gmon.writer, sound, 0, target, error);
}

bool gmon_import(struct import_input *input, const struct import_target *target,
                 struct error *error)
{
    const struct import_source *source = input->source;
    if (!source->program)
        return error_set(
            error, "%s holds addresses alone; name the program that wrote it with --program BINARY",
            source->name);
    char *path = realpath(source->program, NULL);
    struct elf_file *program = path ? elf_file_open(AT_FDCWD, path) : NULL;
    bool done = program ? import_with(input, program, target, error)
                        : error_system(error, errno, "cannot read the program %s", source->program);
    if (program)
        elf_file_close(program);
    free(path);
    return done;
}
