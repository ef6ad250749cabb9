/* Fifty writers at once, some of which die in the middle of a write, beside a user who edits. */
#include "label_bench.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { WRITERS = 50, ROUNDS = 20, DOOMED_COMMENT_BYTES = 1 << 20, CANNOT_FILTER = 77 };

/* As on a file system without locks. */
static bool deny_locks(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_OFD_SETLK, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(code), code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

static void kill_self(int number)
{
    (void)number;
    raise(SIGKILL);
}

/* The limit on file size stops the write partway, and the process dies holding the lock. */
static void die_while_writing(struct bench *bench)
{
    struct stat status = {0};
    fstatat(bench->experiment.folder_fd, "labels", &status, 0);
    rlim_t limit = (rlim_t)status.st_size + DOOMED_COMMENT_BYTES / 16;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
    signal(SIGXFSZ, kill_self);
    char *line = memory_format("doomed start=1 #%0*d", DOOMED_COMMENT_BYTES, 0);
    try_mark(bench->script, line, &bench->error);
    free(line);
}

static int write_markers(struct bench *bench, int writer, bool doomed)
{
    for (int round = 0; round < ROUNDS * 2; round++) {
        if (doomed && round == ROUNDS)
            die_while_writing(bench);
        char line[64];
        snprintf(line, sizeof line, "req %s=%d key=%d", round % 2 ? "stop" : "start",
                 writer * 100 + round, writer);
        if (!try_mark(bench->script, line, &bench->error))
            return 1;
    }
    return 0;
}

static int edit_and_undo(struct bench *bench)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct label_addition addition = {"req", NULL, seconds(9000), seconds(9001)};
        bool done = label_editor_add(bench->user, &addition, 1, &bench->error);
        struct label_undo *undo = label_editor_take_undo(bench->user);
        done = done && undo && label_editor_revert(bench->user, undo, &bench->error);
        label_undo_destroy(undo);
        if (!done)
            return 1;
    }
    return 0;
}

static pid_t start_writer(struct bench *bench, int writer, int doomed_count, bool locks)
{
    pid_t child = fork();
    if (child)
        return child;
    if (!locks && !deny_locks())
        _exit(CANNOT_FILTER);
    _exit(writer == WRITERS ? edit_and_undo(bench)
                            : write_markers(bench, writer, writer < doomed_count));
}

static void check_intervals(struct bench *bench, int doomed_count)
{
    struct buffer expected = {0};
    buffer_add_text(&expected, "req");
    for (int writer = 0; writer < WRITERS; writer++)
        for (int round = 0; round < (writer < doomed_count ? ROUNDS : ROUNDS * 2); round += 2)
            buffer_format(&expected, " %d-%d", writer * 100 + round, writer * 100 + round + 1);
    assert_string_equal(described(bench), buffer_text(&expected));
    assert_int_equal(label_reader_damaged(bench->reader), 0);
    buffer_free(&expected);
}

static void run_writers(struct bench *bench, int doomed_count, bool locks)
{
    pid_t children[WRITERS + 1];
    int statuses[WRITERS + 1];
    for (int writer = 0; writer <= WRITERS; writer++)
        children[writer] = start_writer(bench, writer, doomed_count, locks);
    for (int writer = 0; writer <= WRITERS; writer++) {
        labels_of(bench);
        assert_int_equal(waitpid(children[writer], &statuses[writer], 0), children[writer]);
    }
    if (WIFEXITED(statuses[0]) && WEXITSTATUS(statuses[0]) == CANNOT_FILTER)
        skip();
    for (int writer = 0; writer <= WRITERS; writer++)
        assert_int_equal(statuses[writer], writer < doomed_count ? SIGKILL : 0);
    check_intervals(bench, doomed_count);
}

static void no_marker_is_lost_with_locks(void **state)
{
    run_writers(*state, 5, true);
}

static void no_marker_is_lost_without_locks(void **state)
{
    run_writers(*state, 1, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(no_marker_is_lost_with_locks),
        BENCH_TEST(no_marker_is_lost_without_locks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
