"""An MPI job over NumPy, which works until a file named "end" appears."""

import os

import numpy
from mpi4py import MPI


def multiply(matrix):
    return numpy.sin(matrix) @ matrix


def exchange(matrix):
    total = numpy.empty_like(matrix)
    MPI.COMM_WORLD.Allreduce(matrix, total)  # LINE: reduces
    return MPI.COMM_WORLD.allreduce(os.path.exists("end"))


os.write(1, f"ready {os.getpid()}\n".encode())
while not exchange(multiply(numpy.ones((200, 200)))):
    pass
os.write(1, b"ok\n")
