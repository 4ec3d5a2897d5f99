	s_nop 0
# LLVM-MCA-BEGIN outer
	v_exp_f32 v0, v1
	.text
; LLVM-MCA-BEGIN inner one
	v_add_f32 v2, v0, v0
	.text
// LLVM-MCA-END inner one
# LLVM-MCA-BEGIN overlapping
	s_swappc_b64 s[30:31], s[0:1]
	.text
# LLVM-MCA-END outer
	ds_read_b32 v3, v2
	.text
# LLVM-MCA-END
# LLVM-MCA-BEGIN empty
# LLVM-MCA-END
	s_nop 1
# LLVM-MCA-BEGIN
	s_waitcnt lgkmcnt(0)
	s_endpgm
