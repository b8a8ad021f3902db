/* The counters behind `tp.profile()`. Any thread may use them. */
#ifndef TP_CORE_PROFILE_H
#define TP_CORE_PROFILE_H

#include "core/util.h"

typedef enum {
  TP_COUNTER_COMPILES,
  TP_COUNTER_HOST_OPS,
  TP_COUNTER_UPLOADED_BYTES,
  TP_COUNTER_DOWNLOADED_BYTES,
  TP_COUNTER_COUNT,
} TpCounter;

typedef struct {
  const char *name; /* static */
  double ms;
} TpKernelTime;

typedef struct TpProfile TpProfile;

/* What is counted also counts in `outer`, which may be NULL. */
TpProfile *tp_profile_create(TpProfile *outer);
/* The next four functions accept NULL, which stands for no profile. */
TpProfile *tp_profile_retain(TpProfile *profile);
void tp_profile_release(TpProfile *profile);
void tp_profile_count(TpProfile *profile, TpCounter counter, int64_t amount);
int tp_profile_add_kernel(TpProfile *profile, TpKernelTime kernel);

int64_t tp_profile_total(const TpProfile *profile, TpCounter counter);
/* False past the last kernel. */
bool tp_profile_get_kernel(TpProfile *profile, size_t index, TpKernelTime *kernel);

#endif
