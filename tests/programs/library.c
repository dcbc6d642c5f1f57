// A shared library for the loader program.
long library_work(long value)
{
	for (volatile long i = 0; i < 500000; i++)
		continue;
	return value + 1;
}
