package main

import "syscall"

var garbage []byte

func cpuMillis() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

//go:noinline
func leaf(sum int) int {
	for i := 0; i < 2000; i++ {
		sum = sum*31 + i
	}
	return sum
}

//go:noinline
func outer() {
	for i := 0; i < 1000; i++ {
		garbage = make([]byte, 1000+leaf(i)&1)
	}
}

func main() {
	for end := cpuMillis() + 400; cpuMillis() < end; {
		outer()
	}
}
