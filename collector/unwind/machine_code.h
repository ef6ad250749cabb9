/* What the instructions themselves say about frames, for code that has no tables.
 * Each architecture implements this. */
#pragma once

#include "unwind/stack_copy.h"
#include "unwind/step.h"

enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT, CALL_UNREADABLE };

/* The call that ends at `address`. A direct one's target goes to `callee`, unless that is NULL. */
enum call_kind machine_code_call_before(const struct module *module, uint64_t address,
                                        uint64_t *callee);

/* Whether the code at `start` reaches `address` without a jump or a return. */
bool machine_code_runs_into(const struct module *module, uint64_t start, uint64_t address);
/* Whether the function at `address` only jumps to another, and where that is. */
bool machine_code_forwards(const struct module *module, uint64_t address, uint64_t *destination);
/* Whether the call that returns to `address` is the first of a new thread. */
bool machine_code_starts_thread(const struct module *module, uint64_t address);
/* Whether the system call that makes a thread returns to `address`. */
bool machine_code_follows_clone(const struct module *module, uint64_t address);

bool machine_code_returns_from_signal(const struct module *module, uint64_t address);
/* Loads the registers that the kernel saved, given those at a signal trampoline. */
bool machine_code_leave_signal(struct registers *registers, struct stack_copy *stack);

/* Follows the code from `address` to a return, watching the stack pointer on the way.
 * Gives STEP_INFERRED, or STEP_FRAME_POINTER if no path tells. */
struct step machine_code_infer_step(const struct module *module, uint64_t address, bool is_caller);
/* That looks only a few instructions ahead in generated code. This goes as far as it must. */
struct step machine_code_search_generated(const struct module *module, uint64_t address);

/* How far the stack pointer is below the frame pointer when `function` is at `address`.
 * False if that is not a constant, as with alloca. */
bool machine_code_frame_depth(const struct module *module, struct module_range function,
                              uint64_t address, int32_t *depth);

/* The rest exists only where HAS_LINK_REGISTER is true. */

/* Before version 15, LLVM's tables for AArch64 are right only at calls. This holds an innermost
 * frame's simple step against the code, and narrows `span` to where the result holds. */
void machine_code_correct_step(const struct module *module, uint64_t address, struct step *step,
                               struct module_range *span);
/* The slot through which the PLT stub at `address` jumps, or 0 if there is no stub. */
uint64_t machine_code_stub_slot(const struct module *module, uint64_t address);
