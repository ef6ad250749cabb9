/* The tables that er_label --import reads. The first byte picks the options. */
#include "base/clock.h"
#include "base/quantity.h"
#include "er_label/import/log_import.h"
#include "fuzz/harness.h"

#define NEW_YEAR_2026_NS (1767225600 * NS_PER_SECOND)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    unsigned choices = cursor_u8(&input);
    struct log_options options = {
        .name = choices & 1 ? "req" : NULL,
        .comment = choices & 2 ? "imported" : NULL,
        .decimal = (choices >> 3) % 3,
        .clock = {choices & 4 ? 0 : NEW_YEAR_2026_NS, 90 * NS_PER_SECOND, 60 * NS_PER_SECOND},
    };
    struct log_import log = {0};
    struct error error = {0};
    if (log_import_parse(&log, (const char *)input.next, cursor_left(&input), &options, &error)) {
        array_each (addition, &log.additions) {
            REQUIRE(label_name_is_valid(addition->name));
            REQUIRE(addition->start.ns <= addition->stop.ns &&
                    addition->stop.ns <= QUANTITY_MAX_NS);
            harness_touch(addition->comment);
        }
    } else {
        REQUIRE(*error.message);
    }
    log_import_free(&log);
    return 0;
}
