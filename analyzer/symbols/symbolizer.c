#include "symbols/symbolizer.h"

#include "base/clock.h"
#include "base/file.h"
#include "symbols/binary.h"
#include "symbols/debuginfod_fetch.h"
#include "symbols/distribution.h"

/* In the order in which they are asked for. */
enum fetch_step { STEP_DEBUG_FILE, STEP_BINARY, STEP_SHARED_FILE, STEP_COUNT };

struct opened {
    struct binary *binary;
    bool asked[STEP_COUNT];
};

struct symbolizer {
    struct symbolizer_options options;
    struct string_pool folders;
    ARRAY(struct opened *) opened;
    struct fetcher *fetcher; /* NULL unless debuginfod is wanted */
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options)
{
    struct symbolizer *symbolizer = memory_zeroed(1, sizeof *symbolizer);
    symbolizer->options = *options;
    debug_folders_read(&symbolizer->folders);
    if (debuginfod_is_wanted())
        symbolizer->fetcher = fetcher_create();
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    fetcher_destroy(symbolizer->fetcher);
    array_each (opened, &symbolizer->opened) {
        binary_destroy((*opened)->binary);
        free(*opened);
    }
    array_free(&symbolizer->opened);
    string_pool_free(&symbolizer->folders);
    free(symbolizer);
}

/* The build id of what the binary lacks at that step, or "". */
static struct build_id lacking(const struct binary *binary, enum fetch_step step)
{
    const struct binary_files *files = &binary->files;
    if (step == STEP_SHARED_FILE && files->dwarf && !files->shared)
        return shared_link_of(files->dwarf).build_id;
    if ((step == STEP_DEBUG_FILE && !files->dwarf) || (step == STEP_BINARY && !files->code))
        return binary->search.build_id;
    return (struct build_id){0};
}

/* One at a time, since each file may supply or ask for the next. */
static void request_next(struct symbolizer *symbolizer, struct opened *opened)
{
    for (enum fetch_step step = 0; step < STEP_COUNT; step++) {
        struct fetch fetch = {
            .build_id = lacking(opened->binary, step),
            .kind = step == STEP_BINARY ? FETCH_BINARY : FETCH_DEBUG_FILE,
            .owner = opened,
        };
        if (!opened->asked[step] && fetch.build_id.text[0]) {
            opened->asked[step] = true;
            fetcher_request(symbolizer->fetcher, &fetch);
            return;
        }
    }
}

/* Whether the binary has gained a file. */
static bool accept_download(struct symbolizer *symbolizer, struct fetch *fetch)
{
    struct opened *opened = fetch->owner;
    struct binary *binary = opened->binary;
    bool gained = fetch->path;
    if (gained) {
        string_pool_add(&binary->fetched, fetch->path);
        binary_search(binary);
    } else {
        binary->fetch_outcome = string_pool_keep(&binary->pool, fetch->outcome);
    }
    free(fetch->path);
    request_next(symbolizer, opened);
    return gained;
}

static void await_downloads(struct symbolizer *symbolizer, const struct binary *binary,
                            struct progress *progress)
{
    char *task = memory_format("Fetching symbols for %s", file_base_name(binary->object.path));
    for (struct fetch_progress state; (state = fetcher_progress(symbolizer->fetcher)).untaken;) {
        if (!progress_report(progress, task, state.done_bytes, state.total_bytes))
            fetcher_cancel(symbolizer->fetcher, "interrupted");
        struct fetch fetch;
        if (fetcher_take(symbolizer->fetcher, 50 * NS_PER_MS, &fetch))
            accept_download(symbolizer, &fetch);
    }
    free(task);
}

struct binary *symbolizer_open(struct symbolizer *symbolizer, const struct object_record *object,
                               struct progress *progress)
{
    struct opened *opened = memory_zeroed(1, sizeof *opened);
    opened->binary = binary_create(object, &symbolizer->folders, symbolizer->options.archive_fd);
    array_push(&symbolizer->opened, opened);
    if (symbolizer->fetcher)
        request_next(symbolizer, opened);
    if (symbolizer->fetcher && !symbolizer->options.fetch_in_background)
        await_downloads(symbolizer, opened->binary, progress);
    return opened->binary;
}

bool symbolizer_allow_fetching(struct symbolizer *symbolizer, struct error *error)
{
    if (!debuginfod_is_wanted()) {
        char *urls = distribution_debuginfod_urls();
        if (!urls)
            return error_set(error, "this distribution's debuginfod server is not known; name one "
                                    "in HOTSPAN_SYMBOL_SERVER");
        setenv("DEBUGINFOD_URLS", urls, true); /* the only way to tell libdebuginfod */
        free(urls);
    }
    if (!symbolizer || symbolizer_is_fetching(symbolizer))
        return true;
    fetcher_destroy(symbolizer->fetcher);
    symbolizer->fetcher = fetcher_create();
    array_each (opened, &symbolizer->opened) {
        memset((*opened)->asked, 0, sizeof(*opened)->asked);
        request_next(symbolizer, *opened);
    }
    return true;
}

struct binary *symbolizer_poll(struct symbolizer *symbolizer)
{
    bool waits = !symbolizer->options.fetch_in_background;
    struct fetch fetch;
    while (symbolizer_is_fetching(symbolizer)) {
        if (!fetcher_take(symbolizer->fetcher, waits ? 50 * NS_PER_MS : 0, &fetch)) {
            if (!waits)
                break;
        } else if (accept_download(symbolizer, &fetch)) {
            return ((struct opened *)fetch.owner)->binary;
        }
    }
    return NULL;
}

bool symbolizer_is_fetching(const struct symbolizer *symbolizer)
{
    return symbolizer->fetcher && fetcher_progress(symbolizer->fetcher).untaken;
}
