// Calls from Go to C and back. The C code has no frame pointer. It ends with its input.
package main

/*
#cgo CFLAGS: -O2 -fomit-frame-pointer
extern void calledBack(void);

static inline __attribute__((always_inline)) void count_down(long count) {
	for (volatile long left = count; left; left--)
		continue;
}

static __attribute__((noinline)) void plain(long count) { count_down(count); }

// As optimised code does, this puts something else in the frame pointer's register.
static __attribute__((noinline)) void clobbering(long count) {
#ifdef __x86_64__
	__asm__ volatile("mov $1, %%ebp" ::: "rbp");
#endif
	count_down(count);
}

static __attribute__((noinline)) void call_back(void) { calledBack(); __asm__ volatile(""); }
*/
import "C"

import (
	"os"
	"sync/atomic"
)

var sink int

//export calledBack
//go:noinline
func calledBack() {
	for i := 0; i < 50000000; i++ {
		sink += i
	}
}

//go:noinline
func callPlain() {
	for i := 0; i < 2000; i++ {
		C.plain(20000)
	}
}

//go:noinline
func callClobbering() {
	var ended int32
	go func() {
		os.Stdin.Read(make([]byte, 1))
		atomic.StoreInt32(&ended, 1)
	}()
	for atomic.LoadInt32(&ended) == 0 {
		C.clobbering(20000)
	}
}

//go:noinline
func callBack() {
	C.call_back()
}

func main() {
	callPlain()
	callBack()
	callClobbering()
}
