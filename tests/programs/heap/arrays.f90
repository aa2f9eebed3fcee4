! Allocatable arrays, one that grows by assignment, and one that is never freed.
program arrays
  implicit none
  real(8), allocatable :: grid(:, :), list(:)
  real(8), pointer :: lost(:)
  integer :: i
  allocate (grid(300, 200), lost(50))
  grid = 1
  list = [0d0]
  do i = 1, 100
    list = [list, sum(grid(:, i))]
  end do
  deallocate (grid)
  print *, sum(list), size(lost)
end program arrays
