/* symbolize [--background] BINARY: names the hexadecimal addresses on standard input, for
 * comparison with other symbolizers. Each gets a line for every frame, innermost first, and then an
 * empty line:
 *
 *     FUNCTION <tab> SCOPE <tab> FILE <tab> LINE
 *
 * With --background, downloads hold up nothing but a line that reads `wait`.
 * The symbolizer's advice, if it has any, goes to standard error. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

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

static void await_downloads(struct symbolizer *symbolizer)
{
    while (symbolizer_is_fetching(symbolizer))
        if (!symbolizer_poll(symbolizer))
            usleep(10000);
}

int main(int count, char **words)
{
    bool background = count > 1 && strcmp(words[1], "--background") == 0;
    const char *path = words[count - 1];
    if (count != 2 + background) {
        fputs("usage: symbolize [--background] BINARY <ADDRESSES\n", stderr);
        return 2;
    }
    struct elf_file *file = elf_file_open(AT_FDCWD, path);
    struct build_id id = file ? file->build_id : (struct build_id){0};
    elf_file_close(file);

    struct symbolizer *symbolizer = symbolizer_create(
        &(struct symbolizer_options){.archive_fd = -1, .fetch_in_background = background});
    struct binary *binary =
        symbolizer_open(symbolizer, &(struct object_record){OBJECT_ELF, path, id.text}, NULL);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "wait\n") == 0)
            await_downloads(symbolizer);
        else
            print_frames(binary, strtoull(line, NULL, 16));
    }
    if (binary_advice(binary))
        text_notice("symbolize", "%s", binary_advice(binary));
    symbolizer_destroy(symbolizer);
    return 0;
}
