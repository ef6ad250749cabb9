/* The sampler for machines that deny perf_event. It polls /proc for threads and their states, and
 * takes a sample by attaching to a running thread, stopping it and detaching again. Between
 * samples nothing is traced, so signals, job control, forks and debuggers do not involve it.
 *
 * A thread that was asked to stop needs its tracer until it is released (interrupted_call.h). So
 * the sampler must run in a child of the process that users see and may kill, and be destroyed when
 * that parent ends. */
#pragma once

#include "sampler/sampler.h"

/* Fails, with the cause and the remedy, unless every one of the processes may be traced. */
struct sampler *ptrace_sampler_open(const struct sampler_options *options, struct error *error);
