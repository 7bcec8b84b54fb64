//go:build !purego

#include "textflag.h"

// FOLD moves each lane of sum on by the distance that k stands for, and adds next to it.
// That leaves the remainder by the CRC's polynomial as it is.
#define FOLD(k, next, sum) \
	VPCLMULQDQ $0x00, k, sum, Z22; \
	VPCLMULQDQ $0x11, k, sum, sum; \
	VPTERNLOGQ $0x96, next, Z22, sum

// func fold(b []byte) uint32
//
// It reads only within b, which has at least 64 bytes. It uses only Z16 and up, which need no VZEROUPPER.
TEXT ·fold(SB), NOSPLIT, $0-28
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), DX
	VBROADCASTI32X4 ·multipliers+16(SB), Z20

	// Leading zeros do not change a remainder. So the first len%64 bytes go to the end of
	// a vector, and only whole vectors are left.
	MOVQ DX, CX
	ANDQ $63, CX
	MOVQ $-1, AX
	SHRQ CX, AX
	NOTQ AX
	KMOVQ AX, K1
	VMOVDQU64 (SI), Z16
	VPEXPANDB.Z Z16, K1, Z16
	LEAQ ·inversion(SB), AX
	VPXORQ (AX)(CX*1), Z16, Z16
	VMOVDQU64 64(AX)(CX*1), Z17
	ADDQ SI, DX // the end
	ADDQ CX, SI
	VPXORQ (SI), Z17, Z17
	FOLD(Z20, Z17, Z16)
	ADDQ $64, SI

	// Four sums at once hide the latency of the multiplication.
	LEAQ -448(DX), AX
	CMPQ SI, AX
	JA   rest
	VBROADCASTI32X4 ·multipliers+0(SB), Z21
	VMOVDQU64 (SI), Z17
	VMOVDQU64 64(SI), Z18
	VMOVDQU64 128(SI), Z19
	ADDQ $192, SI
	LEAQ -256(DX), AX

four:
	FOLD(Z21, (SI), Z16)
	FOLD(Z21, 64(SI), Z17)
	FOLD(Z21, 128(SI), Z18)
	FOLD(Z21, 192(SI), Z19)
	ADDQ $256, SI
	CMPQ SI, AX
	JBE  four
	FOLD(Z20, Z17, Z16)
	FOLD(Z20, Z18, Z16)
	FOLD(Z20, Z19, Z16)

rest:
	CMPQ SI, DX
	JAE  lanes

one:
	FOLD(Z20, (SI), Z16)
	ADDQ $64, SI
	CMPQ SI, DX
	JB   one

	// Fold three lanes onto the last. The CRC32 instruction reduces those 16 bytes.
lanes:
	VMOVDQU64 ·multipliers+32(SB), Z20
	VEXTRACTI32X4 $3, Z16, X17
	FOLD(Z20, Z17, Z16)
	VEXTRACTI64X4 $1, Z16, Y17
	VPXORQ Y17, Y16, Y16
	VEXTRACTI32X4 $1, Y16, X17
	VPXORQ X17, X16, X16
	VMOVQ X16, BX
	VPEXTRQ $1, X16, CX
	XORL AX, AX
	CRC32Q BX, AX
	CRC32Q CX, AX
	NOTL AX
	MOVL AX, ret+24(FP)
	RET
