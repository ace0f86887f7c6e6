// Prints what Go's runtime says of one call site, and then of addresses all through this program.
// It imports little, as a position-independent build compiles every package again.
package main

import "runtime"

//go:noinline
func caller() uintptr {
	counters := make([]uintptr, 1)
	runtime.Callers(2, counters)
	return counters[0] - 1
}

func inner() uintptr  { return caller() }
func middle() uintptr { return inner() }

//go:noinline
func outer() uintptr { return middle() }

func main() {
	// Addresses count from here, as the program may be loaded anywhere.
	origin := runtime.FuncForPC(outer()).Entry()
	println(int64(outer() - origin))
	for pc := origin - 300000; pc < origin; pc += 61 {
		if function := runtime.FuncForPC(pc); function != nil {
			if file, line := function.FileLine(pc); line > 0 {
				print(int64(pc-origin), " ", line, " ", file, "\t", function.Name(), "\n")
			}
		}
	}
}
