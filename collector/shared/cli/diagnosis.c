#include "cli/diagnosis.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { TEXT_COLUMN = 25, LINE_COLUMNS = 80 };
/* Every entry of the encoding has this many strings, and the first says what it is. */
enum { ENTRY_FIELDS = 5 };

void diagnosis_free(struct diagnosis *diagnosis)
{
    array_each (finding, &diagnosis->findings) {
        free(finding->topic);
        free(finding->text);
        free(finding->remedy);
    }
    array_each (binary, &diagnosis->binaries) {
        free((char *)binary->path);
        free((char *)binary->build_id);
    }
    array_free(&diagnosis->findings);
    array_free(&diagnosis->binaries);
}

void diagnosis_add(struct diagnosis *diagnosis, const char *topic, enum finding_level verdict,
                   const char *remedy, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    array_push(&diagnosis->findings,
               (struct finding){memory_string(topic), verdict, memory_string(text),
                                remedy ? memory_string(remedy) : NULL});
}

/* Breaks lines between words, and goes on below where it began. */
static void print_wrapped(const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    size_t column = TEXT_COLUMN;
    for (char *rest = buffer_text(&printable), *word; (word = strsep(&rest, " "));) {
        if (column > TEXT_COLUMN && column + 1 + strlen(word) > LINE_COLUMNS) {
            printf("\n%*s", TEXT_COLUMN, "");
            column = TEXT_COLUMN;
        }
        column += (size_t)printf("%s%s", column > TEXT_COLUMN ? " " : "", word);
    }
    putchar('\n');
    buffer_free(&printable);
}

static void print_finding(const struct finding *finding, bool colour)
{
    static const char *const words[] = {"ok", "limited", "denied"};
    static const char *const colours[] = {"\033[32m", "\033[33m", "\033[31m"};
    printf("%-16s%s%-9s%s", finding->topic, colour ? colours[finding->verdict] : "",
           words[finding->verdict], colour ? "\033[0m" : "");
    print_wrapped(finding->text);
    if (finding->remedy)
        printf("%*s$ %s\n", TEXT_COLUMN, "", finding->remedy);
}

void diagnosis_print(const struct diagnosis *diagnosis, pid_t pid)
{
    array_each (finding, &diagnosis->findings)
        print_finding(finding, text_wants_colour(stdout));
    if (!diagnosis->perf_event && !diagnosis->ptrace)
        printf("\nAs things are, %s cannot be recorded.\n", pid ? "this process" : "programs");
    else if (pid)
        printf("\nReady: hotspan record%s -p %d\n",
               diagnosis->perf_event ? "" : " --sampler ptrace", pid);
    else
        printf("\nReady, with %s: hotspan record -- COMMAND\n",
               diagnosis->perf_event ? "perf_event" : "ptrace");
}

void diagnosis_encode(const struct diagnosis *diagnosis, struct buffer *out)
{
    array_each (finding, &diagnosis->findings)
        buffer_format(out, "finding%c%s%c%d%c%s%c%s%c", 0, finding->topic, 0, finding->verdict, 0,
                      finding->text, 0, finding->remedy ? finding->remedy : "", 0);
    array_each (binary, &diagnosis->binaries)
        buffer_format(out, "binary%c%s%c%s%c%" PRId64 "%c%" PRId64 "%c", 0, binary->path, 0,
                      binary->build_id, 0, binary->size_bytes, 0, binary->modified_ns, 0);
    buffer_format(out, "samplers%c%d%c%d%c%c%c", 0, diagnosis->perf_event, 0, diagnosis->ptrace, 0,
                  0, 0);
}

bool diagnosis_decode(struct diagnosis *diagnosis, struct buffer *encoded)
{
    const char *next = buffer_text(encoded), *end = next + encoded->count;
    for (;;) {
        const char *fields[ENTRY_FIELDS];
        for (size_t i = 0; i < ENTRY_FIELDS; i++, next += strlen(next) + 1) {
            if (next >= end)
                return false;
            fields[i] = next;
        }
        if (strcmp(fields[0], "finding") == 0) {
            diagnosis_add(diagnosis, fields[1], MIN(strtoul(fields[2], NULL, 10), VERDICT_DENIED),
                          *fields[4] ? fields[4] : NULL, "%s", fields[3]);
        } else if (strcmp(fields[0], "binary") == 0) {
            array_push(&diagnosis->binaries,
                       (struct object_record){
                           OBJECT_ELF, memory_string(fields[1]), memory_string(fields[2]),
                           strtoll(fields[3], NULL, 10), strtoll(fields[4], NULL, 10)});
        } else {
            diagnosis->perf_event = *fields[1] == '1';
            diagnosis->ptrace = *fields[2] == '1';
            return strcmp(fields[0], "samplers") == 0;
        }
    }
}
