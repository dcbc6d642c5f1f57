! bindings: two MPI ranks that make the same calls through each of Fortran's three bindings, and
! allocate an array. They begin when the file "go" is there, and end with "end".
#define CALLS \
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error); \
  call MPI_Sendrecv(out, 10, MPI_DOUBLE_PRECISION, 1 - rank, 0, in, 10, MPI_DOUBLE_PRECISION, \
    1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error); \
  call MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error); \
  call MPI_Alltoallv(out, counts, places, MPI_DOUBLE_PRECISION, in, counts, places, \
    MPI_DOUBLE_PRECISION, MPI_COMM_WORLD, error); \
  call MPI_Barrier(MPI_COMM_WORLD, error)

module buffers
  double precision :: out(100) = 1, in(100) = 0
  integer :: counts(2) = 2, places(2) = (/0, 2/), rank, error
  real, allocatable :: grid(:, :)
end module

subroutine by_header()
  use buffers
  include 'mpif.h'
  CALLS
end subroutine

subroutine by_module()
  use buffers
  use mpi
  CALLS
end subroutine

subroutine by_f08()
  use buffers
  use mpi_f08
  CALLS
end subroutine

subroutine make_grid()
  use buffers
  allocate(grid(300, 200))
end subroutine

subroutine await(name)
  interface
    subroutine usleep(microseconds) bind(c)
      integer, value :: microseconds
    end subroutine
  end interface
  character(*) :: name
  logical :: is_there
  do
    inquire(file=name, exist=is_there)
    if (is_there) exit
    call usleep(10000)
  end do
end subroutine

program bindings
  use mpi_f08
  call MPI_Init()
  print '(a, i0)', 'ready ', getpid()
  flush(6)
  call await('go')
  call by_header()
  call by_module()
  call by_f08()
  call make_grid()
  print '(a)', 'done'
  flush(6)
  call await('end')
  call MPI_Finalize()
  print '(a)', 'ok'
end program
