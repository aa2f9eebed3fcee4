module grids ! One array each lies in a module, in a common block and on the heap.
  real(8) :: in_module(20000)
end module

program blocks
  use grids
  real(8) :: in_common(30000)
  real(8), allocatable :: allocated_one(:)
  common /fields/ in_common
  allocate (allocated_one(40000))
  in_module = 1
  in_common = 2
  allocated_one = 3
  if (command_argument_count() > 5) print *, in_module, in_common, allocated_one
end program
