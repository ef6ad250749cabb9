#include "output/json_text.h"

#include "base/text.h"

json_t *json_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string || !text)
        return string;
    struct buffer valid = {0};
    while (*text) {
        uint32_t code_point;
        size_t length = text_decode(text, &code_point);
        if (length)
            buffer_add(&valid, text, length);
        else
            buffer_add_text(&valid, "\ufffd");
        text += length ? length : 1;
    }
    string = json_string(buffer_text(&valid));
    buffer_free(&valid);
    return string;
}

void json_text_write(FILE *out, const char *before, const char *text)
{
    json_t *string = json_text(text);
    fputs(before, out);
    json_dumpf(string, out, JSON_TEXT_FLAGS);
    json_decref(string);
}
