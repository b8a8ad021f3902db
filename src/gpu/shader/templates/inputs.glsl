// How `load` gets input number ${input} of an expression, for the element `index`. `lane` is its
// place among the consecutive elements that one invocation loads, and is a constant after inlining.

// Declarations

//: declare_flat
uvec4 texel${input};
//: declare_strided
uvec4 texel${input};
int held${input};
${bits} common${input};
//: declare_table
uvec4 texel${input} = uvec4(0u);
int held${input} = -0x7fffffff;
${bits} lookup${input}(int position) {
  int address = u_offset${input} + position;
  if (${reuses} == 0 || address >> ${shift} != held${input})
    texel${input} = fetch${source}(address >> ${shift});
  held${input} = address >> ${shift};
  return ${pick}(texel${input}, address);
}
//: declare_product
${bits} product_at(int index);

// Fetches. Neighbours usually share a texel, so each form fetches only when the texel changes.

//: fetch_flat
  if (lane % ${lanes} == 0) texel${input} = fetch${source}(u_offset${input} + (index >> ${shift}));
//: fetch_any_step
  if (lane == 0 || ${reuses} == 0 || address${input} >> ${shift} != held${input})
    texel${input} = fetch${source}(address${input} >> ${shift});
  held${input} = address${input} >> ${shift};
//: fetch_no_step
  if (lane % ${width} == 0)
    common${input} = ${pick}(fetch${source}(address${input} >> ${shift}), address${input});
//: fetch_aligned
  if (lane % ${lanes} == 0) texel${input} = fetch${source}(address${input} >> ${shift});
//: narrow_flat
// Of a texel with more elements than an invocation loads, only those are kept, from lane 0 on.
  if (lane == 0) texel${input} = place_${run_bytes}(pick_${run_bytes}(texel${input}, index >> ${width_shift}), 0);
//: narrow_aligned
  if (lane == 0) texel${input} = place_${run_bytes}(pick_${run_bytes}(texel${input}, address${input} >> ${width_shift}), 0);
//: fetch_unaligned
// Four consecutive words, which may straddle two texels.
  if (lane == 0) texel${input} = fetch${source}(address${input} >> 2);
  if (lane == 0 && (address${input} & 3) != 0)
    texel${input} = words_from(texel${input}, fetch${source}((address${input} >> 2) + 1), address${input});

// Reads

//: read_by_lane
  inputs.x${input} = ${pick}(texel${input}, lane);
//: read_by_address
  inputs.x${input} = ${pick}(texel${input}, address${input});
//: read_common
  inputs.x${input} = common${input};
//: read_uniform
  inputs.x${input} = ${pick}(uvec4(params[u_values + ${first_vector} + clamp(address${input} >> ${shift}, 0, ${last_vector})]), address${input});
//: read_address
  inputs.x${input} = uint(address${input});
//: read_product
  inputs.x${input} = product_at(index);
//: read_table
// Only its lookup reads a table.
  inputs.x${input} = ${bits}(0u);
//: read_inside
  inputs.x${input} = uint(inside);
