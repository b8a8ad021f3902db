/* The queue of commands from any thread to one GL thread. */
#ifndef TP_GPU_QUEUE_H
#define TP_GPU_QUEUE_H

#include <pthread.h>

#include "gpu/gpu.h"

/* Lives inside the work that it stands for, so that queueing allocates nothing. */
typedef struct TpCommand {
  struct TpCommand *next;
  void (*run)(TpGpu *gpu, struct TpCommand *command);
} TpCommand;

typedef enum {
  TP_QUEUE_OPEN,
  TP_QUEUE_CLOSING, /* only work that has already begun may continue */
  TP_QUEUE_CLOSED,
} TpQueueState;

typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t wake;
  TpCommand *first, **end;
  atomic_int length; /* commands that have not been popped */
  _Atomic TpQueueState state;
  int holds;
  TpCommand *batch; /* taken in one go; only the GL thread touches it */
} TpQueue;

void tp_queue_init(TpQueue *queue);
void tp_queue_destroy(TpQueue *queue);
/* Queues new work. Fails unless the queue is open. */
int tp_queue_push(TpQueue *queue, TpCommand *command);
/* Queues clean-up, or the next part of work under way. False once the queue is closed. Unless it
 * is `urgent`, a sleeping thread is left to sleep. */
bool tp_queue_continue(TpQueue *queue, TpCommand *command, bool urgent);
/* Keeps the queue from closing until the matching let-go. Fails unless the queue is open. */
int tp_queue_hold(TpQueue *queue);
void tp_queue_let_go(TpQueue *queue);
/* True for the one caller that begins the closing. */
bool tp_queue_begin_close(TpQueue *queue);

/* For the GL thread. */
TpCommand *tp_queue_pop(TpQueue *queue);
/* Sleeps until there is a command. False when the queue has closed instead. */
bool tp_queue_wait(TpQueue *queue);

#endif
