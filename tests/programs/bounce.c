// A library through which Python calls C, and C calls Python again.
void *PyObject_CallObject(void *function, void *arguments);

void *bounce(void *function)
{
	return PyObject_CallObject(function, 0);
}
