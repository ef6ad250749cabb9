// Writes Go's own CPU and heap profiles of itself, as cpu.pprof and heap.pprof.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte
var latest []byte

//go:noinline
func keep() {
	for i := 0; i < 300; i++ {
		kept = append(kept, make([]byte, 100000))
	}
}

//go:noinline
func churn() {
	for end := time.Now().Add(400 * time.Millisecond); time.Now().Before(end); {
		latest = make([]byte, 2000)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	pprof.StartCPUProfile(create("cpu.pprof"))
	keep()
	churn()
	pprof.StopCPUProfile()
	runtime.GC()
	pprof.WriteHeapProfile(create("heap.pprof"))
}
