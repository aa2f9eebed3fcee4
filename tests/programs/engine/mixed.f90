! Modules, recursion, array expressions and the run-time library, to compare with Callgrind.
module kernels
  implicit none
contains
  recursive function choose(n, k) result(ways)
    integer, intent(in) :: n, k
    integer :: ways
    if (k == 0 .or. k == n) then
      ways = 1
    else
      ways = choose(n - 1, k - 1) + choose(n - 1, k)
    end if
  end function

  subroutine smooth(grid)
    real(8), intent(inout) :: grid(:, :)
    integer :: n
    n = size(grid, 1)
    grid(2:n - 1, :) = (grid(1:n - 2, :) + grid(3:n, :)) / 2
  end subroutine
end module

program mixed
  use kernels
  implicit none
  real(8), allocatable :: grid(:, :)
  integer :: i, j
  allocate (grid(20, 20))
  do j = 1, 20
    do i = 1, 20
      grid(i, j) = mod(i * j, 7)
    end do
  end do
  do i = 1, 10
    call smooth(grid)
  end do
  print '(I8, F12.3)', choose(12, 5), sum(grid)
end program
