! Calls as NWChem makes them: scalars in the place of arrays, more
! timers than were reserved, and handles that were never assigned.
      program old
      implicit none
      include 'pstat.fh'
      integer timers(25), junk, i
      if (.not. pstat_init(20, 1, ' ')) stop 1
      timers = -1
      do i = 1, 24
        if (.not. pstat_allocate(achar(96 + i), PStat_NoStat, 0, junk,
     &                           timers(i))) stop 2
        if (timers(i) .le. 0) stop 3
      end do
      call pstat_on(timers(24))
      call pstat_off(timers(24))
      call pstat_print_handles(timers(23), 3)
      call first(timers(1))
      end

      subroutine first(timer)
      implicit none
      include 'pstat_consts.fh'
      integer timer
      call pstat_print_handles(timer, PStat_QStat)
      end
