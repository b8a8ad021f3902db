/* At exit Python empties sys.modules before the last objects die, while NumPy imports its own
 * modules in the middle of calls, even for a dtype's name, and may crash if that fails. */
#ifndef TP_BINDING_BASE_EXITING_H
#define TP_BINDING_BASE_EXITING_H

#include "binding/base/binding.h"

/* Puts NumPy's modules back in sys.modules, once the exit has begun. */
int tp_restore_numpy_modules(void);

#endif
