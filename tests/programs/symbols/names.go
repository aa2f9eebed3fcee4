package main

var total int

func add(n int) {
	total += n * n
}

func main() {
	add(total + 3)
}
