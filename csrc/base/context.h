/* Memory, failure and interruption for one engine.
 *
 * The context owns every allocation, so a failure anywhere can unwind to the entry point that
 * called SEL_CATCH, which returns the status, and nothing leaks. */
#ifndef SEL_CONTEXT_H
#define SEL_CONTEXT_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* GCC and Clang announce the address sanitizer in different ways. */
#if defined(__SANITIZE_ADDRESS__)
#define SEL_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SEL_SANITIZED
#endif
#endif

typedef enum {
    SEL_OK,
    SEL_NO_MEMORY,
    SEL_INTERRUPTED,
    /* The rest concern one response, and a batch goes on after them. */
    SEL_NOT_FINITE,
    SEL_CONSTANT,
    SEL_SATURATED,
    SEL_EXACT_FIT,
    SEL_UNSTABLE,
    SEL_TINY_PENALTY,
} sel_status;

typedef struct sel_block sel_block;

typedef struct {
    jmp_buf escape;
    sel_status status;
    sel_block *blocks;
    int (*interrupted)(void); /* optional; polled many times a second */
    size_t work;
} sel_context;

/* True, with the context's status set, when control comes back from sel_fail. */
#if defined(__MINGW32__) && defined(__x86_64__)
/* Given no frame, longjmp only restores registers. Otherwise it unwinds every frame between, as an
 * exception would, and none of them has anything to clean up. */
#define SEL_CATCH(context) _setjmp((context)->escape, NULL)
#else
#define SEL_CATCH(context) setjmp((context)->escape)
#endif

_Noreturn void sel_fail(sel_context *context, sel_status status);

/* Like realloc, with 64-byte alignment. sel_grow zeroes what it adds; sel_resize does not. */
void *sel_resize(sel_context *context, void *old, size_t count, size_t size);
void *sel_grow(sel_context *context, void *old, size_t count, size_t size);
void sel_free(sel_context *context, void *memory);
void sel_free_all(sel_context *context);

/* Under the address sanitizer, make only an allocation's first `bytes` addressable. In any other
 * build the arguments are not even evaluated. */
#ifdef SEL_SANITIZED
void sel_expose(void *memory, size_t bytes);
#else
#define sel_expose(memory, bytes) ((void)0)
#endif

#define SEL_NEW(context, type, count) ((type *)sel_grow(context, NULL, count, sizeof(type)))

#define SEL_LIST(type)          \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }

/* Make room for `needed` items in a SEL_LIST. New items are zero. Until the next call, only the
 * first `needed` items may be used, or the list's present `count` if that is more. */
#define SEL_RESERVE(context, list, needed)                                                      \
    do {                                                                                        \
        if ((size_t)(needed) > (list)->capacity) {                                              \
            size_t capacity_ = (size_t)(needed) + (list)->capacity + 7;                         \
            (list)->at = sel_grow(context, (list)->at, capacity_, sizeof *(list)->at);          \
            (list)->capacity = capacity_;                                                       \
        }                                                                                       \
        sel_expose((list)->at, sizeof *(list)->at * sel_more((size_t)(needed), (list)->count)); \
    } while (0)

#define SEL_PUSH(context, list, item)                  \
    do {                                               \
        SEL_RESERVE(context, list, (list)->count + 1); \
        (list)->at[(list)->count++] = (item);          \
    } while (0)

#define SEL_SWAP(type, a, b) \
    do {                     \
        type swap_ = (a);    \
        (a) = (b);           \
        (b) = swap_;         \
    } while (0)

void sel_poll(sel_context *context);

/* A call's own cost, and the work between polls, in multiplications. */
enum { SEL_CALL_WORK = 500, SEL_POLL_WORK = 50000000 };

/* Account for about `operations` multiplications, and poll for an interrupt now and then. */
static inline void sel_spend(sel_context *context, size_t operations)
{
    context->work += operations + SEL_CALL_WORK;
    if (context->work > SEL_POLL_WORK) sel_poll(context);
}

/* Unlike fmin and fmax, these compile to one instruction. */
static inline double sel_min(double a, double b) { return a < b ? a : b; }
static inline double sel_max(double a, double b) { return a > b ? a : b; }
static inline size_t sel_fewer(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t sel_more(size_t a, size_t b) { return a > b ? a : b; }

/* The splitmix64 finalizer. A set's hash is the XOR of its members' keys. */
static inline uint64_t sel_key(uint64_t value)
{
    value = (value + 1) * 0x9e3779b97f4a7c15u;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9u;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebu;
    return value ^ (value >> 31);
}

#endif
