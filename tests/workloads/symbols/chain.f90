! A module's procedure calls one that it contains, which spins.
module physics
  implicit none
contains
  function outer(rounds) result(total)
    integer(8), intent(in) :: rounds
    real(8) :: total
    total = inner(rounds) * 3
  contains
    function inner(count) result(value)
      integer(8), intent(in) :: count
      integer(8) :: i
      real(8) :: value
      value = 1
      do i = 1, count
        value = value * 0.5d0 + 1
      end do
    end function
  end function
end module

program simulate
  use physics
  implicit none
  character(32) :: word
  integer(8) :: rounds
  call get_command_argument(1, word)
  read (word, *) rounds
  if (outer(rounds) < 0) stop 1
end program
