// Times one first call on the global `pieces`, and leaves what it found in the page as JSON.

async function firstConcat() {
  if (!(await tf.setBackend("webgl"))) throw new Error("the browser has no WebGL");
  tf.env().set("WEBGL_CPU_FORWARD", false);
  const { texData, gpgpu } = tf.backend();
  const { UNMASKED_RENDERER_WEBGL } = gpgpu.gl.getExtension("WEBGL_debug_renderer_info");

  const tensors = pieces.map((piece) => tf.mul(tf.tensor(piece), 2));
  const inputsOnGpu = tensors
    .map((tensor) => texData.get(tensor.dataId))
    .every((data) => data.texture != null && data.values == null);
  // A read waits for all the work before it.
  tf.mul(tf.tensor(pieces[0]), 2).dataSync();

  const start = performance.now();
  const values = tf.concat(tensors).dataSync();
  const ms = performance.now() - start;
  const renderer = gpgpu.gl.getParameter(UNMASKED_RENDERER_WEBGL);
  return { renderer, inputsOnGpu, ms, values: Array.from(values) };
}

firstConcat()
  .catch((error) => ({ error: String(error) }))
  .then((found) => {
    document.querySelector("output").textContent = JSON.stringify(found);
  });
