package main

// static volatile long c_sink;
// __attribute__((noinline)) static void spin_in_c(void) { for (int i = 0; i < 5000000; i++) c_sink++; }
import "C"

//go:noinline
func callC() {
	C.spin_in_c()
}

func init() {
	works["c"] = callC
}
