// Counts its own calls, by caller and callee, while its stacks grow and shrink, its goroutines are
// preempted and change threads, and it panics.
package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"sort"
	"sync"
	"sync/atomic"
)

// "*" stands for any caller.
var arcs = [...]string{"* main.worker", "main.worker main.encode", "* main.level.MarshalJSON",
	"main.worker main.descend", "main.descend main.descend", "main.descend main.collect",
	"main.worker main.guarded", "main.guarded main.fail", "main.fail main.fail", "* main.cleanUp",
	"main.worker main.spin", "* main.produce", "* main.less", "main.worker main.quit"}

var counts [len(arcs)]int64

func count(arc int) { atomic.AddInt64(&counts[arc], 1) }

type level int

type record struct {
	Name     string
	Level    level
	Children []record
}

//go:noinline
func (l level) MarshalJSON() ([]byte, error) {
	count(2)
	return []byte(fmt.Sprint(int(l))), nil
}

//go:noinline
func encode(depth int) {
	count(1)
	var r, back record
	for i := 0; i < depth; i++ {
		r = record{"node", level(i), []record{r, {}}}
	}
	text, _ := json.Marshal(r)
	if json.Unmarshal(text, &back) != nil {
		panic("bad JSON")
	}
}

//go:noinline
func collect() {
	count(5)
	runtime.GC()
}

//go:noinline
func descend(arc, n int) int {
	count(arc)
	var pad [300]int
	pad[n%300] = n
	if n == 0 {
		return 0
	}
	sum := descend(4, n-1)
	if n%100 == 90 { // most of the stack is now unused, so it shrinks
		collect()
	}
	return sum + pad[(n+1)%300]
}

//go:noinline
func cleanUp() { count(9) }

var nowhere *int

//go:noinline
func fail(arc, n int) int {
	count(arc)
	defer cleanUp()
	if n == 0 {
		panic("on purpose")
	} else if n == 100 {
		return *nowhere
	}
	return fail(8, n-1) + 1
}

//go:noinline
func guarded(n int) {
	count(6)
	defer func() { _ = recover() }()
	fail(7, n)
}

// Only a signal can preempt it.
//
//go:noinline
func spin(stop *int32) int {
	count(10)
	var pad [400]int
	for i := 0; atomic.LoadInt32(stop) == 0; i++ {
		pad[i%400]++
	}
	return pad[7]
}

//go:noinline
func produce(out chan int, stop *int32) {
	count(11)
	for i := 0; i < 50; i++ {
		out <- i * 7919 % 101
	}
	close(out)
	runtime.GC()
	atomic.StoreInt32(stop, 1)
}

//go:noinline
func less(a, b int) bool {
	count(12)
	return a < b
}

//go:noinline
func quit() {
	count(13)
	runtime.Goexit()
}

//go:noinline
func worker(id int, done *sync.WaitGroup) {
	count(0)
	defer done.Done()
	if id%4 == 0 {
		runtime.LockOSThread()
	}
	for round := 0; round < 5; round++ {
		encode(5 + 10*round)
		guarded(round * 30)
		runtime.Gosched()
	}
	descend(3, 100+id)
	var stop int32
	var numbers []int
	in := make(chan int)
	go produce(in, &stop)
	for n := range in {
		numbers = append(numbers, n)
	}
	spin(&stop)
	sort.Slice(numbers, func(i, j int) bool { return less(numbers[i], numbers[j]) })
	if id%2 == 0 {
		quit()
	}
}

func main() {
	var done sync.WaitGroup
	for id := 0; id < 12; id++ {
		done.Add(1)
		go worker(id, &done)
		if id%6 == 5 { // later goroutines get the stacks of those that have ended
			done.Wait()
		}
	}
	for i, arc := range arcs {
		fmt.Println(arc, counts[i])
	}
}
