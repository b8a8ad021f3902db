/* The flags in force, and the open profile. tensorpy/_flags.py checks what users give. */
#ifndef TP_BINDING_BASE_FLAGS_H
#define TP_BINDING_BASE_FLAGS_H

#include "binding/base/binding.h"

/* What to do about something that is right but slow. */
typedef enum { TP_POLICY_WARN, TP_POLICY_ALLOW, TP_POLICY_RAISE } TpPolicy;

typedef struct {
  int cpu_forward_threshold;
  int uniform_upload_size;
  TpDType default_float;
  TpPolicy host_fallback, implicit_reads;
  bool emulated_doubles, min_limits, print_shaders;
  long long memory_limit; /* in bytes, or 0 */
} TpFlags;

TpFlags tp_flags_current(void);
/* Borrowed from this thread's context, or NULL. */
TpProfile *tp_profile_current(void);

#endif
