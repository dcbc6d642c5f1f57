! Spends its time in a function that is inlined into an OpenMP region.
module kernels
contains
  pure real(8) function churn(x)
    real(8), intent(in) :: x
    integer :: turn
    churn = x
    do turn = 1, 50
      churn = sqrt(churn + 1)
    end do
  end function
end module

program region
  use kernels
  real(8) :: total
  integer :: i
  print '(a, i0)', 'ready ', getpid()
  flush (6)
  total = 1
  do while (total > 0)
    !$omp parallel do num_threads(1) reduction(+:total)
    do i = 1, 100000
      total = total + churn(dble(i))
    end do
  end do
end program
