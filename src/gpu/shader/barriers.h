/* Memory barriers between kernels. One costs an H100 6 microseconds, so only a kernel that depends
 * on an earlier one gets it, and independent kernels overlap. For the GL thread. */
#ifndef TP_GPU_SHADER_BARRIERS_H
#define TP_GPU_SHADER_BARRIERS_H

#include "gpu/shader/launch.h"

/* Issues the barrier that the launch needs, if any. */
void tp_barriers_before(const TpLaunch *launch);
/* Records what the launch has read and written. */
void tp_barriers_after(const TpLaunch *launch);

#endif
