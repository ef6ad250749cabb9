#include "experiment/labels/label_command.h"

#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/suggestion.h"

bool label_time_parse(const char *text, struct label_time *time, struct error *error)
{
    *time = (struct label_time){.from_now = *text == '@'};
    if (*text == '-' || *text == '+')
        return error_malformed(error, "\"%.80s\" is not a time; to count from now, write @%.80s",
                               text, text);
    if (!time->from_now)
        return quantity_parse_time(text, &time->ns, error);
    if (!text[1])
        return true;
    if (text[1] != '+' && text[1] != '-')
        return error_malformed(error, "\"%.80s\" is not a time; write @, @+TIME or @-TIME", text);
    if (!quantity_parse_time(text + 2, &time->ns, error))
        return error_context(error, "%.80s", text);
    if (text[1] == '-')
        time->ns = -time->ns;
    return true;
}

static bool refuse_marker(const char *text, const char *word, struct error *error)
{
    struct suggestion suggestion = {.typed = word};
    suggestion_offer(&suggestion, "start");
    suggestion_offer(&suggestion, "stop");
    error_malformed(error, "\"%.80s\" is not a marker; write start, stop, start=TIME or stop=TIME",
                    text);
    return suggestion_append(&suggestion, error);
}

bool label_command_add_marker(struct label_command *command, const char *text, struct error *error)
{
    size_t length = strcspn(text, "=");
    char word[16] = "";
    memcpy(word, text, MIN(length, sizeof word - 1));
    struct label_marker marker = {
        .time = {.from_now = true},
        .stops = strcasecmp(word, "stop") == 0,
        .bare = !text[length],
    };
    if (!marker.stops && strcasecmp(word, "start") != 0)
        return refuse_marker(text, word, error);
    if (!marker.bare && !label_time_parse(text + length + 1, &marker.time, error))
        return false;
    array_push(&command->markers, marker);
    return true;
}

bool label_command_check(const struct label_command *command, struct error *error)
{
    if (!label_name_check(command->name, error))
        return false;
    if (!command->markers.count && !command->comments.count)
        return error_malformed(error, "nothing to store; give -t start, -t stop or -C COMMENT");
    bool bare_start = false;
    bool bare_stop = false;
    array_each (marker, &command->markers) {
        bare_start |= marker->bare && !marker->stops;
        bare_stop |= marker->bare && marker->stops;
    }
    if (bare_start && bare_stop)
        return error_malformed(error, "-t start and -t stop would both be now; "
                                      "give one of them a time, as in -t start=@-10");
    return true;
}

void label_command_free(struct label_command *command)
{
    array_free(&command->markers);
    array_free(&command->comments);
}
