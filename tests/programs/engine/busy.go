// Goroutines, growing stacks, garbage collection, a recovered fault and a child process.
package main

import (
	"fmt"
	"os/exec"
)

type tree struct{ left, right *tree }

//go:noinline
func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func size(t *tree) (n int) {
	defer func() { recover() }()
	return 1 + size(t.left) + size(t.right)
}

func main() {
	sizes := make(chan int)
	for i := 0; i < 200; i++ {
		go func() {
			grow(12)
			sizes <- size(grow(4))
		}()
	}
	total := 0
	for i := 0; i < 200; i++ {
		total += <-sizes
	}
	output, _ := exec.Command("echo", "child").Output()
	fmt.Print(total, " ", string(output))
}
