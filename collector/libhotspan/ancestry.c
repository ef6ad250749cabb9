#include "libhotspan/ancestry.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "timer_ring/decimal.h"
#include "timer_ring/rendezvous.h"

enum { MAX_GENERATIONS = 16 };

/* 0 if there is none, or /proc does not tell. */
static pid_t parent_of(pid_t pid)
{
    char text[128];
    stpcpy(decimal_put(stpcpy(text, "/proc/"), (uint32_t)pid), "/stat");
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    if (length <= 0)
        return 0;
    text[length] = '\0';

    /* "PID (NAME) STATE PARENT ...", where NAME may hold anything. */
    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < strlen(") S "))
        return 0;
    uint32_t parent = 0;
    for (const char *digit = name_end + strlen(") S "); *digit >= '0' && *digit <= '9'; digit++)
        parent = parent * 10 + (uint32_t)(*digit - '0');
    return (pid_t)parent;
}

void ancestry_offer_ring(struct ring_writer *writer)
{
    pid_t pid = getpid();
    for (int generation = 0; pid > 0 && generation < MAX_GENERATIONS; generation++) {
        for (unsigned index = 0; index < RING_READERS; index++) {
            struct ring_contact contact =
                rendezvous_contact_of(writer->header->pid_namespace, pid, index);
            ring_writer_offer(writer, &contact);
        }
        pid = generation ? parent_of(pid) : getppid();
    }
}
