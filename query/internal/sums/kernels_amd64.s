#include "go_asm.h"
#include "textflag.h"

// Both functions take a group of eight rows at SI, from the values in R8 and the nulls
// in R9, until R10. They keep the sums in Y4 and Y5, the squares in Y6 and Y7, the
// count of NULLs in Y8, the shift in Y9 and -1 in Y10.

#define START \
	MOVQ         job_rows(R13), SI;   \
	MOVQ         job_values(R13), R8; \
	MOVQ         job_nulls(R13), R9;  \
	MOVQ         job_count(R13), R10; \
	LEAQ         (SI)(R10*4), R10;    \
	VPXOR        Y4, Y4, Y4;          \
	VPXOR        Y5, Y5, Y5;          \
	VPXOR        Y6, Y6, Y6;          \
	VPXOR        Y7, Y7, Y7;          \
	VPXOR        Y8, Y8, Y8;          \
	VBROADCASTSD job_shift(R13), Y9;  \
	VPCMPEQQ     Y10, Y10, Y10

// FOUR_WORDS loads the values of four rows one by one, as gather instructions are slower than that on many processors.
#define FOUR_WORDS(at, x, y) \
	MOVL        at+0(SI), BX;       \
	MOVL        at+4(SI), CX;       \
	VMOVQ       (R8)(BX*8), x;      \
	VMOVHPS     (R8)(CX*8), x, x;   \
	MOVL        at+8(SI), BX;       \
	MOVL        at+12(SI), CX;      \
	VMOVQ       (R8)(BX*8), X2;     \
	VMOVHPS     (R8)(CX*8), X2, X2; \
	VINSERTI128 $1, X2, y, y

#define SCATTERED_WORDS FOUR_WORDS(0, X0, Y0); FOUR_WORDS(16, X1, Y1)

#define ADJACENT_WORDS \
	MOVL    (SI), BX;       \
	VMOVDQU (R8)(BX*8), Y0; \
	VMOVDQU 32(R8)(BX*8), Y1

#define ONE_FLAG(at) \
	MOVL    at(SI), BX;     \
	MOVBLZX (R9)(BX*1), BX; \
	SHLL    $8, AX;         \
	ORL     BX, AX

#define FOUR_FLAGS(at, x, y) \
	XORL      AX, AX; \
	ONE_FLAG(at+12);  \
	ONE_FLAG(at+8);   \
	ONE_FLAG(at+4);   \
	ONE_FLAG(at+0);   \
	VMOVD     AX, x;  \
	VPMOVZXBQ x, y

#define SCATTERED_FLAGS FOUR_FLAGS(0, X2, Y2); FOUR_FLAGS(16, X3, Y3)

#define ADJACENT_FLAGS \
	VPMOVZXBQ (R9)(BX*1), Y2; \
	VPMOVZXBQ 4(R9)(BX*1), Y3

// An integer's halves are put in the mantissas of 2^52 (Y11) and of 2^84 + 2^63 (Y12),
// whose sum (Y13) is then taken away. Only the last addition rounds.
#define FROM_INT(y) \
	VPBLENDD $0x55, y, Y11, Y2; \
	VPSRLQ   $32, y, y;         \
	VPXOR    Y12, y, y;         \
	VSUBPD   Y13, y, y;         \
	VADDPD   Y2, y, y

#define FROM_FLOAT(y)

#define ADD(y, sums, squares) \
	VADDPD y, sums, sums; \
	VMULPD y, y, y;       \
	VADDPD y, squares, squares

#define MASK(y, flags) \
	VPADDQ flags, Y8, Y8;     \
	VPADDQ Y10, flags, flags; \
	VPAND  flags, y, y

// LOOP adds up the rows until R11.
#define LOOP(WORDS, FLAGS, CONVERT, loop, known) \
loop:                         \
	WORDS;                    \
	CONVERT(Y0); CONVERT(Y1); \
	VSUBPD Y9, Y0, Y0;        \
	VSUBPD Y9, Y1, Y1;        \
	TESTQ  R9, R9;            \
	JZ     known;             \
	FLAGS;                    \
	MASK(Y0, Y2);             \
	MASK(Y1, Y3);             \
known:                        \
	ADD(Y0, Y4, Y6);          \
	ADD(Y1, Y5, Y7);          \
	ADDQ   $32, SI;           \
	CMPQ   SI, R11;           \
	JCS    loop

// LOOPS takes up to 64 rows at a time, which mostly lie next to each other unless a filter has seen them.
#define LOOPS(CONVERT) \
more:                                                                              \
	LEAQ    256(SI), R11;                                                          \
	CMPQ    R11, R10;                                                              \
	CMOVQHI R10, R11;                                                              \
	MOVL    -4(R11), AX;                                                           \
	SUBL    (SI), AX;                                                              \
	LEAQ    4(SI)(AX*4), AX;                                                       \
	CMPQ    AX, R11;                                                               \
	JNE     scattered;                                                             \
	LOOP(ADJACENT_WORDS, ADJACENT_FLAGS, CONVERT, adjacent, adjacentKnown);        \
	JMP     next;                                                                  \
	LOOP(SCATTERED_WORDS, SCATTERED_FLAGS, CONVERT, scattered, scatteredKnown);    \
next:                                                                              \
	CMPQ    SI, R10;                                                               \
	JCS     more

#define TOTAL(OP, x, y, field) \
	VEXTRACTI128 $1, y, X0;     \
	OP           X0, x, x;      \
	VPSRLDQ      $8, x, X0;     \
	OP           X0, x, x;      \
	VMOVQ        x, field(R13)

#define FINISH \
	VADDPD Y5, Y4, Y4;                  \
	VADDPD Y7, Y6, Y6;                  \
	TOTAL(VADDPD, X4, Y4, job_sum);     \
	TOTAL(VADDPD, X6, Y6, job_squares); \
	TOTAL(VPADDQ, X8, Y8, job_absent);  \
	VZEROUPPER

#define BROADCAST(word, x, y) \
	MOVQ         word, AX; \
	VMOVQ        AX, x;    \
	VPBROADCASTQ x, y

// func addInts(j *job)
TEXT ·addInts(SB), NOSPLIT, $0-8
	MOVQ j+0(FP), R13
	START
	BROADCAST($0x4330000000000000, X11, Y11)
	BROADCAST($0x4530000080000000, X12, Y12)
	BROADCAST($0x4530000080100000, X13, Y13)
	LOOPS(FROM_INT)
	FINISH
	RET

// func addFloats(j *job)
TEXT ·addFloats(SB), NOSPLIT, $0-8
	MOVQ j+0(FP), R13
	START
	LOOPS(FROM_FLOAT)
	FINISH
	RET
