/* The flags in force, and the open profile. tensorpy/_flags.py checks what users give. */
#ifndef TP_BINDING_BASE_FLAGS_H
#define TP_BINDING_BASE_FLAGS_H

#include "binding/base/binding.h"

/* What to do about something that is right but slow. */
typedef enum { TP_POLICY_WARN, TP_POLICY_ALLOW, TP_POLICY_RAISE } TpPolicy;

typedef struct {
  int cpu_forward_threshold;
  int uniform_upload_size;
  /* Which rules of promotion hold, and the float that they pick where no operand decides. */
  bool numpy_rules;
  TpDType default_float, numpy_default_float;
  TpPolicy host_fallback, implicit_reads;
  bool emulated_doubles, min_limits, print_shaders;
  long long memory_limit; /* in bytes, or 0 */
} TpFlags;

/* With NumPy's rules if they hold on this thread. */
TpFlags tp_flags_current(void);

static inline void tp_flags_follow_numpy(TpFlags *flags) {
  flags->numpy_rules = true;
  flags->default_float = flags->numpy_default_float;
}

/* Whether this thread is inside a function that follows NumPy's rules. Ops there give plain
 * tensors, and the function's wrapper converts what it returns. */
extern _Thread_local bool tp_inside_numpy_function;

/* Borrowed from this thread's context, or NULL. */
TpProfile *tp_profile_current(void);

#endif
