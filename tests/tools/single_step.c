/* single_step COUNT PROGRAM...: runs a program one instruction at a time, from its first SIGTRAP
 * on, and unwinds its stack at each. The truth is a list of the calls that it has been seen to make
 * and not yet left. It prints the verdict on each stack that is not right, and then the totals. */
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "experiment/stream_writer.h"
#include "proc/proc.h"
#include "sampler/ptrace/stopped_thread.h"
#include "target/target.h"
#include "unwind/instruction.h"

enum { WITHIN_PAGE = 4095, MAX_CALLS = 256 };

struct true_stack {
    uint64_t returns[MAX_CALLS];
    uint32_t count;
    uint32_t outer_depth; /* of the frames that were there at the start */
};

/* A recorded address is its binary's own, which has the same place within a page. */
static const char *judge(const struct true_stack *truth, struct stack_record stack)
{
    if (stack.root != ROOT_WHOLE)
        return "truncated";
    if (stack.depth != truth->outer_depth + truth->count)
        return "wrong";
    for (uint32_t i = 0; i < truth->count; i++)
        if ((stack.frames[truth->count - i].address + 1 - truth->returns[i]) & WITHIN_PAGE)
            return "wrong";
    return NULL;
}

static void follow_instruction(struct true_stack *truth, pid_t pid, uint64_t address)
{
    uint8_t bytes[16];
    struct instruction next;
    size_t length = proc_read_memory(pid, address, bytes, sizeof bytes);
    if (!instruction_decode(cursor_over(bytes, length), false, &next))
        return;
    bool calls = next.effect == EFFECT_CALL || next.effect == EFFECT_CALL_INDIRECT;
    if (calls && truth->count < MAX_CALLS)
        truth->returns[truth->count++] = address + next.length;
    else if (next.effect == EFFECT_RETURN && truth->count)
        truth->count--;
    else if (next.effect == EFFECT_RETURN)
        truth->outer_depth--;
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        _exit(execv(words[2], words + 2));
    }
    int status, nowhere = -1;
    waitpid(pid, &status, 0);
    ptrace(PTRACE_CONT, pid, NULL, NULL);
    struct stream_writer *writer = stream_writer_create(&(struct stream_header){.command = ""},
                                                        stream_sink_on_descriptor(&nowhere), 0);
    struct target *target = target_create(writer);
    struct true_stack truth = {0};
    long steps = 0, right = 0, most = strtol(words[1], NULL, 10);
    for (struct stopped_thread thread;
         steps < most && waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) &&
         WSTOPSIG(status) == SIGTRAP && stopped_thread_read(pid, &thread);
         steps++) {
        if (!steps)
            target_read_maps(target, pid);
        struct stack_record stack =
            target_unwind_stopped(target, (struct thread_id){pid, pid}, &thread.registers);
        if (!steps)
            truth.outer_depth = stack.depth;
        const char *verdict = judge(&truth, stack);
        if (verdict)
            printf("%s at %#jx\n", verdict, (uintmax_t)stack.frames[0].address);
        right += !verdict;
        follow_instruction(&truth, pid, thread.registers.values[REGISTER_IP]);
        ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL);
    }
    kill(pid, SIGKILL);
    printf("%ld of %ld right\n", right, steps);
    target_destroy(target);
    stream_writer_destroy(writer);
    return 0;
}
