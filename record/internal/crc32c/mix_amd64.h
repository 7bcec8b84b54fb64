// The body of mix128 and mix256. It takes the input at SI, its length in DX, the head's length in DI,
// and the multipliers for one unit in V6 and for four in V7. It leaves a vector with the input's
// remainder in V0, and zero in AX. It reads only within the input, which has at least 64 bytes.

	// The head takes no branch, since the processor could not predict one. First come len%8 bytes,
	// as a word with leading zeros. The CRC's initial value inverts the first four bytes of the
	// input; what is left of it after these bytes goes to AX.
	ADDQ   SI, DX // the end
	MOVL   DI, CX
	ANDL   $7, CX
	MOVL   $0xffffffff, R8
	MOVQ   (SI), R9
	XORQ   R8, R9
	LEAQ   (SI)(CX*1), R10
	SHLL   $3, CX
	XORL   BX, BX
	SHRQ   CX, R9, BX
	SHRQ   CX, R8
	XORL   AX, AX
	CRC32Q BX, AX
	XORL   R8, AX

	// Then the CRC after each of seven more words goes to the stack, and the right one is taken.
#define WORD_OF_HEAD(at) MOVQ AX, at(SP); CRC32Q at(R10), AX
	WORD_OF_HEAD(0)
	WORD_OF_HEAD(8)
	WORD_OF_HEAD(16)
	WORD_OF_HEAD(24)
	WORD_OF_HEAD(32)
	WORD_OF_HEAD(40)
	WORD_OF_HEAD(48)
	MOVQ AX, 56(SP)
	ADDQ DI, SI
	ANDL $56, DI
	MOVQ (SP)(DI*1), AX

	LOAD(0)
	VMOVDQA V4, V0
	ADDQ    $UNIT, SI

	// Four sums at once hide the latency of the multiplication. Three of them start at zero.
	LEAQ  (-12*UNIT)(DX), BX
	CMPQ  SI, BX
	JA    rest
	ADDQ  $(8*UNIT), BX
	VMOVDQA V0, V3
	VPXOR V0, V0, V0
	VPXOR V1, V1, V1
	VPXOR V2, V2, V2

four:
	LOAD(0)
	FOLD(V7, V4, V0)
	LOAD(UNIT)
	FOLD(V7, V4, V1)
	LOAD(2*UNIT)
	FOLD(V7, V4, V2)
	LOAD(3*UNIT)
	FOLD(V7, V4, V3)
	ADDQ $(4*UNIT), SI
	CMPQ SI, BX
	JBE  four
	FOLD(V6, V1, V0)
	FOLD(V6, V2, V0)
	FOLD(V6, V3, V0)

rest:
	CMPQ SI, DX
	JAE  done

one:
	LOAD(0)
	FOLD(V6, V4, V0)
	ADDQ $UNIT, SI
	CMPQ SI, DX
	JB   one

done:

#undef WORD_OF_HEAD
#undef UNIT
#undef V0
#undef V1
#undef V2
#undef V3
#undef V4
#undef V5
#undef V6
#undef V7
