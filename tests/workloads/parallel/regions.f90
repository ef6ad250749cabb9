! One parallel region that does three quarters of its work for solve and the rest for prepare.
subroutine burn(ms)
  use iso_c_binding
  integer :: ms, i
  integer, volatile :: sink
  integer(c_long) :: start(2), now(2)
  interface
    subroutine clock_gettime(clock, time) bind(c)
      import
      integer(c_int), value :: clock
      integer(c_long) :: time(2)
    end subroutine
  end interface
  integer(c_int), parameter :: thread_clock = 3
  call clock_gettime(thread_clock, start)
  now = start
  do while ((now(1) - start(1)) * 1000 + (now(2) - start(2)) / 1000000 < ms)
    do i = 1, 50000
      sink = i
    end do
    call clock_gettime(thread_clock, now)
  end do
end subroutine

subroutine sweep(ms)
  integer :: ms
  !$omp parallel num_threads(3)
  call burn(ms)
  !$omp end parallel
end subroutine

subroutine prepare()
  call sweep(60)
end subroutine

subroutine solve()
  call sweep(180)
end subroutine

program regions
  integer :: round
  do round = 1, 6
    call prepare()
    call solve()
  end do
end program
