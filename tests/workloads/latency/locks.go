// Eight goroutines contend for one mutex. Prints how long they waited, in nanoseconds.
package main

import (
	"fmt"
	"sync"
	"time"
)

var ledgerLock sync.Mutex
var waited time.Duration

//go:noinline
func updateLedger() {
	start := time.Now()
	ledgerLock.Lock()
	waited += time.Since(start)
	time.Sleep(5 * time.Millisecond)
	ledgerLock.Unlock()
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			for j := 0; j < 40; j++ {
				updateLedger()
			}
			group.Done()
		}()
	}
	group.Wait()
	fmt.Println(waited.Nanoseconds())
}
