// Known call chains on each of the stacks that Go's runtime uses.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink int

func mix(count int) {
	for i := 0; i < count; i++ {
		sink += i * i
	}
}

//go:noinline
func leaf() {
	mix(30000000) // the line in leaf
}

// Deep enough for the stack to be moved as it grows.
func descend(levels int) {
	if levels > 0 {
		descend(levels - 1)
	} else {
		leaf()
	}
	sink++
}

//go:noinline
func askTheTime() {
	for i := 0; i < 1000000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func touchPages(count int) {
	pages, _ := syscall.Mmap(-1, 0, count*os.Getpagesize(), syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON)
	syscall.Madvise(pages, syscall.MADV_NOHUGEPAGE)
	for i := 0; i < count; i++ {
		pages[i*os.Getpagesize()] = 1
	}
}

type node struct{ next *node }

//go:noinline
func collect() {
	var list *node
	for i := 0; i < 300000; i++ {
		list = &node{list}
	}
	for i := 0; i < 5; i++ {
		runtime.GC()
	}
	runtime.KeepAlive(list)
}

//go:noinline
func yield() {
	for i := 0; i < 100000; i++ {
		runtime.Gosched()
	}
}

//go:noinline
func worker(done chan bool) {
	descend(200)
	done <- true
}

func main() {
	done := make(chan bool)
	go worker(done)
	<-done
	touchPages(1000)
	askTheTime()
	collect()
	yield()
}
