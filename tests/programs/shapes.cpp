// C++ names: a method in a namespace, and a template. It runs until its standard input ends.
#include <atomic>
#include <iostream>
#include <thread>
#include <unistd.h>

namespace geometry
{
struct Mesh {
	volatile long cells = 0;
	__attribute__((noinline)) void refine(int steps);
};

void Mesh::refine(int steps)
{
	for (int i = 0; i < steps; i++)
		cells = cells + 1;
}

template <typename Number> __attribute__((noinline)) void smooth(volatile Number *value)
{
	for (int i = 0; i < 50000; i++)
		*value = *value / 2 + 1;
}
} // namespace geometry

int main()
{
	std::atomic<bool> done(false);
	std::thread worker([&] {
		geometry::Mesh mesh;
		volatile double value = 0;
		while (!done) {
			mesh.refine(100000);
			geometry::smooth(&value);
		}
	});
	std::cout << "ready " << getpid() << std::endl;
	std::cin.ignore(1 << 30);
	done = true;
	worker.join();
	std::cout << "ok" << std::endl;
}
