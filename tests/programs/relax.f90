! Spins in a module's subroutine, in an OpenMP region.
module grid
contains
  subroutine sweep(cells)
    real(8), volatile :: cells(1000)
    integer :: i
    do i = 2, 1000
      cells(i) = (cells(i) + cells(i - 1) + 1) / 3
    end do
  end subroutine
end module

program relax
  use grid
  real(8) :: cells(1000)
  print '(a, i0)', 'ready ', getpid()
  flush(6)
  !$omp parallel num_threads(2) private(cells)
  cells = 1
  do while (cells(1) > 0)
    call sweep(cells)
  end do
  !$omp end parallel
end program
