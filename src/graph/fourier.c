#include "graph/fourier.h"

TpNode *tp_graph_fourier(const TpCall *call, const TpValue *value, const TpFourier *fourier) {
  const TpFourierAxis *last = &fourier->axes[fourier->axis_count - 1];
  int32_t count = last->outer * last->kept * last->inner;
  TpDType dtype = tp_fourier_dtype(fourier, fourier->real_output);
  TpStorage *output = tp_storage_create(call->graph->gpu, (int64_t)count * tp_dtype_size(dtype));
  /* Fusing the input would compile a long shader anew for each expression. */
  TpNode *input =
      output ? tp_graph_cast(call, value, tp_fourier_dtype(fourier, fourier->real_input)) : NULL;
  int status = input ? tp_graph_evaluate(call, input) : -1;
  if (status == 0) status = tp_gpu_fourier(output, input->storage, fourier, call->profile);
  tp_node_release(input);
  if (status == 0) return tp_node_from_storage(dtype, count, output);
  tp_storage_release(output);
  return NULL;
}
