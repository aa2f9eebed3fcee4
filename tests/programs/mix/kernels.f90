! kernels.c in Fortran, with reals of kind BYTES.
module kernels
  implicit none
  integer, parameter :: wp = BYTES, n = 64, points = 256
  real(wp) :: a(n, n), b(n, n), c(n, n), field(0:n + 1, 0:n + 1), next(0:n + 1, 0:n + 1)
  real(wp) :: re(points), im(points), cosines(points), sines(points)
contains
  subroutine product() bind(c)
    integer :: j, k
    do j = 1, n
      do k = 1, n
        c(:, j) = c(:, j) + a(:, k) * b(k, j)
      end do
    end do
  end subroutine

  subroutine stencil() bind(c)
    next(1:n, 1:n) = 0.25_wp * (field(0:n - 1, 1:n) + field(2:n + 1, 1:n) &
                                + field(1:n, 0:n - 1) + field(1:n, 2:n + 1))
  end subroutine

  subroutine butterflies(half, re0, im0, re1, im1) bind(c)
    integer, value :: half
    real(wp) :: re0(half), im0(half), re1(half), im1(half), dr, di
    integer :: j
    do j = 1, half
      dr = re0(j) - re1(j)
      di = im0(j) - im1(j)
      re0(j) = re0(j) + re1(j)
      im0(j) = im0(j) + im1(j)
      re1(j) = dr * cosines(half + j) - di * sines(half + j)
      im1(j) = dr * sines(half + j) + di * cosines(half + j)
    end do
  end subroutine

  recursive subroutine fft(size, x, y) bind(c)
    integer, value :: size
    real(wp) :: x(size), y(size)
    integer :: half
    half = size / 2
    if (half == 0) return
    call butterflies(half, x, y, x(half + 1), y(half + 1))
    call fft(half, x, y)
    call fft(half, x(half + 1), y(half + 1))
  end subroutine
end module

program main
  use kernels
  implicit none
  real(wp), parameter :: pi = acos(-1.0_wp)
  integer :: half, j
  half = 1
  do while (half < points)
    do j = 0, half - 1
      cosines(half + j + 1) = cos(pi * j / half)
      sines(half + j + 1) = -sin(pi * j / half)
    end do
    half = 2 * half
  end do
  a(1, 1) = 2
  b(1, 1) = 2
  field(1, 2) = 4
  re(1::2) = 1
  re(2::2) = -1
  call product()
  call stencil()
  call fft(points, re, im)
  print '(i0, 1x, i0, 1x, i0)', nint(c(1, 1)), nint(next(1, 1)), nint(re(2))
end program
