/* Whether an op is forwarded to NumPy: it is if its operands are small and the host has their
 * values.
 *
 * A loop over single elements would take a kernel for each, and often a wait. So a node earns a
 * credit for each op on a few of its elements, and pays for transfers with it: for a copy on the
 * host, and for the upload that a write to that copy makes necessary. So transfers that turn out
 * useless cost no more than the kernels that came before them. Only counts decide, so runs repeat.
 */
#ifndef TP_BINDING_DISPATCH_FORWARDING_H
#define TP_BINDING_DISPATCH_FORWARDING_H

#include "binding/dispatch/primitives.h"

typedef struct {
  bool on_host;
  int credit; /* for the result, or for a write the target's new node; negative to leave its own */
} Placement;

static inline bool tp_is_small_host_value(const Call *call, const TpNode *node, int64_t count) {
  return node->values && count < call->flags.cpu_forward_threshold;
}

/* Places a primitive that NumPy can run. May wait for a copy. */
int tp_forwarding_place(Call *call, const Application *application, Placement *placement);

#endif
