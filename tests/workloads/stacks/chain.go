// Spends its time in a frameless leaf, three calls deep in a goroutine.
package main

import "syscall"

var sink uint64

//go:noinline
func leaf(value uint64) uint64 {
	for turn := 0; turn < 1000000; turn++ {
		value = (value^value>>7)*31 + 1
	}
	return value
}

//go:noinline
func middle() {
	var usage syscall.Rusage
	for usage.Utime.Nano() < 400e6 {
		sink = leaf(sink)
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

//go:noinline
func outer() {
	middle()
}

func main() {
	outer()
}
