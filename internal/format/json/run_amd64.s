#include "textflag.h"
#include "go_asm.h"

#define AT        DI  // the last step taken
#define NEXT      R8  // the one that is being tried
#define CHOICE    R9  // its place among AT's successors
#define BYTES     SI
#define INDEX     BX  // after AT's value
#define END       DX  // how far NEXT has come
#define LIMIT     R10
#define FIND      R11
#define FINDS_END R12
#define TYPE      R13

#define QUOTES      Y8
#define BACKSLASHES Y9
#define SPACES      Y10
#define CONTROLS    Y11 // the highest of them
#define ZEROS       Y12
#define NINES       Y13

#define FILL(byte, vector) \
	MOVL         $byte, AX \
	VMOVD        AX, X0    \
	VPBROADCASTB X0, vector

// STOPS takes in Y3 some bytes at which to stop, adds the quotes and backslashes of Y2, and counts in AX the bytes before the first.
// It sets the carry if there is none.
#define STOPS \
	VPCMPEQB  Y2, QUOTES, Y4      \
	VPCMPEQB  Y2, BACKSLASHES, Y5 \
	VPOR      Y3, Y4, Y4          \
	VPOR      Y4, Y5, Y5          \
	VPMOVMSKB Y5, AX              \
	TZCNTL    AX, AX

// DIGITS moves END past those at it, and counts them in AX. It gives up if there is none, or if their end is not in sight.
#define DIGITS \
	CMPQ      END, LIMIT          \
	JAE       another             \
	VMOVDQU   (BYTES)(END*1), Y2  \
	VPCMPGTB  Y2, ZEROS, Y3       \
	VPCMPGTB  NINES, Y2, Y4       \
	VPOR      Y3, Y4, Y4          \
	VPMOVMSKB Y4, AX              \
	TZCNTL    AX, AX              \
	JLS       another             \
	ADDQ      AX, END

#define HEX_DIGIT(offset) \
	MOVBLZX offset(BYTES)(END*1), AX \
	TESTB   $0x80, (CX)(AX*1)        \
	JZ      another

// func runAVX2(at *step, b []byte, i int, finds []find) (last *step, end, found int)
TEXT ·runAVX2(SB), NOSPLIT, $0-88
	MOVQ   at+0(FP), AT
	MOVQ   b_base+8(FP), BYTES
	MOVQ   b_len+16(FP), LIMIT
	MOVQ   i+32(FP), INDEX
	MOVQ   finds_base+40(FP), FIND
	MOVQ   finds_len+48(FP), FINDS_END
	IMUL3Q $find__size, FINDS_END, FINDS_END
	ADDQ   FIND, FINDS_END
	FILL(0x22, QUOTES)
	FILL(0x5c, BACKSLASHES)
	FILL(0x20, SPACES)
	FILL(0x1f, CONTROLS)
	FILL(0x30, ZEROS)
	FILL(0x39, NINES)

room:
	CMPQ FIND, FINDS_END
	JAE  stop

successor:
	XORL    CHOICE, CHOICE
	VMOVDQU (BYTES)(INDEX*1), Y0

try:
	MOVQ      step_next(AT)(CHOICE*8), NEXT
	TESTQ     NEXT, NEXT
	JZ        stop
	MOVL      step_length(NEXT), END
	VPCMPEQB  step_text(NEXT), Y0, Y2
	VPMOVMSKB Y2, AX
	NOTL      AX
	TZCNTL    AX, AX
	CMPL      AX, END
	JB        secondHalf

fits:
	ADDQ    INDEX, END
	MOVBLZX step_typ(NEXT), TYPE
	CMPL    TYPE, $const_typeString
	JNE     noString

plain:
	CMPQ     END, LIMIT
	JAE      another
	VMOVDQU  (BYTES)(END*1), Y2
	VPCMPGTB Y2, SPACES, Y3     // signed, so it takes what is not ASCII too
	STOPS
	JCS      morePlain
	ADDQ     AX, END
	CMPB     (BYTES)(END*1), $0x22
	JNE      raw

closed:
	LEAQ 1(END), AX

take: // AX is the index after the value
	CMPQ  AX, LIMIT
	JA    another
	MOVQ  NEXT, AT
	MOVQ  INDEX, CX
	MOVQ  AX, INDEX
	MOVL  step_target(AT), AX
	TESTL AX, AX
	JZ    successor
	ADDL  step_start(AT), CX
	MOVL  AX, find_target(FIND)
	MOVL  CX, find_start(FIND)
	MOVL  END, find_end(FIND)
	MOVB  TYPE, find_typ(FIND)
	ADDQ  $find__size, FIND
	JMP   room

morePlain:
	ADDQ $32, END
	JMP  plain

secondHalf:
	CMPL      AX, $32
	JNE       another
	VMOVDQU   32(BYTES)(INDEX*1), Y1
	VPCMPEQB  (step_text+32)(NEXT), Y1, Y2
	VPMOVMSKB Y2, AX
	NOTL      AX
	TZCNTL    AX, AX
	ADDL      $32, AX
	CMPL      AX, END
	JAE       fits

another:
	INCL CHOICE
	CMPL CHOICE, $const_choices
	JB   try

stop:
	VZEROUPPER
	MOVQ AT, last+64(FP)
	MOVQ INDEX, end+72(FP)
	SUBQ finds_base+40(FP), FIND
	SHRQ $4, FIND
	MOVQ FIND, found+80(FP)
	RET

raw:
	MOVL $const_typeRaw, TYPE
	LEAQ ·escapes(SB), CX

unplain:
	CMPQ     END, LIMIT
	JAE      another
	VMOVDQU  (BYTES)(END*1), Y2
	VPMINUB  Y2, CONTROLS, Y3
	VPCMPEQB Y2, Y3, Y3
	STOPS
	LEAQ     (END)(AX*1), END
	JCS      unplain
	CMPB     (BYTES)(END*1), $0x22
	JEQ      closed
	CMPB     (BYTES)(END*1), $0x5c
	JNE      another
	MOVBLZX  1(BYTES)(END*1), AX
	MOVBLZX  (CX)(AX*1), AX
	ADDQ     $2, END
	ANDL     $0x7f, AX
	JZ       another
	CMPL     AX, $2
	JEQ      unplain
	HEX_DIGIT(0)
	HEX_DIGIT(1)
	HEX_DIGIT(2)
	HEX_DIGIT(3)
	ADDQ     $4, END
	JMP      unplain

noString:
	MOVQ END, AX
	CMPL TYPE, $const_typeInteger
	JNE  take
	CMPQ END, LIMIT
	JAE  another
	CMPB (BYTES)(END*1), $0x2d // -
	JNE  whole
	INCQ END

whole:
	MOVBLZX (BYTES)(END*1), CX
	DIGITS
	CMPL    AX, $1
	JEQ     fraction
	CMPL    CX, $0x30 // no other digit may follow a first 0
	JEQ     another

fraction:
	CMPB (BYTES)(END*1), $0x2e // .
	JNE  exponent
	MOVL $const_typeFraction, TYPE
	INCQ END
	DIGITS

exponent:
	MOVQ    END, AX
	MOVBLZX (BYTES)(END*1), CX
	ORL     $0x20, CX
	CMPL    CX, $0x65 // e
	JNE     take
	JMP     another
