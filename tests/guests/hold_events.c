/* Runs before a guest's /init, and leaves it a perf event of each kind that the collector opens.
 *
 * The kernel patches its own code when the first event of a kind is opened and the last is closed.
 * Under qemu, another CPU can then go on running a half-made patch, which hangs or panics the
 * guest. With these events open, the kernel patches itself only once. */
#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_FD = 4 }; /* as in init.sh */

int main(void)
{
    static const int kinds[] = {PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_PAGE_FAULTS,
                                PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_COUNT_SW_PAGE_FAULTS_MAJ};
    for (int i = 0; i < (int)(sizeof kinds / sizeof *kinds); i++) {
        struct perf_event_attr event = {
            .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = kinds[i], .disabled = 1};
        int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
        if (fd < 0 || dup2(fd, FIRST_FD + i) < 0)
            err(1, "perf event %d", kinds[i]);
        close(fd);
    }
    execl("/init", "/init", (char *)NULL);
    err(1, "/init");
}
