/* symbolize BINARY: names the hexadecimal addresses on standard input, for comparison with other
 * symbolizers. Each gets a line for every frame, innermost first, and then an empty line:
 *
 *     FUNCTION <tab> SCOPE <tab> FILE <tab> LINE
 *
 * The symbolizer's advice, if it has any, goes to standard error. */
#include <fcntl.h>
#include <stdio.h>

#include "base/text.h"
#include "symbols/elf_file.h"
#include "symbols/symbolizer.h"

static void add_field(struct buffer *out, const char *text)
{
    text_add_printable(out, text ? text : "");
    buffer_add_byte(out, '\t');
}

static void print_frames(struct binary *binary, uint64_t address)
{
    struct buffer out = {0};
    const struct symbol_frame *frames;
    size_t count = binary_lookup(binary, address, &frames);
    for (size_t i = 0; i < count; i++) {
        add_field(&out, frames[i].function);
        add_field(&out, frames[i].scope);
        add_field(&out, frames[i].file);
        buffer_format(&out, "%u\n", frames[i].line);
    }
    puts(buffer_text(&out));
    fflush(stdout);
    buffer_free(&out);
}

int main(int count, char **words)
{
    if (count != 2) {
        fputs("usage: symbolize BINARY <ADDRESSES\n", stderr);
        return 2;
    }
    struct elf_file *file = elf_file_open(AT_FDCWD, words[1]);
    struct build_id id = file ? file->build_id : (struct build_id){0};
    elf_file_close(file);

    struct symbolizer *symbolizer =
        symbolizer_create(&(struct symbolizer_options){.archive_fd = -1});
    struct binary *binary =
        symbolizer_open(symbolizer, &(struct object_record){OBJECT_ELF, words[1], id.text}, NULL);
    for (char line[64]; fgets(line, sizeof line, stdin);)
        print_frames(binary, strtoull(line, NULL, 16));
    if (binary_status(binary).advice)
        text_notice("symbolize", "%s", binary_status(binary).advice);
    symbolizer_destroy(symbolizer);
    return 0;
}
