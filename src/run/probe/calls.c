#include "run/probe/calls.h"

#include <sys/ptrace.h>

#include "support/memory.h"

#if defined(__x86_64__)

static uint64_t word_at(pid_t tid, uint64_t address)
{
    return (uint64_t)ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

static struct open_call call_at(pid_t tid, const struct position *entry)
{
    return (struct open_call){.return_address = word_at(tid, entry->sp),
                              .return_sp = entry->sp + 8};
}

static bool frame_is_overwritten(pid_t tid, const struct open_call *call)
{
    return word_at(tid, call->return_sp - 8) != call->return_address;
}

/* A return leaves its address in the red zone, where any call by a handler would have put another.
 */
static bool came_by_return(pid_t tid, const struct open_call *call,
                           const struct position *now UNUSED)
{
    return !frame_is_overwritten(tid, call);
}

#else

static struct open_call call_at(pid_t tid UNUSED, const struct position *entry)
{
    return (struct open_call){.return_address = entry->link, .return_sp = entry->sp};
}

/* The return address has no fixed place in a frame. */
static bool frame_is_overwritten(pid_t tid UNUSED, const struct open_call *call UNUSED)
{
    return false;
}

/* The upper bits of the link register may still hold a signature. */
static bool came_by_return(pid_t tid UNUSED, const struct open_call *call,
                           const struct position *now)
{
    return (uint32_t)now->link == (uint32_t)call->return_address;
}

#endif

static const struct open_call *innermost(const struct calls *calls)
{
    return calls->open.len ? &calls->open.at[calls->open.len - 1] : NULL;
}

static bool is_in_use(const struct calls *calls, const struct trap *trap)
{
    VEC_EACH(call, &calls->open)
        if (call->return_trap == trap)
            return true;
    return false;
}

static void close_innermost(struct calls *calls, enum call_event how)
{
    struct open_call call = calls->open.at[--calls->open.len];
    if (!is_in_use(calls, call.return_trap))
        trap_pause(call.return_trap, true);
    calls->tell(calls, call.function, how);
}

int calls_reserve(struct calls *calls, uint64_t address)
{
    int result = trap_set_breakpoint(calls->return_traps, calls->tid, address);
    return result < 0 ? result : trap_pause(calls->return_traps, true);
}

static struct trap *trap_return(struct calls *calls, uint64_t address)
{
    VEC_EACH(call, &calls->open)
        if (call->return_address == address)
            return call->return_trap;
    for (struct trap *trap = calls->return_traps; trap < calls->return_traps + RETURN_TRAPS; trap++)
        if (!is_in_use(calls, trap))
            return trap_set_breakpoint(trap, calls->tid, address) == 0 ? trap : NULL;
    return NULL;
}

/* A new call in the very frame of an open one is either a tail call from it, or its successor. */
static bool is_ruled_out_by(const struct calls *calls, const struct open_call *old,
                            const struct open_call *new)
{
    if (old->return_sp == new->return_sp)
        return old->function == new->function || old->return_address != new->return_address;
    return old->return_sp < new->return_sp || frame_is_overwritten(calls->tid, old);
}

void calls_enter(struct calls *calls, size_t function, uint64_t size, const struct position *at)
{
    struct open_call call = call_at(calls->tid, at);
    call.function = function;
    while (innermost(calls) && is_ruled_out_by(calls, innermost(calls), &call))
        close_innermost(calls, CALL_ABANDONED);
    VEC_EACH(outer, &calls->open)
        if (outer->function == function) {
            if (call.return_address - at->pc >= size)
                calls->tell(calls, function, CALL_RECURSED);
            return;
        }
    call.return_trap = trap_return(calls, call.return_address);
    if (call.return_trap)
        VEC_PUSH(&calls->open, call);
    calls->tell(calls, function, call.return_trap ? CALL_ENTERED : CALL_MISSED);
}

void calls_check_return(struct calls *calls, const struct position *now)
{
    bool at_trap = false;
    VEC_EACH(call, &calls->open)
        at_trap |= call->return_address == now->pc;
    for (const struct open_call *call; at_trap && (call = innermost(calls));) {
        if (call->return_sp < now->sp)
            close_innermost(calls, CALL_ABANDONED);
        else if (call->return_sp == now->sp && call->return_address == now->pc)
            close_innermost(calls,
                            came_by_return(calls->tid, call, now) ? CALL_RETURNED : CALL_ABANDONED);
        else
            break;
    }
}

void calls_end(struct calls *calls, enum call_event how)
{
    while (innermost(calls))
        close_innermost(calls, how);
    for (size_t i = 0; i < RETURN_TRAPS; i++)
        trap_clear(&calls->return_traps[i]);
    VEC_FREE(&calls->open);
}
