// Copies a run of source 0's texels, from u_distance further on.

uvec4 texel_at(int texel) { return fetch0(texel + u_distance); }
