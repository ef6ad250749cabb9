#include "app/locate.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "symbols/symbolizer.h"

enum { SHOWN_HOLDERS = 4 };

static bool print_holders(struct binary *binary, size_t number, const char *name, FILE *out)
{
    const char *holders[SHOWN_HOLDERS + 1];
    size_t count = binary_find_inliners(binary, name, holders, COUNT_OF(holders));
    struct buffer text = {0};
    for (size_t at = 0; at < count; at++) {
        buffer_add_text(&text, !at ? "" : at + 1 < count ? ", " : " or ");
        text_add_printable(&text, at < SHOWN_HOLDERS ? holders[at] : "others");
    }
    if (count)
        fprintf(out, "%zu inlined %s\n", number, buffer_text(&text));
    buffer_free(&text);
    return count;
}

void locate_print(char **words, FILE *out)
{
    if (!*words)
        return;
    /* Functions that share their code are shown as "first or second". */
    char *name = memory_string(*words++), *second = strstr(name, " or ");
    if (second)
        *second = '\0';
    struct symbolizer *symbolizer = symbolizer_create(&(struct symbolizer_options){-1});
    ARRAY(struct binary *) binaries = {0};
    bool found = false;
    for (; words[0] && words[1]; words += 2) {
        struct function_extents extents = {0};
        array_push(&binaries,
                   symbolizer_open(symbolizer,
                                   &(struct object_record){OBJECT_ELF, words[0], words[1]}, NULL));
        binary_find_functions(*array_last(&binaries), name, &extents);
        array_each (extent, &extents)
            fprintf(out, "%zu %" PRIx64 " %" PRIx64 "\n", binaries.count, extent->start,
                    extent->end - extent->start);
        found |= extents.count > 0;
        array_free(&extents);
    }
    for (size_t at = 0; at < binaries.count && !found; at++)
        found = print_holders(binaries.items[at], at + 1, name, out);
    array_free(&binaries);
    symbolizer_destroy(symbolizer);
    free(name);
}
