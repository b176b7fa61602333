#include "textflag.h"

// Every function needs AVX2 and at least one group of eight values.

// PREPARE takes the width in CX and the lanes in AX. It leaves their bytes in Y8,
// their shifts in Y9, the mask in Y10 and the offset of the second load in DX.
#define PREPARE \
	VMOVDQU      (AX), Y8;   \
	VMOVDQU      32(AX), Y9; \
	MOVL         $1, AX;     \
	SHLL         CX, AX;     \
	DECL         AX;         \
	VMOVD        AX, X10;    \
	VPBROADCASTD X10, Y10;   \
	MOVQ         CX, DX;     \
	SHRQ         $1, DX

// NEXT_GROUP leaves the group at SI in Y0, and moves SI past it.
#define NEXT_GROUP \
	VMOVDQU     (SI), X0;               \
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0; \
	VPSHUFB     Y8, Y0, Y0;             \
	VPSRLVD     Y9, Y0, Y0;             \
	VPAND       Y10, Y0, Y0;            \
	ADDQ        CX, SI

// func unpack32(to *uint32, from *byte, groups, width int, places *lanes, base, step uint64)
TEXT ·unpack32(SB), NOSPLIT, $0-56
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ groups+16(FP), BX
	MOVQ width+24(FP), CX
	MOVQ places+32(FP), AX
	PREPARE
	MOVQ         base+40(FP), AX
	VMOVD        AX, X11
	VPBROADCASTD X11, Y11
	MOVQ         step+48(FP), AX
	VMOVD        AX, X12
	VPBROADCASTD X12, Y12

loop:
	NEXT_GROUP
	VPMULLD Y12, Y0, Y0
	VPADDD  Y11, Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	DECQ    BX
	JNZ     loop
	VZEROUPPER
	RET

// WIDEN stores base + step × the four values in a register. AVX2 multiplies only
// 32 bits by 32, so the step comes in halves: Y12 and Y13.
#define WIDEN(values, offset) \
	VPMOVZXDQ values, Y2;  \
	VPMULUDQ  Y13, Y2, Y3; \
	VPMULUDQ  Y12, Y2, Y2; \
	VPSLLQ    $32, Y3, Y3; \
	VPADDQ    Y11, Y2, Y2; \
	VPADDQ    Y3, Y2, Y2;  \
	VMOVDQU   Y2, offset(DI)

// func unpack64(to *int64, from *byte, groups, width int, places *lanes, base, step uint64)
TEXT ·unpack64(SB), NOSPLIT, $0-56
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ groups+16(FP), BX
	MOVQ width+24(FP), CX
	MOVQ places+32(FP), AX
	PREPARE
	VPBROADCASTQ base+40(FP), Y11
	VPBROADCASTQ step+48(FP), Y12
	VPSRLQ       $32, Y12, Y13

loop:
	NEXT_GROUP
	VEXTRACTI128 $1, Y0, X1
	WIDEN(X0, 0)
	WIDEN(X1, 32)
	ADDQ $64, DI
	DECQ BX
	JNZ  loop
	VZEROUPPER
	RET

// SCALE makes floats of four integers by adding them to the bits of 3×2⁵¹ (Y8)
// and subtracting that number, and then applies high (Y9) and low (Y10).
#define SCALE(offset) \
	VPADDQ  offset(DI), Y8, Y0; \
	VSUBPD  Y8, Y0, Y0;         \
	VMULPD  Y9, Y0, Y1;         \
	VMULPD  Y10, Y0, Y0;        \
	VADDPD  Y0, Y1, Y0;         \
	VMOVDQU Y0, offset(DI)

// func scale64(wholes *int64, groups int, high, low float64)
TEXT ·scale64(SB), NOSPLIT, $0-32
	MOVQ         wholes+0(FP), DI
	MOVQ         groups+8(FP), BX
	MOVQ         $0x4338000000000000, AX
	VMOVQ        AX, X8
	VPBROADCASTQ X8, Y8
	VBROADCASTSD high+16(FP), Y9
	VBROADCASTSD low+24(FP), Y10

loop:
	SCALE(0)
	SCALE(32)
	ADDQ $64, DI
	DECQ BX
	JNZ  loop
	VZEROUPPER
	RET

// func greatest32(codes *uint32, groups int) uint32
TEXT ·greatest32(SB), NOSPLIT, $0-20
	MOVQ  codes+0(FP), SI
	MOVQ  groups+8(FP), BX
	VPXOR Y0, Y0, Y0

loop:
	VPMAXUD      (SI), Y0, Y0
	ADDQ         $32, SI
	DECQ         BX
	JNZ          loop
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	VZEROUPPER
	MOVL         AX, ret+16(FP)
	RET
