/* Folded stacks, the text of perf script, pprof, gmon.out (of ./program) and streams, as imported.
 */
#include <unistd.h>

#include "fuzz/harness.h"
#include "fuzz/viewing.h"
#include "profile/import/import.h"

static void view(int stream_fd, bool may_be_damaged, unsigned choices)
{
    struct profile *profile =
        profile_open_stream(stream_fd, "input", NULL, NULL, &(struct error){0});
    /* An importer writes nothing that the loader would not take. */
    REQUIRE(may_be_damaged || (profile && profile->complete));
    struct selection *selection =
        profile ? selection_create(profile, "", &(struct error){0}) : NULL;
    if (selection) {
        viewing_show(selection, choices % 2 ? "functions" : "threads", choices / 2);
        selection_destroy(selection);
    }
    profile_close(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = {0};
    struct import_source source = {harness_file(data, size), "input", "program"};
    int stream_fd = harness_file("", 0);
    if (import_run(&source, &(struct import_target){stream_sink_on_descriptor(&stream_fd)},
                   &error)) {
        view(stream_fd, import_is_stream(source.fd), (unsigned)size);
    } else {
        REQUIRE(*error.message);
        close(stream_fd);
    }
    close(source.fd);
    return 0;
}
