//go:build !purego

#include "textflag.h"

// FOLD moves each lane of sum on by the distance that k stands for, and adds next to it.
// That leaves the remainder by the CRC's polynomial as it is.
#define FOLD(k, next, sum) \
	VPCLMULQDQ $0x00, k, sum, V5; \
	VPCLMULQDQ $0x11, k, sum, sum; \
	VPXOR      next, V5, V5; \
	VPXOR      V5, sum, sum

// LOAD puts the vector of the unit at SI+at into V4, and adds to its first bytes the CRC of the 32
// bytes before it, continued from AX. That is all that those bytes do to the remainder. It clears
// AX, so that no unit waits for another.
#define LOAD(at) \
	CRC32Q (at+0)(SI), AX; \
	CRC32Q (at+8)(SI), AX; \
	CRC32Q (at+16)(SI), AX; \
	CRC32Q (at+24)(SI), AX; \
	VMOVD  AX, X4; \
	XORL   AX, AX; \
	VPXOR  (at+32)(SI), V4, V4

// REDUCE puts the checksum of the 16 bytes in X0 into AX, which is zero.
#define REDUCE \
	VMOVQ   X0, BX; \
	VPEXTRQ $1, X0, CX; \
	CRC32Q  BX, AX; \
	CRC32Q  CX, AX; \
	NOTL    AX

// Both functions have the body in mix_amd64.h. They differ in the registers that it names.

// func mix128(b []byte, head uint) uint32
TEXT ·mix128(SB), NOSPLIT, $64-36
	MOVQ    b_base+0(FP), SI
	MOVQ    b_len+8(FP), DX
	MOVQ    head+24(FP), DI
	VMOVDQU ·multipliers128+0(SB), X6
	VMOVDQU ·multipliers128+16(SB), X7

#define UNIT 48
#define V0 X0
#define V1 X1
#define V2 X2
#define V3 X3
#define V4 X4
#define V5 X5
#define V6 X6
#define V7 X7
#include "mix_amd64.h"

	REDUCE
	MOVL AX, ret+32(FP)
	RET

// func mix256(b []byte, head uint) uint32
TEXT ·mix256(SB), NOSPLIT, $64-36
	MOVQ           b_base+0(FP), SI
	MOVQ           b_len+8(FP), DX
	MOVQ           head+24(FP), DI
	VBROADCASTI128 ·multipliers256+0(SB), Y6
	VBROADCASTI128 ·multipliers256+16(SB), Y7

#define UNIT 64
#define V0 Y0
#define V1 Y1
#define V2 Y2
#define V3 Y3
#define V4 Y4
#define V5 Y5
#define V6 Y6
#define V7 Y7
#include "mix_amd64.h"

	// Fold the first lane onto the second, which is 16 bytes on.
	VEXTRACTI128 $1, Y0, X4
	VZEROUPPER
	VPCLMULQDQ   $0x00, ·multipliers+64(SB), X0, X5
	VPCLMULQDQ   $0x11, ·multipliers+64(SB), X0, X0
	VPXOR        X4, X5, X5
	VPXOR        X5, X0, X0
	REDUCE
	MOVL         AX, ret+32(FP)
	RET

// func hasVPCLMULQDQ() bool
TEXT ·hasVPCLMULQDQ(SB), NOSPLIT, $0-1
	MOVL  $7, AX
	XORL  CX, CX
	CPUID
	BTL   $10, CX
	SETCS ret+0(FP)
	RET
