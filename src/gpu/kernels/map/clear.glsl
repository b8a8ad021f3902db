// Fills the output with zeros.

uvec4 texel_at(int texel) { return uvec4(0u); }
