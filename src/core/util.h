/* Small helpers that every layer uses: integer arithmetic, reference counts, linked lists. */
#ifndef TP_CORE_UTIL_H
#define TP_CORE_UTIL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/os.h"

#define TP_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define TP_CONTAINER_OF(pointer, type, member)                                                     \
  ((type *)((char *)(pointer) - offsetof(type, member)))

#define TP_KIB ((int64_t)1 << 10)
#define TP_MIB ((int64_t)1 << 20)
#define TP_GIB ((int64_t)1 << 30)

static inline int64_t tp_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tp_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t tp_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t tp_round_up(int64_t a, int64_t b) { return tp_divide_up(a, b) * b; }

/* The least n with 2^n >= value. */
static inline int tp_log2_up(int64_t value) {
  return value <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)value - 1);
}

/* The greatest n with 2^n <= value, which is positive. */
static inline int tp_log2_down(int64_t value) { return 63 - __builtin_clzll((uint64_t)value); }

/* One step of a spin-wait. */
static inline void tp_spin_pause(void) {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* Between fields that different threads write. In one cache line, or in a pair of lines that are
 * fetched together, each write would cost the other thread a miss. */
typedef char TpGap[128];

/* A reference count that any thread may change. */
typedef atomic_int TpRefs;

static inline void tp_refs_add(TpRefs *refs) {
  atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

/* Whether that was the last reference. */
static inline bool tp_refs_drop(TpRefs *refs) {
  return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 1;
}

/* A circular list whose links live inside its items. The head is a link that is no item. */
typedef struct TpLink {
  struct TpLink *previous, *next;
} TpLink;

static inline void tp_list_init(TpLink *head) { head->previous = head->next = head; }
static inline bool tp_list_is_empty(const TpLink *head) { return head->next == head; }

static inline void tp_list_append(TpLink *head, TpLink *link) {
  link->previous = head->previous;
  link->next = head;
  head->previous->next = link;
  head->previous = link;
}

static inline void tp_list_remove(TpLink *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  tp_list_init(link);
}

/* Removes and returns the first item of a list that has one. */
static inline TpLink *tp_list_take_first(TpLink *head) {
  TpLink *first = head->next;
  head->next = first->next;
  head->next->previous = head;
  tp_list_init(first);
  return first;
}

#endif
