//go:build !purego

#include "textflag.h"

// FOLD moves each lane of sum on by the distance that k stands for, and adds next to it.
// That leaves the remainder by the CRC's polynomial as it is.
#define FOLD(k, next, sum) \
	VPCLMULQDQ $0x00, k, sum, Z22; \
	VPCLMULQDQ $0x11, k, sum, sum; \
	VPTERNLOGQ $0x96, next, Z22, sum

// func fold(b []byte, dst *byte) uint32
//
// It reads only within b, which has at least 64 bytes. It uses only Z16 and up, which need no VZEROUPPER.
TEXT ·fold(SB), NOSPLIT, $0-36
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), DX
	MOVQ dst+24(FP), R8
	MOVQ R8, DI
	SUBQ SI, DI // from a byte to its copy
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
	VMOVDQU64 (SI)(CX*1), Z17
	TESTQ R8, R8
	JZ    first
	VMOVDQU64 Z16, (R8)
	VMOVDQU64 Z17, (R8)(CX*1)

first:
	VPEXPANDB.Z Z16, K1, Z16
	LEAQ ·inversion(SB), AX
	VPXORQ (AX)(CX*1), Z16, Z16
	VPXORQ 64(AX)(CX*1), Z17, Z17
	FOLD(Z20, Z17, Z16)
	ADDQ SI, DX // the end
	LEAQ 64(SI)(CX*1), SI

	// Four sums at once hide the latency of the multiplication. Three of them start at zero.
	LEAQ -512(DX), AX
	CMPQ SI, AX
	JA   rest
	VBROADCASTI32X4 ·multipliers+0(SB), Z21
	VMOVDQA64 Z16, Z19
	VPXORQ Z16, Z16, Z16
	VPXORQ Z17, Z17, Z17
	VPXORQ Z18, Z18, Z18
	ADDQ $256, AX

four:
	VMOVDQU64 (SI), Z24
	VMOVDQU64 64(SI), Z25
	VMOVDQU64 128(SI), Z26
	VMOVDQU64 192(SI), Z27
	TESTQ R8, R8
	JZ    foldFour
	VMOVDQU64 Z24, (SI)(DI*1)
	VMOVDQU64 Z25, 64(SI)(DI*1)
	VMOVDQU64 Z26, 128(SI)(DI*1)
	VMOVDQU64 Z27, 192(SI)(DI*1)

foldFour:
	FOLD(Z21, Z24, Z16)
	FOLD(Z21, Z25, Z17)
	FOLD(Z21, Z26, Z18)
	FOLD(Z21, Z27, Z19)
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
	VMOVDQU64 (SI), Z24
	TESTQ R8, R8
	JZ    foldOne
	VMOVDQU64 Z24, (SI)(DI*1)

foldOne:
	FOLD(Z20, Z24, Z16)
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
	MOVL AX, ret+32(FP)
	RET
