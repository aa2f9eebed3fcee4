! Module procedures in a cycle, and a contained one.
module steps
  implicit none
contains
  recursive subroutine halve(n, count)
    integer, intent(in) :: n
    integer, intent(inout) :: count
    count = count + 1
    if (mod(n / 2, 2) == 0) then
      call halve(n / 2, count)
    else if (n > 2) then
      call triple(n / 2, count)
    end if
  end subroutine

  recursive subroutine triple(n, count)
    integer, intent(in) :: n
    integer, intent(inout) :: count
    count = count + 1
    call halve(3 * n + 1, count)
  end subroutine
end module

program collatz
  use steps
  implicit none
  integer :: i, count
  count = 0
  do i = 1, 30
    call start(i)
  end do
  print *, count
contains
  subroutine start(n)
    integer, intent(in) :: n
    call triple(2 * n + 1, count)
  end subroutine
end program
