#include "gpu/queue.h"

#include "core/cores.h"

/* Commands that may wait for a sleeping thread. */
enum { MAX_UNANNOUNCED = 64 };

void tp_queue_init(TpQueue *queue) {
  pthread_mutex_init(&queue->lock, NULL);
  pthread_cond_init(&queue->wake, NULL);
  queue->end = &queue->first;
}

void tp_queue_destroy(TpQueue *queue) {
  pthread_mutex_destroy(&queue->lock);
  pthread_cond_destroy(&queue->wake);
}

static bool append(TpQueue *queue, TpCommand *command, TpQueueState latest, bool urgent) {
  pthread_mutex_lock(&queue->lock);
  bool accepted = queue->state <= latest;
  if (accepted) {
    command->next = NULL;
    *queue->end = command;
    queue->end = &command->next;
    if (++queue->length > MAX_UNANNOUNCED || urgent) pthread_cond_signal(&queue->wake);
  }
  pthread_mutex_unlock(&queue->lock);
  return accepted;
}

static int fail_closed(void) { return tp_fail(TP_ERROR_DEVICE, "the device is closed"); }

int tp_queue_push(TpQueue *queue, TpCommand *command) {
  return append(queue, command, TP_QUEUE_OPEN, true) ? 0 : fail_closed();
}

bool tp_queue_continue(TpQueue *queue, TpCommand *command, bool urgent) {
  return append(queue, command, TP_QUEUE_CLOSING, urgent);
}

int tp_queue_hold(TpQueue *queue) {
  pthread_mutex_lock(&queue->lock);
  bool open = queue->state == TP_QUEUE_OPEN;
  queue->holds += open;
  pthread_mutex_unlock(&queue->lock);
  return open ? 0 : fail_closed();
}

void tp_queue_let_go(TpQueue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->holds--;
  if (queue->state != TP_QUEUE_OPEN) pthread_cond_signal(&queue->wake);
  pthread_mutex_unlock(&queue->lock);
}

bool tp_queue_begin_close(TpQueue *queue) {
  pthread_mutex_lock(&queue->lock);
  bool open = queue->state == TP_QUEUE_OPEN;
  if (open) queue->state = TP_QUEUE_CLOSING;
  pthread_cond_signal(&queue->wake);
  pthread_mutex_unlock(&queue->lock);
  return open;
}

TpCommand *tp_queue_pop(TpQueue *queue) {
  if (!queue->batch && queue->length > 0) {
    pthread_mutex_lock(&queue->lock);
    queue->batch = queue->first;
    queue->first = NULL;
    queue->end = &queue->first;
    pthread_mutex_unlock(&queue->lock);
  }
  TpCommand *command = queue->batch;
  if (command) {
    queue->batch = command->next;
    queue->length--;
  }
  return command;
}

bool tp_queue_wait(TpQueue *queue) {
  /* Python issues ops a few microseconds apart, and waking this thread would cost it as much. */
  for (int64_t end = tp_now_ns() + tp_spin_ns(); tp_now_ns() < end; tp_spin_pause())
    if (queue->length > 0) return true;
  pthread_mutex_lock(&queue->lock);
  while (!queue->first && (queue->state == TP_QUEUE_OPEN || queue->holds > 0))
    pthread_cond_wait(&queue->wake, &queue->lock);
  bool has_work = queue->first != NULL;
  if (!has_work) queue->state = TP_QUEUE_CLOSED;
  pthread_mutex_unlock(&queue->lock);
  return has_work;
}
