// channels ITEMS: passes that many thousand items through a pipeline of goroutines, each of which
// does a little work on them, and prints the seconds that it took.
package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"time"
)

func stage(in <-chan [32]byte, out chan<- [32]byte) {
	for item := range in {
		out <- sha256.Sum256(item[:])
	}
	close(out)
}

func main() {
	thousands, _ := strconv.Atoi(os.Args[1])
	began := time.Now()
	source := make(chan [32]byte)
	last := source
	for i := 0; i < 8; i++ {
		next := make(chan [32]byte)
		go stage(last, next)
		last = next
	}
	go func() {
		for i := 0; i < 1000*thousands; i++ {
			source <- [32]byte{byte(i)}
		}
		close(source)
	}()
	for range last {
	}
	fmt.Println(time.Since(began).Seconds())
}
