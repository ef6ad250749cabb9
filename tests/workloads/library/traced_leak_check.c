/* LeakSanitizer cannot work in a traced process, so this turns it off under the ptrace sampler. */
#include <stdio.h>
#include <string.h>

int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 1;
    size_t length = fread(text, 1, sizeof text - 1, status);
    fclose(status);
    return !length || !strstr(text, "TracerPid:\t0\n");
}
