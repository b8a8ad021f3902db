// TF.js's side. A case prepares one sample from the host's arrays, and returns what is timed.

const upload = ({ values, shape }) => tf.tensor(values, shape);

// The result of an op is a packed texture, which TF.js's next op reads fastest.
function resident(array) {
  const tensor = tf.mul(upload(array), 1);
  const { texture, values } = tf.backend().texData.get(tensor.dataId);
  if (texture == null || values != null) throw new Error("an input is not on the GPU alone");
  return tensor;
}

// Chromium's gl.finish() only flushes. Reading a texel of the last output waits for all the work.
function synchronize() {
  const { gl, outputTexture } = tf.backend().gpgpu;
  if (outputTexture) gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.FLOAT, new Float32Array(4));
}

const onResident = (work) => (arrays) => {
  const tensors = arrays.map(resident);
  return () => work(...tensors);
};

const CASES = {
  upload_add_read: ([x, y]) => () => tf.add(upload(x), upload(y)).dataSync(),
  read: onResident((x) => x.dataSync()),
  awaited_read: onResident((x) => x.data()),
  ten_ops: onResident((x, y) => {
    const decay = tf.exp(tf.neg(tf.abs(tf.sub(tf.mul(x, y), x))));
    const result = tf.sub(tf.mul(tf.add(tf.mul(decay, y), x), x), tf.mul(y, y));
    synchronize();
    return result;
  }),
  sum_read: onResident((x) => tf.sum(x).dataSync()),
  matmul_read: onResident((a, b) => tf.matMul(a, b).dataSync()),
  add_read: onResident((x, y) => tf.add(x, y).dataSync()),
  add_awaited_read: onResident((x, y) => tf.add(x, y).data()),
  concat_read: onResident((...pieces) => tf.concat(pieces).dataSync()),
};

let inputs, latest;

async function start() {
  if (!(await tf.setBackend("webgl"))) throw new Error("the browser has no WebGL");
  tf.env().set("WEBGL_CPU_FORWARD", false);
  // Both sides begin with one kernel and one read behind them.
  tf.tidy(() => resident({ values: new Float32Array(16), shape: [16] }).dataSync());
  const { gl } = tf.backend().gpgpu;
  return gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL);
}

function load(arrays) {
  inputs = arrays.map(({ base64, shape }) => ({
    values: new Float32Array(Uint8Array.fromBase64(base64).buffer),
    shape,
  }));
}

async function sample(name, runs) {
  tf.engine().startScope();
  const work = CASES[name](inputs);
  synchronize();
  const began = performance.now();
  for (let run = 0; run < runs; run++) {
    latest = work();
    if (latest instanceof Promise) latest = await latest;
  }
  const ms = (performance.now() - began) / runs;
  if (latest instanceof tf.Tensor) latest = latest.dataSync();
  tf.engine().endScope();
  if (tf.backend().gpgpu.gl.getError()) throw new Error("WebGL reported an error");
  return ms;
}

const result = () => new Uint8Array(latest.buffer, latest.byteOffset, latest.byteLength).toBase64();
