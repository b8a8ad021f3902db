/* The queue of commands from any thread to one GL thread. A caller can take the queue over: the GL
 * thread then parks (releases its context and sleeps), and the commands run on the caller's
 * thread. */
#ifndef TP_GPU_RUNTIME_QUEUE_H
#define TP_GPU_RUNTIME_QUEUE_H

#include "gpu/api/device.h"

/* Embedded in the work's own struct, so that queueing allocates nothing. */
typedef struct TpCommand {
  struct TpCommand *next;
  void (*run)(TpGpu *gpu, struct TpCommand *command);
  bool keeps_bindings; /* see bindings.h */
} TpCommand;

typedef enum {
  TP_RUN_WHENEVER, /* not worth waking a thread for */
  TP_RUN_LATER,    /* may wait several frames for the next takeover */
  TP_RUN_SOON,     /* may wait a moment for the next takeover */
  TP_RUN_NOW,      /* someone is waiting for it */
} TpUrgency;

typedef enum {
  TP_QUEUE_OPEN,
  TP_QUEUE_CLOSING, /* only work that has already begun may continue */
  TP_QUEUE_CLOSED,
} TpQueueState;

typedef struct {
  TpMutex lock;
  TpCondition wake, offered;
  TpCommand *first, **end;
  atomic_uint pushed;
  int holds;
  bool parked; /* the GL thread has released its context */
  bool is_taken_over;
  int64_t resume_ns; /* when a parked thread must take the queue back, or 0 */
  TpGap before_seldom_written;
  _Atomic TpQueueState state;
  atomic_int takeovers; /* requested or in progress */
  /* Only the thread with the context writes the rest. */
  TpGap before_popped;
  atomic_uint popped;
  TpGap before_batch;
  TpCommand *batch; /* taken in one go */
} TpQueue;

/* The commands that have not been popped. */
static inline int tp_queue_length(const TpQueue *queue) {
  unsigned popped = queue->popped;
  return (int)(queue->pushed - popped);
}

void tp_queue_init(TpQueue *queue);
void tp_queue_destroy(TpQueue *queue);
/* Queues new work. Fails unless the queue is open. */
int tp_queue_push(TpQueue *queue, TpCommand *command, TpUrgency urgency);
/* Queues clean-up, or the next part of work under way. False once the queue is closed. */
bool tp_queue_continue(TpQueue *queue, TpCommand *command, TpUrgency urgency);
/* Keeps the queue from closing until the matching tp_queue_release_hold(). Fails unless the queue
 * is open. */
int tp_queue_hold(TpQueue *queue);
void tp_queue_release_hold(TpQueue *queue);
/* True for the one caller that begins the closing. */
bool tp_queue_begin_close(TpQueue *queue);

/* Waits until the GL thread has parked. False if the deadline passes, or the queue is not open. */
bool tp_queue_take_over(TpQueue *queue, int64_t deadline_ns);
/* `resume` gives the queue back to the GL thread at once. */
void tp_queue_hand_back(TpQueue *queue, bool resume);

/* For the thread with the context. */
TpCommand *tp_queue_pop(TpQueue *queue);
/* For the same thread: the first of all the commands that wait, which stay in the queue. If none
 * has come since the last call, it sleeps until one does, or for so long. */
TpCommand *tp_queue_peek(TpQueue *queue, int64_t wait_ns);

/* For the GL thread. */

/* Sleeps until there is a command or a caller wants to take over. False when the queue has closed
 * instead. */
bool tp_queue_wait(TpQueue *queue);
/* Lets callers take the queue over, and returns when the GL thread is needed again. */
void tp_queue_park(TpQueue *queue);

#endif
