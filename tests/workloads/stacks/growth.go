// Spends its time in the runtime, which moves each new goroutine's stack as it grows.
package main

import "syscall"

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

func main() {
	var usage syscall.Rusage
	done := make(chan int)
	for usage.Utime.Nano() < 400e6 {
		go func() { done <- descend(1000) }()
		<-done
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
