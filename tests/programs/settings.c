// A library with a global that the program has a copy of, and a thread-local variable.
int setting = 1;
__thread int library_count = 5;

int library_count_up(int amount)
{
	library_count += amount;
	return library_count + setting;
}
