// What sorting and searching share: the elements in source 0, and their keys, both of type KEY.

KEY key_of(KEY bits) { return TO_KEY(bits, uint(u_flip)); }

#ifndef READS_WORDS
KEY element_bits(int position) { return PICK_ELEMENT(fetch0(position >> ELEMENT_SHIFT), position); }

KEY key_at(int position) { return key_of(element_bits(position)); }
#endif
