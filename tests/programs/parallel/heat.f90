! Two parallel kernels and a serial one, of different weights.
module kernels
contains
  subroutine smooth(a, b, n)
    integer :: n, i, j
    real(8) :: a(n, n), b(n, n)
    !$omp parallel do private(i)
    do j = 2, n - 1
      do i = 2, n - 1
        b(i, j) = 0.25d0 * (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1))
      end do
    end do
  end subroutine

  real(8) function residual(a, b, n)
    integer :: n, j
    real(8) :: a(n, n), b(n, n), total
    total = 0
    !$omp parallel do reduction(+:total)
    do j = 1, n
      total = total + sum(abs(a(:, j) - b(:, j)))
    end do
    residual = total
  end function

  subroutine heat_up(a, n)
    integer :: n
    real(8) :: a(n, n)
    a(:, :n / 2) = a(:, :n / 2) + 1
  end subroutine

  subroutine step(a, b, n)
    integer :: n
    real(8) :: a(n, n), b(n, n)
    call smooth(a, b, n)
    call smooth(b, a, n)
  end subroutine
end module

program heat
  use kernels
  integer, parameter :: n = 300
  real(8), allocatable :: a(:, :), b(:, :)
  real(8) :: change
  allocate(a(n, n), b(n, n), source=0d0)
  do k = 1, 10
    call heat_up(a, n)
    call step(a, b, n)
    change = residual(a, b, n)
  end do
  print *, change > 0
end program
