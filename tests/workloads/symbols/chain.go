// The calls of chain.c, through a method and an inlined function.
package main

import (
	"os"
	"strconv"
)

type mixer struct{ step uint64 }

func mix(value, step uint64) uint64 {
	return (value^value>>7)*6364136223846793005 + step
}

//go:noinline
func (m *mixer) inner(rounds uint64) uint64 {
	value := uint64(1)
	for ; rounds > 0; rounds-- {
		value = mix(value, m.step)
	}
	return value
}

//go:noinline
func outer(rounds uint64) uint64 {
	return (&mixer{12345}).inner(rounds) * 3
}

func main() {
	rounds, _ := strconv.ParseUint(os.Args[1], 10, 64)
	if outer(rounds) == 0 {
		os.Exit(1)
	}
}
