/* Obeys lines of input, and answers each with a line once it is done:
 *
 *     open PATH    loads a plugin, and answers with the address of its code
 *     run SECONDS  runs it
 *     close        unloads it */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    void *library = NULL;
    void (*run)(double) = NULL;
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "open ", 5) == 0) {
            library = dlopen(line + 5, RTLD_NOW);
            run = library ? (void (*)(double))dlsym(library, "plugin_run") : NULL;
        } else if (strncmp(line, "run ", 4) == 0 && run) {
            run(strtod(line + 4, NULL));
        } else if (strcmp(line, "close") == 0 && library) {
            dlclose(library);
        } else {
            return 1;
        }
        printf("%lx\n", (unsigned long)run & ~0xfffUL);
        fflush(stdout);
    }
    return 0;
}
