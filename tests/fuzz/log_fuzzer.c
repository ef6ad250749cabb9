/* The logs that er_label --import reads. The first byte picks the options. */
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "fuzz/harness.h"
#include "logs/log_import.h"

#define NEW_YEAR_2026_NS (1767225600 * NS_PER_SECOND)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    unsigned choices = cursor_u8(&input);
    bool numbered = choices >> 6 == 2;
    struct log_settings request = {
        .name = choices & 1 ? "req" : NULL,
        .comment = choices & 2 ? "imported" : NULL,
        .decimal = (choices >> 3) % 3,
        .fields =
            {[ROLE_START] = numbered ? "1" : NULL, [ROLE_DURATION] = numbered ? "2:ms" : NULL},
        .pattern = choices >> 6 == 3 ? "(?<stop>\\S+) (?<text>.*) (?<duration>\\S+)" : NULL,
        .shifted = choices >> 6 == 1,
        .shift_ns = choices >> 6 == 1 ? -NS_PER_SECOND : 0,
    };
    struct log_clock clock = {choices & 4 ? 0 : NEW_YEAR_2026_NS, 90 * NS_PER_SECOND,
                              60 * NS_PER_SECOND, true};
    struct log_import log = {0};
    struct error error = {0};
    int fd = harness_file(input.next, cursor_left(&input));
    lseek(fd, 0, SEEK_SET);
    if (log_import_read(&log, fd, &request, clock, NULL, &error)) {
        array_each (addition, &log.additions) {
            REQUIRE(label_name_is_valid(addition->name));
            REQUIRE(addition->start.ns <= addition->stop.ns &&
                    addition->stop.ns <= QUANTITY_MAX_NS);
            harness_touch(addition->comment);
            harness_touch(addition->text);
        }
    } else {
        REQUIRE(*error.message);
    }
    close(fd);
    log_import_free(&log);
    return 0;
}
