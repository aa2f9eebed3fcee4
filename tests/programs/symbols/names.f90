module shapes
contains
  subroutine grow(x)
    real, volatile :: x
    x = x * 2
  end subroutine
end module

program main
  use shapes
  real, volatile :: x = 1
  call grow(x)
end program
