! Its static data fills all of the lowest 2 GiB that the program leaves free.
module store
  real(8) :: field(400000000)
contains
  subroutine touch(i)
    integer, intent(in) :: i
    field(i) = i
  end subroutine
end module

program large_static
  use store
  integer :: i
  do i = 1, 100
    call touch(i * 4000000)
  end do
  print '(F12.1)', field(400000000)
end program
