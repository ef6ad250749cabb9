#include "hotspan-collect/command_text.h"

#include "proc/command_line.h"

char *command_text_of(const struct record_request *request)
{
    struct buffer text = {0};
    for (char **word = request->command; word && *word; word++)
        command_line_add_word(&text, *word);
    if (!request->command && !command_line_read(request->pids.items[0], RECORD_MAX_TEXT, &text))
        buffer_format(&text, "process %d", request->pids.items[0]);
    return buffer_take(&text);
}
