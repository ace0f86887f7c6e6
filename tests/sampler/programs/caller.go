// Calls that make their goroutines' stacks grow and move.
package main

import (
	"fmt"
	"runtime"
)

//go:noinline
func descend(depth int) int {
	var room [8]int
	room[depth%8] = depth
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	return descend(depth-1) + room[depth%8]
}

func main() {
	sums := make(chan int)
	for i := 0; i < 8; i++ {
		go func() { sums <- descend(99) }()
	}
	total := 0
	for i := 0; i < 8; i++ {
		total += <-sums
	}
	runtime.GC()
	fmt.Println(total)
}
