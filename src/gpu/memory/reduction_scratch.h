/* Where the groups of one kernel leave their results for the last of them, which saves a second
 * kernel and the barrier before it. For the GL thread. */
#ifndef TP_GPU_MEMORY_REDUCTION_SCRATCH_H
#define TP_GPU_MEMORY_REDUCTION_SCRATCH_H

#include "gpu/memory/object.h"

enum {
  /* So many kernels can overlap, each in a room of its own. */
  TP_MEETING_ROOMS = 8,
  /* A room has a counter, which kernels leave at zero, and then a texel for each of these. */
  TP_MAX_MEETING_GROUPS = 4095,
};

typedef struct {
  TpObject rooms[TP_MEETING_ROOMS]; /* made as needed, and in no pool */
  int next;
} TpMeetings;

/* The room that has been free for longest, or NULL. */
TpObject *tp_meetings_take(TpMeetings *meetings);
/* Also after a kernel has failed, which may have left its counter anywhere. */
void tp_meetings_clear(TpMeetings *meetings);

#endif
