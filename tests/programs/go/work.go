// Usage: work WHAT. Does one kind of work until its input ends. An order "grow N" makes N calls, each
// in a new goroutine whose stack has to grow for it.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

var sink int
var kept [][]*int

//go:noinline
func leaf(rounds int) int {
	total := 0
	for i := 0; i < rounds; i++ {
		total += mix(i) // LINE: calls mix
	}
	return total
}

func mix(i int) int {
	return (i * i) % 1009 * i % 1013 // LINE: mixes
}

//go:noinline
func middle() {
	sink += leaf(1000000)
}

type counter struct{ calls int }

//go:noinline
func (c *counter) take(a, b, d, e, f int) {
	var room [20000]int
	room[a] = b + d + e + f
	sink += room[b]
	c.calls++
}

//go:noinline
func collect() {
	kept = make([][]*int, 1000)
	for i := range kept {
		for j := 0; j < 100; j++ {
			kept[i] = append(kept[i], new(int))
		}
	}
	runtime.GC()
}

var works = map[string]func(){"leaf": middle, "collect": collect}

func repeat(work func()) {
	for {
		work()
	}
}

func main() {
	if work := works[os.Args[1]]; work != nil {
		go repeat(work)
	}
	fmt.Println("ready", os.Getpid())
	calls := &counter{}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		count, _ := strconv.Atoi(strings.TrimPrefix(input.Text(), "grow "))
		for i := 0; i < count; i++ {
			done := make(chan bool)
			go func() {
				calls.take(i, 22, 33, 44, -55)
				done <- true
			}()
			<-done
		}
		fmt.Println(calls.calls, 0)
	}
	fmt.Println("ok")
}
