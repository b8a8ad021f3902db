/* The Fourier transform, as an op of the graph. */
#include "graph/output.h"

TpNode *tp_graph_fourier(const TpCall *call, const TpValue *value, const TpFourier *fourier) {
  const TpFourierAxis *last = &fourier->axes[fourier->axis_count - 1];
  int32_t count = last->outer * last->kept * last->inner;
  TpNode *result = tp_output_create(call, tp_fourier_dtype(fourier, fourier->real_output), count);
  /* Fusing the input would compile a long shader anew for each expression. */
  TpDType dtype = tp_fourier_dtype(fourier, fourier->real_input);
  TpNode *input = result ? tp_graph_make_dense(call, value, dtype) : NULL;
  int status = input ? tp_gpu_fourier(result->storage, input->storage, fourier, call->profile) : -1;
  tp_node_release(input);
  return tp_output_finish(result, status);
}
