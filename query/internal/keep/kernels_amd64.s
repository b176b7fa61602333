#include "go_asm.h"
#include "textflag.h"

// Every function takes a group of eight rows at SI, leaves in AX a bit for each
// that passes, and writes those to DI. Scattered values are loaded one by one,
// as gather instructions are slower than that on many processors.

// START takes the job in R13. It leaves the values in R8, the nulls in R9, the
// end of the rows in R10 and setBits in R11.
#define START \
	MOVQ job_kept(R13), DI;   \
	MOVQ job_rows(R13), SI;   \
	MOVQ job_values(R13), R8; \
	MOVQ job_nulls(R13), R9;  \
	MOVQ job_count(R13), R10; \
	LEAQ (SI)(R10*4), R10;    \
	MOVQ job_setBits(R13), R11

// FOUR_WORDS loads the values of four rows.
#define FOUR_WORDS(at, x, y) \
	MOVL        at+0(SI), BX;          \
	MOVL        at+4(SI), CX;          \
	VMOVQ       (R8)(BX*8), x;         \
	VMOVHPS     (R8)(CX*8), x, x;      \
	MOVL        at+8(SI), BX;          \
	MOVL        at+12(SI), CX;         \
	VMOVQ       (R8)(BX*8), X2;        \
	VMOVHPS     (R8)(CX*8), X2, X2;    \
	VINSERTI128 $1, X2, y, y

// SCATTERED_WORDS loads a group's values into Y0 and Y1. It also asks for a value
// of a later group: the processor cannot guess where the next run of rows starts.
#define SCATTERED_WORDS \
	LEAQ       512(SI), BX; \
	CMPQ       BX, R10;     \
	CMOVQCC    SI, BX;      \
	MOVL       (BX), BX;    \
	PREFETCHT0 (R8)(BX*8);  \
	FOUR_WORDS(0, X0, Y0);  \
	FOUR_WORDS(16, X1, Y1)

#define ADJACENT_WORDS \
	MOVL    (SI), BX;       \
	VMOVDQU (R8)(BX*8), Y0; \
	VMOVDQU 32(R8)(BX*8), Y1

#define ONE_FLAG(at, flags, to) \
	MOVL    at(SI), BX;         \
	MOVBLZX (flags)(BX*1), BX;  \
	LEAL    (BX)(to*2), to

#define SCATTERED_FLAGS(flags, to) \
	XORL to, to;             \
	ONE_FLAG(28, flags, to); \
	ONE_FLAG(24, flags, to); \
	ONE_FLAG(20, flags, to); \
	ONE_FLAG(16, flags, to); \
	ONE_FLAG(12, flags, to); \
	ONE_FLAG(8, flags, to);  \
	ONE_FLAG(4, flags, to);  \
	ONE_FLAG(0, flags, to)

#define ADJACENT_FLAGS(flags, to) \
	MOVL      (SI), BX;          \
	VMOVQ     (flags)(BX*1), X2; \
	VPSLLQ    $7, X2, X2;        \
	VPMOVMSKB X2, to

// SIGNS joins the tests in Y0 and Y1.
#define SIGNS \
	VMOVMSKPD Y0, AX; \
	VMOVMSKPD Y1, BX; \
	SHLL      $4, BX; \
	ORL       BX, AX

// The tests take the low end in Y8 and the high end in Y9.
#define INT_OUTSIDE(y) \
	VPCMPGTQ y, Y8, Y2; \
	VPCMPGTQ Y9, y, y;  \
	VPOR     Y2, y, y

#define FLOAT_INSIDE(y) \
	VCMPPD $0x1d, Y8, y, Y2; \
	VCMPPD $0x12, Y9, y, y;  \
	VPAND  Y2, y, y

// KEEP ends a loop, which runs until R12: it drops the NULLs and writes the rows that pass.
#define KEEP(FLAGS, loop, known) \
	XORQ      job_flip(R13), AX;  \
	TESTQ     R9, R9;             \
	JZ        known;              \
	FLAGS(R9, DX);                \
	NOTL      DX;                 \
	ANDL      DX, AX;             \
known:                            \
	VPMOVZXBD (R11)(AX*8), Y2;    \
	VPERMD    (SI), Y2, Y2;       \
	VMOVDQU   Y2, (DI);           \
	POPCNTL   AX, AX;             \
	LEAQ      (DI)(AX*4), DI;     \
	ADDQ      $32, SI;            \
	CMPQ      SI, R12;            \
	JCS       loop

// LOOPS runs a test on up to 64 rows at a time, which mostly lie next to each other unless a filter has seen them.
#define LOOPS(ADJACENT, SCATTERED, TEST) \
more:                                                 \
	LEAQ    256(SI), R12;                             \
	CMPQ    R12, R10;                                 \
	CMOVQHI R10, R12;                                 \
	MOVL    -4(R12), AX;                              \
	SUBL    (SI), AX;                                 \
	LEAQ    4(SI)(AX*4), AX;                          \
	CMPQ    AX, R12;                                  \
	JNE     scattered;                                \
adjacent:                                             \
	ADJACENT; TEST;                                   \
	KEEP(ADJACENT_FLAGS, adjacent, adjacentKnown);    \
	JMP     next;                                     \
scattered:                                            \
	SCATTERED; TEST;                                  \
	KEEP(SCATTERED_FLAGS, scattered, scatteredKnown); \
next:                                                 \
	CMPQ    SI, R10;                                  \
	JCS     more

#define INTS_OUTSIDE INT_OUTSIDE(Y0); INT_OUTSIDE(Y1); SIGNS
#define FLOATS_INSIDE FLOAT_INSIDE(Y0); FLOAT_INSIDE(Y1); SIGNS
#define ADJACENT_VALUES ADJACENT_FLAGS(R8, AX)
#define SCATTERED_VALUES SCATTERED_FLAGS(R8, AX)
#define AS_THEY_ARE

// FINISH leaves the number of kept rows in DI.
#define FINISH \
	SUBQ job_kept(R13), DI; \
	SHRQ $2, DI;            \
	VZEROUPPER

// func intsOutside(j *job, low, high int64) int
TEXT ·intsOutside(SB), NOSPLIT, $0-32
	MOVQ         j+0(FP), R13
	VPBROADCASTQ low+8(FP), Y8
	VPBROADCASTQ high+16(FP), Y9
	START
	LOOPS(ADJACENT_WORDS, SCATTERED_WORDS, INTS_OUTSIDE)
	FINISH
	MOVQ         DI, ret+24(FP)
	RET

// func floatsInside(j *job, low, high float64) int
TEXT ·floatsInside(SB), NOSPLIT, $0-32
	MOVQ         j+0(FP), R13
	VBROADCASTSD low+8(FP), Y8
	VBROADCASTSD high+16(FP), Y9
	START
	LOOPS(ADJACENT_WORDS, SCATTERED_WORDS, FLOATS_INSIDE)
	FINISH
	MOVQ         DI, ret+24(FP)
	RET

// func flagsSet(j *job) int
TEXT ·flagsSet(SB), NOSPLIT, $0-16
	MOVQ j+0(FP), R13
	START
	LOOPS(ADJACENT_VALUES, SCATTERED_VALUES, AS_THEY_ARE)
	FINISH
	MOVQ DI, ret+8(FP)
	RET
