/* One function's source, with the time of each line. */
#include <ctype.h>
#include <string.h>

#include "analysis/metric_text.h"
#include "base/id_map.h"
#include "views/code/inlined_lines.h"
#include "views/code/listing.h"
#include "views/code/source_file.h"

enum { CONTEXT_LINES = 3, MAX_TAIL_LINES = 2000, MAX_LISTED_LINES = 100000 };
enum { LINE = LISTING_COLUMN_COUNT, TEXT, CALLEE, INLINED_SAMPLES, FILE_PATH };

static const struct column columns[] = {
    [LINE] = {"line", "line", COLUMN_NUMBER},
    [TEXT] = {"text", "source", COLUMN_CODE},
    [CALLEE] = {"callee", "callee", COLUMN_FUNCTION, COLUMN_FOR_MACHINES},
    [INLINED_SAMPLES] = {"inlined_samples", "inlined samples", COLUMN_COUNT, COLUMN_FOR_MACHINES},
    [FILE_PATH] = {"file", "file", COLUMN_FILE, COLUMN_FOR_MACHINES},
};

struct source_listing {
    const struct profile *profile;
    uint32_t function;
    struct heat heat;
    struct source_files files;
    struct table *table;
    const char *defined_in; /* or NULL */
    uint32_t defined_at;
};

static uint64_t line_key(const struct profile_location *location, const struct profile_frame *frame)
{
    (void)location;
    return frame->line && frame->file != NO_ID ? id_map_key(frame->file, frame->line) : UINT64_MAX;
}

static uint32_t file_of(const struct heat_site *site)
{
    return (uint32_t)(site->key >> 32);
}

static uint32_t line_of(const struct heat_site *site)
{
    return (uint32_t)site->key;
}

static void find_definition(struct source_listing *listing, struct binary *binary)
{
    const struct profile *profile = listing->profile;
    uint64_t address = profile->locations.items[listing->heat.sites.items[0].location].address;
    const struct symbol_frame *frames;
    for (size_t i = 0, count = binary_lookup(binary, address, &frames); i < count; i++) {
        if (listing_frame_is(&frames[i], &profile->functions.items[listing->function])) {
            listing->defined_in = frames[i].defined_at ? frames[i].defined_in : NULL;
            listing->defined_at = frames[i].defined_at;
        }
    }
}

static size_t indentation(const char *text)
{
    size_t width = 0;
    for (; *text == ' ' || *text == '\t'; text++)
        width = *text == '\t' ? (width + 8) / 8 * 8 : width + 1;
    return width;
}

static bool closes_block(const char *text)
{
    text += strspn(text, " \t");
    /* Fortran's END, as against a variable or a label that begins so. */
    return text[0] == '}' || (strncasecmp(text, "end", 3) == 0 && !strpbrk(text, "=:;("));
}

/* DWARF does not say where a function ends, but its layout does. */
static uint32_t last_line_of_body(const struct source_file *file, uint32_t first, uint32_t sampled)
{
    const char *heading = source_file_line(file, first), *text;
    if (!heading)
        return sampled;
    const char *closing = strrchr(heading, '}');
    if (sampled == first && closing && !strchr(closing, '{'))
        return first;
    for (uint32_t line = sampled;
         line - sampled < MAX_TAIL_LINES && (text = source_file_line(file, line)); line++)
        if (closes_block(text) && indentation(text) <= indentation(heading))
            return line;
    return sampled + CONTEXT_LINES;
}

/* A return type or a template's parameters may stand on the line above the name. */
static uint32_t first_line_of_heading(const struct source_file *file, uint32_t name_line)
{
    const char *above = source_file_line(file, name_line - 1);
    if (!above || !isalpha((unsigned char)above[strspn(above, " \t")]) || strpbrk(above, ";{}:"))
        return name_line;
    return closes_block(above) ? name_line : name_line - 1;
}

static void add_line(struct source_listing *listing, uint32_t file_id,
                     const struct source_file *file, uint32_t line)
{
    const struct heat *heat = &listing->heat;
    uint64_t key = id_map_key(file_id, line);
    size_t index = heat_site_from(heat, key);
    bool sampled = index < heat->sites.count && heat->sites.items[index].key == key;
    struct heat_site site =
        sampled ? heat->sites.items[index] : (struct heat_site){.next = {NO_ID}};
    const char *text = source_file_line(file, line);

    struct row *row = table_add_row(listing->table, key);
    row->file = file_id;
    row->line = line;
    row->function = site.next.function == NO_ID ? listing->function : site.next.function;
    listing_fill_row(heat, row, site.self, site.total);
    row->cells[LINE] = cell_integer(line);
    row->cells[TEXT] = cell_text(text ? table_keep_text(listing->table, text) : "");
    row->cells[INLINED_SAMPLES] = cell_count(site.inlined.count);
    row->cells[FILE_PATH] = cell_text(listing->profile->files.items[file_id]);
    if (site.next.function != NO_ID && site.next.ns > site.self.value)
        row->cells[CALLEE] = cell_text(function_name(listing->profile, site.next.function));
}

static void add_remark(struct table *table, uint64_t id, const char *text)
{
    struct row *row = table_add_row(table, id | UINT64_C(1) << 63);
    row->flags = ROW_FOR_PEOPLE | ROW_FAINT;
    row->cells[TEXT] = cell_text(text);
}

