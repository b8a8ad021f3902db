/* The internal state of one device. */
#ifndef TP_GPU_RUNTIME_STATE_H
#define TP_GPU_RUNTIME_STATE_H

#include <epoxy/gl.h>

#include "gpu/platform/caps.h"
#include "gpu/platform/context.h"
#include "gpu/platform/group_marker.h"
#include "gpu/runtime/bindings.h"
#include "gpu/runtime/fence.h"
#include "gpu/runtime/loss.h"
#include "gpu/runtime/queue.h"

enum { TP_MAX_SPENT = 256 };

/* What pacing.c keeps. */
typedef struct {
  int64_t learnt_work;  /* for one submission, or 0 until some has been timed */
  int64_t shared_bytes; /* of the groups issued since the last wait for earlier ones */
  TpFence fences[2];
  TpFence *pending; /* the newer of those, until it is reached */
  int64_t begun_ns; /* when the first kernel since the last fence was issued, or 0 */
  int64_t reached_after_ns, reached_before_ns; /* of the last fence that was reached */
  int launches, launches_due;                  /* since the last flush; for the next */
} TpPacing;

struct TpGpu {
  TpRefs refs; /* one for its owner, and one for each storage */
  TpGap after_refs;
  _Atomic TpLoss lost;
  atomic_bool abandoned;
  atomic_bool display_closed; /* under GLX */
  TpGpuInfo info;
  TpCaps caps;
  _Atomic TpDoubles doubles;
  TpGap before_queue;
  TpQueue queue;
  TpGap after_queue;
  TpContext context;
  TpGroupMarker group_marker;

  /* The state of the higher layers, which is opaque here. device/lifecycle.c creates it, and sets
   * the two callbacks. */
  struct TpStorages *storages;
  struct TpPool *pool;
  struct TpReductionScratch *reduction_scratch;
  struct TpStaging *staging;
  struct TpReadContext *read_context;
  struct TpIndexChecks *index_checks;
  struct TpPrograms *programs;
  struct TpSharing *sharing;
  struct TpCudaBridge *cuda;
  void (*before_command)(TpGpu *gpu);
  void (*destroy)(TpGpu *gpu); /* when the last reference goes */

  /* Only the GL thread touches the rest. */
  TpGap before_own;
  TpPacing pacing;
  TpBindings bindings;
  TpLink fences;                                      /* oldest first */
  const PFNGLGETGRAPHICSRESETSTATUSPROC *reset_query; /* libepoxy's entry for it, or NULL */
  int64_t probed_ns;
  unsigned expired_waits;
  GLuint framebuffer, vertex_array, timer;
  TpProfile *profile;  /* of the command that is running */
  bool is_rehearsing;  /* see tp_work_rehearse() */
  uint64_t epoch;      /* counts the barriers between kernels */
  uint64_t full_epoch; /* the last that began with a barrier for stores too */
  uint64_t issued_work, flushed_work, finished_work; /* running totals of element operations */
  GLbitfield needed_barriers; /* barrier bits not yet issued since shaders last wrote */
  int spent_count;
  void *spent[TP_MAX_SPENT]; /* see tp_gpu_free_later() */
};

/* The device whose commands this thread is running, or NULL. That thread is the device's own, or a
 * caller's that has taken its queue over; either is called the GL thread. */
TpGpu *tp_gpu_served(void);
void tp_gpu_set_served(TpGpu *gpu);
static inline bool tp_gpu_on_thread(const TpGpu *gpu) { return tp_gpu_served() == gpu; }

/* Like free(), but the GL thread does that when it is next idle. It would otherwise contend for the
 * allocator with a caller who is queueing work, and hold up the kernels. */
void tp_gpu_free_later(void *memory);
void tp_gpu_free_spent(TpGpu *gpu);

#endif
