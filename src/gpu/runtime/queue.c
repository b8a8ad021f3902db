#include "gpu/runtime/queue.h"

#include "core/interrupt.h"

enum {
  /* How many TP_RUN_WHENEVER commands may collect before the GL thread is woken. */
  MAX_UNANNOUNCED = 64,
  LOCK_TRIES = 64,
};

/* How long a parked thread leaves commands for the next takeover. Python queues a frame's ops in
 * less than the shorter time, which is itself short beside a frame. */
static const int64_t parked_delay_ns[] = {[TP_RUN_WHENEVER] = 250000000,
                                          [TP_RUN_LATER] = 250000000,
                                          [TP_RUN_SOON] = 2000000,
                                          [TP_RUN_NOW] = 0};

void tp_queue_init(TpQueue *queue) {
  tp_mutex_init(&queue->lock);
  tp_condition_init(&queue->wake);
  tp_condition_init(&queue->offered);
  queue->end = &queue->first;
}

void tp_queue_destroy(TpQueue *queue) {
  tp_mutex_destroy(&queue->lock);
  tp_condition_destroy(&queue->wake);
  tp_condition_destroy(&queue->offered);
}

/* The GL thread sees a command arrive before its sender has unlocked, and sleeping on the lock
 * would cost both of them microseconds. */
static void lock(TpQueue *queue) {
  for (int tries = 0; tries < LOCK_TRIES; tries++, tp_spin_pause())
    if (tp_mutex_try_lock(&queue->lock)) return;
  tp_mutex_lock(&queue->lock);
}

static void announce(TpQueue *queue, TpUrgency urgency) {
  if (urgency == TP_RUN_WHENEVER && tp_queue_length(queue) <= MAX_UNANNOUNCED) return;
  if (queue->parked) {
    int64_t resume_ns = tp_now_ns() + parked_delay_ns[urgency];
    if (queue->resume_ns && queue->resume_ns <= resume_ns) return;
    queue->resume_ns = resume_ns;
  }
  tp_condition_signal(&queue->wake);
}

static bool append(TpQueue *queue, TpCommand *command, TpQueueState latest, TpUrgency urgency) {
  lock(queue);
  bool accepted = queue->state <= latest;
  if (accepted) {
    command->next = NULL;
    *queue->end = command;
    queue->end = &command->next;
    queue->pushed++;
    announce(queue, urgency);
  }
  tp_mutex_unlock(&queue->lock);
  return accepted;
}

static int fail_closed(void) { return tp_fail(TP_ERROR_DEVICE, "the device is closed"); }

int tp_queue_push(TpQueue *queue, TpCommand *command, TpUrgency urgency) {
  return append(queue, command, TP_QUEUE_OPEN, urgency) ? 0 : fail_closed();
}

bool tp_queue_continue(TpQueue *queue, TpCommand *command, TpUrgency urgency) {
  return append(queue, command, TP_QUEUE_CLOSING, urgency);
}

int tp_queue_hold(TpQueue *queue) {
  lock(queue);
  bool open = queue->state == TP_QUEUE_OPEN;
  queue->holds += open;
  tp_mutex_unlock(&queue->lock);
  return open ? 0 : fail_closed();
}

void tp_queue_release_hold(TpQueue *queue) {
  lock(queue);
  queue->holds--;
  if (queue->state != TP_QUEUE_OPEN) tp_condition_signal(&queue->wake);
  tp_mutex_unlock(&queue->lock);
}

bool tp_queue_begin_close(TpQueue *queue) {
  lock(queue);
  bool open = queue->state == TP_QUEUE_OPEN;
  if (open) queue->state = TP_QUEUE_CLOSING;
  tp_condition_signal(&queue->wake);
  tp_mutex_unlock(&queue->lock);
  return open;
}

static bool is_offered(const TpQueue *queue) { return queue->parked && !queue->is_taken_over; }

bool tp_queue_take_over(TpQueue *queue, int64_t deadline_ns) {
  lock(queue);
  bool taken = false;
  if (queue->state == TP_QUEUE_OPEN) {
    queue->takeovers++;
    if (!queue->parked) tp_condition_signal(&queue->wake);
    while (!is_offered(queue) && tp_now_ns() < deadline_ns)
      tp_condition_wait_until(&queue->offered, &queue->lock, deadline_ns);
    taken = is_offered(queue);
    if (taken) {
      queue->is_taken_over = true;
    } else {
      queue->takeovers--;
      /* The GL thread may be about to park, for a takeover that has been given up. */
      queue->resume_ns = 1;
    }
  }
  tp_mutex_unlock(&queue->lock);
  return taken;
}

void tp_queue_hand_back(TpQueue *queue, bool resume) {
  lock(queue);
  queue->is_taken_over = false;
  queue->takeovers--;
  queue->resume_ns = 0;
  /* What is left came from other threads during the takeover, and they may be waiting. */
  if (resume || tp_queue_length(queue) > 0 || queue->state != TP_QUEUE_OPEN)
    announce(queue, TP_RUN_NOW);
  tp_condition_signal(&queue->offered);
  tp_mutex_unlock(&queue->lock);
}

void tp_queue_park(TpQueue *queue) {
  lock(queue);
  queue->parked = true;
  tp_condition_signal(&queue->offered);
  for (;;) {
    int64_t resume_ns = queue->state == TP_QUEUE_OPEN ? queue->resume_ns : 1;
    if (queue->takeovers > 0 || resume_ns == 0)
      tp_condition_wait(&queue->wake, &queue->lock);
    else if (resume_ns <= tp_now_ns())
      break;
    else
      tp_condition_wait_until(&queue->wake, &queue->lock, resume_ns);
  }
  queue->parked = false;
  tp_mutex_unlock(&queue->lock);
}

TpCommand *tp_queue_pop(TpQueue *queue) {
  if (!queue->batch && tp_queue_length(queue) > 0) {
    lock(queue);
    queue->batch = queue->first;
    queue->first = NULL;
    queue->end = &queue->first;
    tp_mutex_unlock(&queue->lock);
  }
  TpCommand *command = queue->batch;
  if (command) {
    queue->batch = command->next;
    atomic_store_explicit(&queue->popped, queue->popped + 1, memory_order_release);
  }
  return command;
}

TpCommand *tp_queue_peek(TpQueue *queue, int64_t wait_ns) {
  TpCommand **end = &queue->batch;
  while (*end) end = &(*end)->next;
  lock(queue);
  if (!queue->first && wait_ns)
    tp_condition_wait_until(&queue->wake, &queue->lock, tp_now_ns() + wait_ns);
  *end = queue->first;
  queue->first = NULL;
  queue->end = &queue->first;
  tp_mutex_unlock(&queue->lock);
  return queue->batch;
}

bool tp_queue_wait(TpQueue *queue) {
  /* Python issues ops a few microseconds apart, and waking this thread would cost it as much. */
  for (int64_t end = tp_now_ns() + tp_spin_ns(); tp_now_ns() < end; tp_spin_pause())
    if (tp_queue_length(queue) > 0 || queue->takeovers > 0) return true;
  lock(queue);
  while (!queue->first && !queue->takeovers && (queue->state == TP_QUEUE_OPEN || queue->holds > 0))
    tp_condition_wait(&queue->wake, &queue->lock);
  bool has_work = queue->first || queue->takeovers > 0;
  if (!has_work) queue->state = TP_QUEUE_CLOSED;
  tp_mutex_unlock(&queue->lock);
  return has_work;
}
