/* What a device can do: whether it can run a primitive, and if not, why. */
#ifndef TP_BINDING_DISPATCH_ABILITIES_H
#define TP_BINDING_DISPATCH_ABILITIES_H

#include "binding/dispatch/primitives.h"

typedef struct {
  enum { NO_OBSTACLE, DEVICE_LACKS, TENSORPY_LACKS, DOUBLES_UNKNOWN } kind;
  const char *what;   /* what the device cannot do; or the dtype that tensorpy lacks, or NULL */
  const char *advice; /* or NULL */
} Obstacle;

/* The first use of doubles on a device waits for their probe, so the kind is never DOUBLES_UNKNOWN.
 */
int tp_find_obstacle(const Call *call, const Application *application, Obstacle *obstacle);
/* Whether the device is known to convert between these dtypes. */
bool tp_can_cast(const Call *call, TpDType from, TpDType to);

#endif
