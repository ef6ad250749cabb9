#include <stdarg.h>
#include <stdio.h>

#include "doctor/doctor.h"

void diagnosis_free(struct diagnosis *diagnosis)
{
    array_each (finding, &diagnosis->findings) {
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
    array_push(&diagnosis->findings, (struct finding){topic, verdict, memory_string(text),
                                                      remedy ? memory_string(remedy) : NULL});
}
