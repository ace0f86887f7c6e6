// Spends its time where Go changes stacks, in the way that its argument names.
package main

/*
void spin_in_c(void);
void call_back(void);
void call_back_from_new_thread(void);
*/
import "C"

import (
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

var sink uint64

//go:noinline
func spin() {
	for i := uint64(0); i < 200000; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func recurse(depth int) int {
	var frame [4]int
	if depth > 0 {
		frame[depth%4] = recurse(depth - 1)
	}
	return frame[1]
}

//go:noinline
func grow(done chan int) { done <- recurse(1500) }

//export spinInGo
func spinInGo() {
	spin()
	C.spin_in_c()
}

//go:noinline
func step(mode string) {
	switch mode {
	case "systemstack":
		runtime.Callers(0, make([]uintptr, 16))
	case "morestack":
		done := make(chan int)
		for i := 0; i < 20; i++ {
			go grow(done)
		}
		for i := 0; i < 20; i++ {
			<-done
		}
	case "vdso":
		os.Stat("/")
		for i := 0; i < 1000; i++ {
			time.Now()
		}
	case "cgo":
		C.spin_in_c()
	case "callback":
		C.call_back()
	case "foreign-thread":
		C.call_back_from_new_thread()
	}
}

func main() {
	runtime.LockOSThread()
	var finished int32
	go func() {
		for usage := new(syscall.Rusage); usage.Utime.Nano()+usage.Stime.Nano() < 5e8; {
			time.Sleep(20 * time.Millisecond)
			syscall.Getrusage(syscall.RUSAGE_SELF, usage)
		}
		atomic.StoreInt32(&finished, 1)
	}()
	for atomic.LoadInt32(&finished) == 0 {
		step(os.Args[1])
	}
}