struct line_span {
    uint32_t first, last;
};

/* What to show for the sites from `site` on: the whole body if it begins there, else a few lines
 * around the one. */
static struct line_span span_from(const struct source_listing *listing,
                                  const struct source_file *file, const struct heat_site *site,
                                  const struct heat_site *end)
{
    uint32_t line = line_of(site), line_count = (uint32_t)file->line_starts.count;
    if (line > line_count || listing->table->rows.count >= MAX_LISTED_LINES)
        return (struct line_span){line, line};
    struct line_span span = {line - MIN(line - 1, CONTEXT_LINES), line + CONTEXT_LINES};
    if (listing->defined_in && strcmp(listing->defined_in, file->recorded_path) == 0 &&
        line >= listing->defined_at && line_of(end - 1) - listing->defined_at < MAX_LISTED_LINES)
        span = (struct line_span){first_line_of_heading(file, listing->defined_at),
                                  last_line_of_body(file, listing->defined_at, line_of(end - 1))};
    span.last = MIN(span.last, line_count);
    return span;
}

static void add_file(struct source_listing *listing, const struct heat_site *site,
                     const struct heat_site *end)
{
    struct table *table = listing->table;
    uint32_t file_id = file_of(site), listed = 0;
    const char *recorded_path = listing->profile->files.items[file_id];
    const struct source_file *file = source_files_get(&listing->files, recorded_path);
    add_remark(table, id_map_key(file_id, 0),
               file->path ? table_keep_text(table, file->path) : recorded_path);
    if (file->path && line_of(end - 1) > file->line_starts.count)
        table_add_note(table, "%s has no line %u: it is not the file that was compiled.",
                       file->path, line_of(end - 1));
    for (; site < end; site++) {
        if (line_of(site) <= listed)
            continue;
        struct line_span span = span_from(listing, file, site, end);
        if (listed && span.first > listed + 1 && file->path)
            add_remark(table, site->key, "...");
        for (uint64_t line = MAX(span.first, listed + 1); line <= span.last; line++)
            add_line(listing, file_id, file, (uint32_t)line);
        listed = span.last;
    }
}

/* The file that defines the function comes first. Others hold parts that it includes. */
static void add_files(struct source_listing *listing, bool defining)
{
    const struct heat *heat = &listing->heat;
    for (size_t first = 0, next; first < heat_site_from(heat, UINT64_MAX); first = next) {
        uint32_t file = file_of(&heat->sites.items[first]);
        next = heat_site_from(heat, id_map_key(file + 1, 0));
        bool defines = listing->defined_in &&
                       strcmp(listing->defined_in, listing->profile->files.items[file]) == 0;
        if (defines == defining)
            add_file(listing, &heat->sites.items[first], &heat->sites.items[next]);
    }
}

static bool refuse(const struct profile *profile, uint32_t function, struct error *error)
{
    struct binary *binary = listing_binary(profile, function);
    const char *advice = binary ? binary_advice(binary) : NULL;
    return error_set(error, "no source lines are known for %s: %s",
                     function_name(profile, function),
                     advice   ? advice
                     : binary ? "it was compiled without -g; the asm view shows its instructions"
                              : "its code is in no binary");
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    struct source_listing listing = {
        .profile = selection->profile,
        .table = table,
        .files = {table, request->path_maps},
    };
    if (!view_request_function(selection, request, &listing.function, error))
        return false;
    listing.heat = heat_of_function(selection, request->metric, listing.function, true, line_key);
    size_t lined_count = heat_site_from(&listing.heat, UINT64_MAX);
    if (!lined_count) {
        heat_free(&listing.heat);
        return refuse(listing.profile, listing.function, error);
    }
    const struct profile_function *function = &listing.profile->functions.items[listing.function];
    struct binary *binary = listing_binary(listing.profile, listing.function);
    if (binary) {
        find_definition(&listing, binary);
        listing.files.built_ns = binary_origin(binary).modified_ns;
    } else if (function->file != NO_ID) {
        listing.defined_in = listing.profile->files.items[function->file];
        listing.defined_at = function->line;
        listing.files.built_ns = listing.profile->zero_wall_ns;
    }
    listing_set_columns(table, columns, COUNT_OF(columns));
    add_files(&listing, true);
    add_files(&listing, false);
    const struct heat_site *last = array_last(&listing.heat.sites);
    if (lined_count < listing.heat.sites.count && last->total.value)
        table_add_note(table, "%s is in code that the compiler gave no line; see the asm view.",
                       metric_value_text(listing.profile, request->metric, last->total.value).text);
    inlined_lines_add(selection, request->metric, listing.function, listing.heat.total.value,
                      &listing.files);
    listing_finish(&listing.heat, selection, listing.function, table);
    source_files_free(&listing.files);
    heat_free(&listing.heat);
    return true;
}

const struct view source_view = {
    .name = "source",
    .summary = "A function's source, with the time of each line",
    .options = VIEW_FUNCTION | VIEW_METRIC,
    .needs = NEEDS_SYMBOLS | NEEDS_LINES,
    .build = build,
    .behaviour = VIEW_LISTS_CODE,
};
