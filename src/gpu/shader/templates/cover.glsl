// The vertex shader of every fragment kernel: one triangle that covers the viewport.

flat out highp uint hidden_zero;

void main() {
  hidden_zero = uint(gl_InstanceID);
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}
