! Nearly all the cost is one line that calls the mathematics library.
program sums_columns
  implicit none
  real(8) :: total
  integer :: column
  total = 0
  do column = 1, 100
    total = total + column_sum(column)
  end do
  print *, total
contains
  real(8) function column_sum(column)
    integer, intent(in) :: column
    integer :: row
    column_sum = 0
    do row = 1, 500
      column_sum = column_sum + gamma(1 + 1d-5 * row * column) ! the costly line
    end do
  end function
end program
