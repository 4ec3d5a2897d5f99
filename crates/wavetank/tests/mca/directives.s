# Each directive that makes or drops instructions, and each kind of comment.
	.text
	.set base, 4
	.equ step, 2
count = base - 1
first: second: v_mov_b32 v[base], count   ; a comment, with "one quote
	s_mov_b32 /* inside */ s[step], (base << step) | 1   // another
/* Several
   lines: s_nop 7 */
	.ascii "a ; string /* with \" marks"
.macro axpy to, by=2.0, from:req
	v_fma_f32 v\to, \by, v\from, v\to\()0
.Lcall\@:
.endm
.macro each first, rest:vararg
	s_nop \first
	.ifnb \rest
		each \rest
	.endif
.endm
.macro early n
	.if \n > 1
		.exitm
	.endif
	s_sleep \n
.endm
	axpy 1, 4.0, 2
	axpy 2,, 3
	axpy from=5, to=6
	axpy 3 0.5 4
	each 1, 2, 3
	early 1
	early 1 + 1
	.purgem early
	.rept count
		.irp register, 8, 12
			v_add_f32 v\register, v[base], v\register
		.endr
		base = base + 1
	.endr
	.irpc digit, 12
		s_nop \digit
	.endr
	.if base == 4
		no_such_instruction
		.if undefined
		.else
			nor_this
		.endif
	.elseif base == 7
		global_load_dword v0, v[2:3], off offset:base * 4
	.else
		nor_this
	.endif
	.ifdef first
		s_waitcnt vmcnt(0)
	.endif
	.ifndef missing
		ds_read_b64 v[0:1], v2
	.endif
	.ifc one, one
		v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
	.endif
	.ifeq step - 2
again:	s_cbranch_scc1 again
	.endif
	.p2align 2
	s_endpgm
	.end
	never read
