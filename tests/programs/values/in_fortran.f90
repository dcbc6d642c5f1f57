! Variables of every kind that Fortran has, in a program that waits for its input to end.
module mesh
  implicit none
  type :: cell
    integer :: id
    real(8) :: corner(2)
    character(len=5) :: label
  end type
  type :: patch
    type(cell) :: cells(2)
    real, allocatable :: weights(:)
    integer, pointer :: link => null()
  end type
  integer, parameter :: levels = 4
  integer :: steps = 412
  integer, target :: linked = 77
  logical :: converged = .true.
  complex(8) :: wave = (1.5d0, -2d0)
  character(len=8) :: title = 'coarse'
  character(len=:), allocatable :: deferred
  real(8), allocatable, target :: field(:, :)
  real(8), allocatable :: never(:)
  real(8), pointer :: window(:, :) => null(), backwards(:, :) => null()
  integer :: shifted(-1:1) = [7, 8, 9]
  type(patch) :: coarse
  type(cell), allocatable :: grid(:, :)
  integer, volatile :: seed = 3
contains
  subroutine relax(section, factor, n, explicit, name, by_value)
    real(8), intent(inout) :: section(:, :)
    real(8), intent(in) :: factor
    integer, intent(in) :: n
    integer, intent(in) :: explicit(n)
    character(len=*), intent(in) :: name
    integer, value :: by_value
    integer :: automatic(n), total, i
    real(8), allocatable :: work(:)
    real(8) :: common_value
    integer :: common_count
    common /block/ common_value, common_count
    allocate(work(0:n))
    work = [(i * factor, i = 0, n)]
    automatic = explicit * seed
    total = sum(automatic) + by_value
    common_value = 0.75d0
    common_count = total
    call wait_for_end()
    section = section * factor + work(1) + automatic(seed) + total + len_trim(name) + by_value
  end subroutine

  subroutine wait_for_end()
    integer :: status
    print '(a,i0)', 'ready ', getpid()
    flush(6)
    read(*, *, iostat=status)
  end subroutine
end module

program values
  use mesh
  implicit none
  integer :: i, j, counts(3)
  allocate(field(3, -1:2), grid(2, 2), coarse%weights(2))
  do j = -1, 2
    do i = 1, 3
      field(i, j) = 10 * i + j + 0.5d0
    end do
  end do
  do j = 1, 2
    do i = 1, 2
      grid(i, j) = cell(10 * i + j, [1d0 * i, 1d0 * j], 'cell')
    end do
  end do
  window => field(:, 0:2:2)
  backwards => field(3:1:-1, 0:2:2)
  coarse%cells = grid(:, 2)
  coarse%weights = [0.25, 0.1]
  coarse%link => linked
  deferred = 'allocated later'
  counts = [seed, 20, 30]
  call relax(field(1:3:2, 0:1), 0.5d0 * seed, seed, counts, 'smoother', seed + 1)
  seed = int(sum(field)) + counts(2) + shifted(seed - 3) + levels + steps
end program
